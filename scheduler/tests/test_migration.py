"""Stores that the releases left behind, from their dumps."""

import signal
from pathlib import Path

from .harness import Process, SchedulerTest, ids
from .stores import PostgresStore, Store, wait_until

NEVER = 2**63 - 1
DUMPED_TASKS = [
    ('é "quoted"', -1, "it's 日本"),
    ("moved", 1_700_000_000_001, "new"),
    ("plain", 1_700_000_000_002, "hello"),
    ("none", 1_700_000_060_001, None),
]
# Version 2's dump also has these. The first had been checkpointed, and the second written after that.
FIRED, BEHIND = ("fired", -20, "p"), ("behind", -30, "p")


class OnSqlite(SchedulerTest):
    dump = "sqlite.sql"
    cascade = ""

    def restore(self, version: int) -> None:
        self.store = self.new_store()
        self.store.script((Path(__file__).parent / f"schema{version}" / self.dump).read_text())

    def version(self) -> str:
        return self.store.sql("SELECT version FROM scheduler_schema")

    def is_migrating(self) -> bool:
        """Whether the transaction has begun to spill into the log."""
        log = Path(self.store.name + "-wal")
        return log.exists() and log.stat().st_size > 0

    def test_run_and_init_migrate_each_version(self) -> None:
        for version, expected in (1, DUMPED_TASKS), (2, [BEHIND, *DUMPED_TASKS]):
            for command in "run", "init":
                self.restore(version)
                self.assert_refused("migrate it with init", "status", self.store.name)
                if command == "init":
                    Process("init", self.store.name).finish()
                    self.assertEqual(self.version(), "3")
                process = self.start()
                self.wait_for_rows(1)
                fired = [(firing.id, firing.due_ms, firing.payload) for firing in process.stop()]
                self.assertEqual(fired, expected)
                self.assertEqual(self.store.sql("SELECT payload FROM task"), "stays")
                self.assertEqual("migrated" in process.errors(), command == "run")

    def test_stored_rows_in_a_wrong_unit_migrate_and_may_be_changed(self) -> None:
        for version in 1, 2:
            self.restore(version)
            self.store.sql("DELETE FROM task")
            self.store.sql("INSERT INTO task VALUES ('s', 1700000000, ''), ('us', 1.7e15, '')")
            Process("init", self.store.name).finish()
            self.store.sql("UPDATE task SET payload = 'new'")
            process = self.start()
            self.wait_for_rows(1)
            self.assertEqual([(f.id, f.payload) for f in process.stop()], [("s", "new")])

    def test_a_kill_in_the_middle_of_a_migration_leaves_the_old_version_whole(self) -> None:
        for version in 1, 2:
            self.restore(version)
            self.store.add(150_000, str(NEVER))
            count = self.store.count()
            process = self.start()
            wait_until(self.is_migrating, "it migrates")
            process.stop(signal.SIGKILL)
            self.assertEqual(self.version(), str(version))
            self.assertEqual([self.store.count(), self.store.count("scheduler_entry")], [count] * 2)

            process = self.start()
            self.wait_for_rows(150_001)
            self.assertEqual(ids(process.stop())[-4:], [task[0] for task in DUMPED_TASKS])

    def test_a_table_that_was_rebuilt_is_migrated_too_and_no_old_checkpoint_covers_it(self) -> None:
        for version in 1, 2:
            self.restore(version)
            self.store.script(
                f"DROP TABLE task {self.cascade};"
                "CREATE TABLE task (id text PRIMARY KEY, due_ms bigint NOT NULL, payload text);"
                f"INSERT INTO task VALUES {FIRED};"
            )
            self.assertEqual(ids(self.drain()), ["fired"])


class OnPostgres(OnSqlite):
    dump = "postgres.sql"
    cascade = "CASCADE"

    def new_store(self) -> Store:
        return PostgresStore()

    def restore(self, version: int) -> None:
        """Version 2 tells a restored dump by its catalog. This makes it look like the original."""
        super().restore(version)
        if version == 2:
            view = self.store.sql("SELECT pg_get_viewdef('scheduler_health')")
            catalog = view[view.index("fingerprint = ") + len("fingerprint = ") : view.rindex("), false")]
            self.store.sql(f"UPDATE scheduler_schema SET fingerprint = {catalog}")
            self.assertEqual(self.store.sql("SELECT is_followed FROM scheduler_health"), "t")

    def is_migrating(self) -> bool:
        attaching = "datname = current_database() AND state = 'active' AND query LIKE 'LOCK task%'"
        return self.store.count(f"pg_stat_activity WHERE {attaching}") > 0
