"""Throwaway stores, driven with plain SQL as a user would."""

import atexit
import contextlib
import functools
import itertools
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

PATIENCE_S = int(os.environ.get("PATIENCE_S", 60))
# Put before a command, this ends it even if the tests are killed.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig=KILL"]

for _signal in signal.SIGTERM, signal.SIGHUP:
    signal.signal(_signal, signal.default_int_handler)  # Stop, and clean up.
for _name in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[_name]  # libpq's settings could lead to another server.


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.02)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="tickpool-scheduler-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


class Store(ABC):
    name: str

    @abstractmethod
    def sql(self, statement: str) -> str:
        """Runs one statement, and returns its first value, if any."""

    @abstractmethod
    def script(self, statements: str) -> None:
        """Runs statements that end in semicolons."""

    @abstractmethod
    def transaction(self, *statements: str) -> contextlib.AbstractContextManager[None]:
        """Runs statements on entry, and commits them on exit."""

    @abstractmethod
    def repeat(self, character: str, count: int) -> str:
        """SQL for a long text."""

    @abstractmethod
    def refuse_deletions(self) -> None:
        """Makes every deletion of a task fail, until allow_deletions."""

    @abstractmethod
    def allow_deletions(self) -> None: ...

    @abstractmethod
    def drop(self) -> None:
        """Frees its space now, rather than at exit."""

    def count(self, rows: str = "task") -> int:
        return int(self.sql(f"SELECT count(*) FROM {rows}"))

    def add(self, count: int, due_ms: str, prefix: str = "t", payload: str = "'p'") -> set[str]:
        """Adds tasks and returns their ids. `due_ms` and `payload` are SQL over i, from 0 up."""
        self.sql(
            f"WITH RECURSIVE n(i) AS (SELECT CAST(0 AS bigint) UNION ALL"
            f" SELECT i + 1 FROM n WHERE i + 1 < {count})"
            f" INSERT INTO task (id, due_ms, payload)"
            f" SELECT '{prefix}' || i, {due_ms}, {payload} FROM n"
        )
        return {f"{prefix}{i}" for i in range(count)}


class SqliteStore(Store):
    def __init__(self) -> None:
        self.name = str(scratch_folder() / "tasks.db")

    def repeat(self, character: str, count: int) -> str:
        return f"printf('%.*c', {count}, char({ord(character)}))"

    def refuse_deletions(self) -> None:
        self.sql("CREATE TRIGGER hold BEFORE DELETE ON task BEGIN SELECT RAISE(ABORT, 'held'); END")

    def allow_deletions(self) -> None:
        self.sql("DROP TRIGGER hold")

    def drop(self) -> None:
        shutil.rmtree(Path(self.name).parent)

    def connect(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self.name, PATIENCE_S, isolation_level=None))

    def sql(self, statement: str) -> str:
        with self.connect() as connection:
            row = connection.execute(statement).fetchone()
        return str(row[0]) if row else ""

    def script(self, statements: str) -> None:
        with self.connect() as connection:
            connection.executescript(statements)

    @contextlib.contextmanager
    def transaction(self, *statements: str) -> Iterator[None]:
        with self.connect() as connection:
            for statement in "BEGIN IMMEDIATE", *statements:
                connection.execute(statement)
            yield
            connection.execute("COMMIT")


class PostgresServer:
    """Debian's PostgreSQL with its defaults and `settings`, on loopback, behind a password."""

    def __init__(self, primary: "PostgresServer | None" = None, *settings: str) -> None:
        """Given a primary, it is a standby that streams from it."""
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder = scratch_folder()
        self.password: str = primary.password if primary else secrets.token_hex()
        self.settings = [f"--{setting}" for setting in settings]
        self.numbers = itertools.count()
        self.wrapper = list(DIE_WITH_PARENT)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "postgres")
            self.wrapper += ["--reuid=postgres", "--regid=postgres", "--clear-groups"]
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        if primary:
            self.run("pg_basebackup", "-Rcfast", "--no-sync", "--dbname", primary.url("postgres"))
        else:
            self.run(
                "initdb", "--username=tester", "--pwfile=password", "--auth=scram-sha-256",
                "--encoding=UTF8", "--no-locale", "--no-sync",
            )
        atexit.register(self.stop)
        self.start()

    def run(self, program: str, *arguments: str) -> None:
        assert self.spawn(program, *arguments).wait() == 0, (self.folder / "log").read_text()

    def spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [*self.wrapper, str(self.programs / program), "-D", "data", *arguments]
        with open(self.folder / "log", "ab") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def start(self) -> None:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = self.spawn("postgres", *address, *self.settings)
        probe = [str(self.programs / "pg_isready"), "--quiet", "--dbname", self.url("postgres")]

        def is_ready() -> bool:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return subprocess.run(probe).returncode == 0

        wait_until(is_ready, "PostgreSQL accepts connections")

    def stop(self) -> None:
        """Stops it as a crash would, without a checkpoint of its own."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database: str, *others: "PostgresServer") -> str:
        hosts = ",".join(f"127.0.0.1:{server.port}" for server in (self, *others))
        return f"postgresql://tester:{self.password}@{hosts}/{database}"


@functools.cache
def postgres_server() -> PostgresServer:
    return PostgresServer()


class PostgresStore(Store):
    def __init__(self, encoding: str = "UTF8", server: PostgresServer | None = None) -> None:
        self.server = server or postgres_server()
        self.database = database = f"test{next(self.server.numbers)}"
        self.name = self.server.url("postgres")
        self.sql(f"CREATE DATABASE {database} TEMPLATE template0 ENCODING '{encoding}'")
        self.name = self.server.url(database)

    def repeat(self, character: str, count: int) -> str:
        return f"repeat(chr({ord(character)}), {count})"

    def refuse_deletions(self) -> None:
        self.script(
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''held''; END';"
            "CREATE TRIGGER hold BEFORE DELETE ON task FOR EACH ROW EXECUTE FUNCTION hold();"
        )

    def allow_deletions(self) -> None:
        self.sql("DROP FUNCTION hold CASCADE")

    def drop(self) -> None:
        self.name = self.server.url("postgres")
        self.sql(f"DROP DATABASE {self.database} WITH (FORCE)")

    def psql(self) -> subprocess.Popen[str]:
        command = [str(self.server.programs / "psql"), "-XqAt", "-vON_ERROR_STOP=1", self.name]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8")

    def sql(self, statement: str) -> str:
        with self.psql() as psql:
            output, errors = psql.communicate(statement)
        assert psql.returncode == 0, errors
        return output.strip()

    def script(self, statements: str) -> None:
        self.sql(statements)

    @contextlib.contextmanager
    def transaction(self, *statements: str) -> Iterator[None]:
        with self.psql() as psql:
            assert psql.stdin and psql.stdout
            print("BEGIN", *statements, "SELECT 'ran';", sep=";", file=psql.stdin, flush=True)
            assert psql.stdout.readline() == "ran\n"
            yield
            _, errors = psql.communicate("COMMIT;")
        assert psql.returncode == 0, errors
