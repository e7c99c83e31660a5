"""A connection that stays open, and the plain table that the scheduler is compared with."""

import sqlite3
import subprocess


class Session:
    def __init__(self, name: str) -> None:
        self.is_postgres = "://" in name
        if self.is_postgres:
            command = ["psql", "-XqAt", "-vON_ERROR_STOP=1", name]
            self.psql = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.server_pid = int(self.run("SELECT pg_backend_pid()"))
        else:
            self.sqlite = sqlite3.connect(name, 60, isolation_level=None, check_same_thread=False)
        self.begin = "BEGIN" if self.is_postgres else "BEGIN IMMEDIATE"

    def run(self, *statements: str) -> bytes:
        """Returns the first column of the rows, a line each."""
        if not self.is_postgres:
            rows = [row for statement in statements for row in self.sqlite.execute(statement)]
            return "".join(f"{row[0]}\n" for row in rows).encode()
        assert self.psql.stdin and self.psql.stdout
        self.psql.stdin.write(";\n".join([*statements, "\\echo .\n"]).encode())
        self.psql.stdin.flush()
        return b"".join(iter(self.read_line, b".\n"))

    def read_line(self) -> bytes:
        assert self.psql.stdout
        line = self.psql.stdout.readline()
        assert line, "psql has exited"
        return line

    def insert_prepared(self, rows: list[tuple[str, int, str]]) -> None:
        """One transaction, with a statement for each row that is prepared once."""
        if self.is_postgres:
            prepare = "PREPARE add AS INSERT INTO task VALUES ($1, $2, $3)"
            self.run(prepare, "BEGIN", *(f"EXECUTE add{row}" for row in rows), "COMMIT", "DEALLOCATE add")
        else:
            self.run(self.begin)
            self.sqlite.executemany("INSERT INTO task VALUES (?, ?, ?)", rows)
            self.run("COMMIT")

    def close(self) -> None:
        if self.is_postgres:
            self.psql.communicate()
        else:
            self.sqlite.close()

    def create_plain_table(self) -> None:
        """It is vacuumed as often as the scheduler's."""
        table = "CREATE TABLE task (id text PRIMARY KEY, due_ms bigint NOT NULL, payload text)"
        if self.is_postgres:
            table += " WITH (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=100000)"
        else:
            self.run("PRAGMA journal_mode = WAL")
        self.run(table, "CREATE INDEX due ON task (due_ms)")
