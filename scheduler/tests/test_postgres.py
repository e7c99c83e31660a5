"""What only PostgreSQL offers or suffers: sharing, fencing, open transactions, outages, URLs."""

import signal
import time

from .harness import NOTICE_S, Process, SchedulerTest, ids
from .stores import PostgresStore, Store, now_ms, postgres_server, scratch_folder


class Postgres(SchedulerTest):
    def new_store(self) -> Store:
        return PostgresStore()

    def test_three_instances_share_one_instant(self) -> None:
        instances = [self.start() for _ in range(3)]
        self.wait_for_shares(3)
        added = self.store.add(6000, str(now_ms() + 500))
        self.wait_for_rows(0)
        shares = [instance.stop() for instance in instances]
        self.assert_each_once(sum(shares, []), added)
        self.assertGreater(min(map(len, shares)), len(added) / 5)

    def test_instances_come_and_go_without_repeats_or_torn_lines(self) -> None:
        output = scratch_folder() / "shared"
        added = self.store.add(10_000, f"{now_ms()} + i / 5")
        first = self.start(output=output)
        first.wait_for_firings(1)
        others = [self.start("--until-empty", output=output) for _ in range(2)]
        first.wait_for_firings(len(added) // 2)
        first.stop()
        for other in others:
            other.finish()
        self.assert_each_once(first.firings(), added)

    def test_an_instance_stopped_past_its_lease_is_fenced(self) -> None:
        paused = self.start("--lease", "1")
        self.wait_for_rows(1, "scheduler_instance")
        added = self.store.add(2000, f"{now_ms()} + i * 2")
        paused.wait_for_firings(1)
        paused.pause()
        before, loaded_until_ms = ids(paused.firings()), now_ms() + 1000

        # It wakes with timers for tasks that another has fired, and while more tasks are due.
        successor = self.start("--until-empty")
        self.wait_for_rows(0, f"scheduler_instance WHERE pid = {paused.process.pid}")
        self.wait_for_rows(0, f"task WHERE due_ms <= {loaded_until_ms}")
        paused.process.send_signal(signal.SIGCONT)
        paused.wait_for_message("lease lost")
        taken_over = ids(successor.finish())

        self.store.add(1, "0", prefix="later")
        self.wait_for_rows(0)
        after = ids(paused.stop())[len(before) :]
        self.assertEqual(set(before + taken_over + after), added | {"later0"})
        self.assertEqual(set(after[1:]) & set(taken_over), set(), "only a line begun may repeat")

    def test_a_late_commit_is_noticed_and_a_locked_row_holds_up_nothing(self) -> None:
        self.store.add(1, "0", prefix="locked")
        late = "INSERT INTO task VALUES ('late', -5, 'p')"
        with self.store.transaction("UPDATE task SET payload = 'new'", late):
            process = self.start("--until-empty")
            process.wait_for_firings(1)
            self.store.add(1, str(now_ms()), prefix="other")
            self.wait_for_rows(1)
        self.assertEqual(
            [(firing.id, firing.payload) for firing in process.finish()],
            [("locked0", "p"), ("other0", "p"), ("late", "p"), ("locked0", "new")],
        )

    def test_every_way_of_writing_a_row_is_followed(self) -> None:
        far = 2**62
        self.store.add(10, str(now_ms() + 200_000), prefix="truncated")
        process = self.start("--until-empty")
        self.wait_for_shares(1)
        self.store.script(
            f"""BEGIN; TRUNCATE task;
            COPY task FROM STDIN (FORMAT csv);\ncopied,0,\na,{far},\nb,{far},\nc,{far},\n\\.
            COMMIT; INSERT INTO task VALUES ('a', 0, '') ON CONFLICT (id) DO UPDATE SET due_ms = 0;
            UPDATE task SET id = 'renamed', due_ms = 0 WHERE id = 'b';
            BEGIN; SAVEPOINT s; INSERT INTO task VALUES ('nested', 0, ''); RELEASE s; COMMIT;
            BEGIN; INSERT INTO task VALUES ('undone', 0, ''); ROLLBACK;
            SET session_replication_role = replica;
            INSERT INTO task VALUES ('replicated', 0, ''); DELETE FROM task WHERE id = 'c';"""
        )
        self.assert_each_once(process.finish(), {"copied", "a", "renamed", "nested", "replicated"})
        self.assertEqual((self.store.count(), process.errors()), (0, ""))

    def test_a_truncation_also_cancels_tasks_that_its_snapshot_does_not_see(self) -> None:
        assert isinstance(self.store, PostgresStore)
        with self.store.psql() as psql:
            assert psql.stdin and psql.stdout
            print("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1;", file=psql.stdin, flush=True)
            psql.stdout.readline()
            self.store.add(1, str(now_ms() + 200_000), prefix="truncated")
            self.store.add(1, "0")
            process = self.start("--until-empty")
            self.wait_for_rows(1)
            self.assertEqual(psql.communicate("TRUNCATE task; COMMIT;"), ("", ""))
        self.assertEqual(ids(process.finish()), ["t0"])

    def test_a_user_needs_rights_on_the_task_table_alone(self) -> None:
        self.store.script(
            "CREATE ROLE app; GRANT INSERT ON task TO app; SET ROLE app; SET search_path = '';"
            " INSERT INTO public.task VALUES ('a', 0, '');"
        )
        self.assertEqual(ids(self.drain()), ["a"])

    def test_tasks_fire_after_their_schema_is_renamed(self) -> None:
        self.store.script(
            "ALTER SCHEMA public RENAME TO jobs; DO $$ BEGIN"
            " EXECUTE format('ALTER DATABASE %I SET search_path = jobs', current_database());"
            " END $$;"
        )
        added = self.store.add(3, "0")
        self.assert_each_once(self.drain(), added)

    def test_a_trigger_of_the_users_may_schedule_a_task_again(self) -> None:
        self.store.add(1, "-3")
        self.store.script(
            "CREATE FUNCTION again() RETURNS trigger LANGUAGE plpgsql AS"
            " 'BEGIN INSERT INTO task VALUES (OLD.id, OLD.due_ms + 1); RETURN NULL; END';"
            "CREATE TRIGGER again AFTER DELETE ON task"
            " FOR EACH ROW WHEN (OLD.due_ms < -1) EXECUTE FUNCTION again();"
        )
        self.assertEqual([firing.due_ms for firing in self.drain()], [-3, -2, -1])

    def test_firing_stops_a_second_after_the_store_was_last_asked(self) -> None:
        self.store.add(2000, f"{now_ms()} + i * 2")
        process = self.start("--until-empty")
        process.wait_for_firings(1)
        with self.store.transaction("LOCK task", "UPDATE task SET payload = 'new'"):
            locked_ms = now_ms()
            time.sleep(2)
        old = [firing.fired_ms for firing in process.finish() if firing.payload == "p"]
        self.assertLessEqual(max(old), locked_ms + NOTICE_S * 1000)

    def test_a_server_that_crashes_and_returns_loses_nothing(self) -> None:
        process, added = self.start_blocked("--until-empty")
        postgres_server().stop()
        try:
            process.wait_for_message("Connection refused; retrying")
            self.assert_refused("Connection refused", "run", self.store.name)
        finally:
            postgres_server().start()
        self.assertEqual(set(ids(process.finish())), added)
        self.assertNotIn(postgres_server().password, process.errors())

    def test_a_silent_server_is_left_as_soon_the_second_time(self) -> None:
        self.store.script(
            "CREATE SEQUENCE saves; CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$"
            " BEGIN IF nextval('saves') = 1 THEN PERFORM pg_sleep(30); RAISE 'late'; END IF;"
            " RETURN NULL; END $$;"
            "CREATE TRIGGER hang BEFORE INSERT ON scheduler_checkpoint EXECUTE FUNCTION hang();"
        )
        process = self.start("--lease", "1")
        added: set[str] = set()
        for prefix in "first", "second":
            self.store.sql("SELECT setval('saves', 1, false)")
            added |= self.store.add(1, "0", prefix)
            self.wait_for_rows(0)
        self.assert_each_once(process.stop(), added)
        self.assertEqual(process.errors().count("has not answered for 10 s; retrying"), 2)

    def test_other_encodings_come_out_as_utf8_or_are_refused_at_insertion(self) -> None:
        for encoding, accented in ("WIN1252", r"\xE9"), ("SQL_ASCII", r"\xC3\xA9"):
            self.store = PostgresStore(encoding)
            Process("init", self.store.name).finish()
            with self.assertRaisesRegex(AssertionError, "0x81"):
                self.store.add(1, "0", payload=r"E'\x81'")
            self.store.add(1, "0", payload=f"E'caf{accented}'")
            self.assertEqual([firing.payload for firing in self.drain()], ["café"])

    def test_a_task_over_100_mb_is_refused_however_it_is_written(self) -> None:
        large = self.store.repeat("x", 100_000_000)
        self.store.add(1, "0")
        for statement in [
            f"INSERT INTO task VALUES ('a', 0, {large})",
            f"UPDATE task SET payload = {large}",
            f"SET session_replication_role = replica; UPDATE task SET payload = {large}",
        ]:
            with self.assertRaisesRegex(AssertionError, "task_must_fit_in_100_mb"):
                self.store.sql(statement)
        self.assertEqual([firing.payload for firing in self.drain()], ["p"])

    def test_a_row_that_is_locked_after_it_fired_is_deleted_later_and_fires_once(self) -> None:
        added = self.store.add(3, "0")
        with self.store.transaction("DO $$ BEGIN PERFORM FROM task WHERE id = 't1' FOR SHARE; END $$"):
            first = self.start()
            self.wait_for_rows(1)
            fired = first.stop()
        self.assert_each_once(fired + self.drain(), added)

    def test_the_short_scheme_works_too(self) -> None:
        added = self.store.add(1, "0")
        self.store.name = self.store.name.replace("postgresql://", "postgres://")
        self.assert_each_once(self.drain(), added)

    def test_a_password_is_never_printed(self) -> None:
        good, password = self.store.name, postgres_server().password
        for url in [
            good.replace(password, "hunter2"),
            good.replace(password, "hunter2%zz"),
            good.replace(password, "x@hunter2") + "?hostaddr=127.0.0.1",
            good.replace(password, "hunter2/x") + "?hostaddr=127.0.0.1",
            good.replace(password, "hunter2").replace("postgresql:", "postgress:"),
            good.replace(password, "hunter2").replace("://", ":/"),
            good + "?password=x&hunter2",
        ]:
            self.assertNotIn("hunter2", self.assert_refused("scheduler: ", "run", url))
        self.assertNotIn(password, self.assert_refused("usage", good, status=2))
