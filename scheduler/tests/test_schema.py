"""A table that the user rebuilds."""

from .harness import Process, SchedulerTest, ids
from .stores import PostgresStore, Store, now_ms

NEVER = 2**63 - 1
COLUMNS = "(id text PRIMARY KEY, due_ms bigint NOT NULL, payload text)"


class OnSqlite(SchedulerTest):
    drop_trigger = "DROP TRIGGER scheduler_insert"

    def test_the_rows_of_a_table_that_was_created_again_fire(self) -> None:
        self.store.add(5, str(NEVER))
        self.store.script(f"DROP TABLE task; CREATE TABLE task {COLUMNS};")
        added = self.store.add(3, "0")
        process = self.start("--until-empty")
        self.assert_each_once(process.finish(), added)
        self.assertIn("the table task was rebuilt", process.errors())

    def test_every_way_of_rebuilding_is_noticed_during_a_run(self) -> None:
        process = self.start()
        ways = [
            ["DROP TABLE task", f"CREATE TABLE task {COLUMNS}"],
            ["ALTER TABLE task RENAME TO old", f"CREATE TABLE task {COLUMNS}"],
            [f"CREATE TABLE new {COLUMNS}", "DROP TABLE task", "ALTER TABLE new RENAME TO task"],
            [self.drop_trigger],
        ]
        for done, statements in enumerate(ways):
            self.wait_for_rows(0)
            self.wait_for_rows(1, "scheduler_instance")
            with self.store.transaction(*statements, "INSERT INTO task VALUES ('same', 0, NULL)"):
                pass
            process.wait_for_firings(done + 1)
        self.assertEqual(ids(process.stop()), ["same"] * len(ways))

    def test_writes_that_the_triggers_missed_are_noticed(self) -> None:
        """A careful tool puts the triggers back, after it has copied the rows."""
        trigger = self.store.sql("SELECT sql FROM sqlite_master WHERE name = 'scheduler_insert'")
        self.store.script(f"{self.drop_trigger}; INSERT INTO task VALUES ('a', 0, ''); {trigger};")
        self.assertEqual(ids(self.drain()), ["a"])

    def test_a_missing_table_is_waited_for(self) -> None:
        self.store.add(1, str(now_ms() + 200_000), prefix="dropped")
        process = self.start("--until-empty")
        self.wait_for_rows(1, "scheduler_instance")
        self.store.sql("DROP TABLE task")
        process.wait_for_message("the table task was dropped or renamed")
        create = f"CREATE TABLE task {COLUMNS}"
        with self.store.transaction(create, "INSERT INTO task VALUES ('a', 0, '')"):
            pass
        self.assertEqual(ids(process.finish()), ["a"])

    def test_init_creates_a_table_that_was_dropped(self) -> None:
        self.store.sql("DROP TABLE task")
        Process("init", self.store.name).finish()
        added = self.store.add(2, "0")
        self.assert_each_once(self.drain(), added)

    def test_a_table_of_another_form_stops_it_with_the_cause(self) -> None:
        for columns in [
            "(id text, due_ms bigint, payload text)",
            "(id text PRIMARY KEY, due_ms timestamp, payload text)",
            "(id integer PRIMARY KEY, due_ms bigint, payload text)",
            "(id text PRIMARY KEY, due_ms bigint)",
        ]:
            self.store.script(f"DROP TABLE task; CREATE TABLE task {columns};")
            self.assert_refused("task was rebuilt in another form", "run", self.store.name)
        self.store.script(f"DROP TABLE task; CREATE TABLE task {COLUMNS.replace('NOT NULL', '')};")
        self.store.add(1, "NULL")
        self.assert_refused("due_ms", "run", self.store.name)

    def test_upkeep_and_new_columns_are_no_rebuild(self) -> None:
        added = self.store.add(2, "0")
        self.store.script(
            "ALTER TABLE task ADD bytes text; ALTER TABLE task ADD revision text;"
            " CREATE INDEX mine ON task (bytes); CREATE TABLE other (a int); VACUUM; ANALYZE;"
        )
        process = self.start("--until-empty")
        self.assert_each_once(process.finish(), added)
        self.assertEqual(process.errors(), "")


class OnPostgres(OnSqlite):
    drop_trigger = "DROP TRIGGER scheduler_insert ON task"

    def new_store(self) -> Store:
        return PostgresStore()

    def test_writes_that_the_triggers_missed_are_noticed(self) -> None:
        self.store.script(
            "ALTER TABLE task DISABLE TRIGGER USER; INSERT INTO task VALUES ('a', 0, '');"
            " ALTER TABLE task ENABLE TRIGGER USER;"
        )
        self.assertEqual(ids(self.drain()), ["a"])
        self.store.script(
            "ALTER TABLE task RENAME TO away; INSERT INTO away VALUES ('b', 0, '');"
            " ALTER TABLE away RENAME TO task;"
        )
        self.assertEqual(ids(self.drain()), ["b"])
        self.store.add(1, str(NEVER))
        self.store.sql("ALTER TABLE task ALTER due_ms TYPE bigint USING 0")
        self.assertEqual(ids(self.drain()), ["t0"])
