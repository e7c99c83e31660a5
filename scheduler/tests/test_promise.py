"""The promise, on both stores: never early, at least once, few repeats, changes noticed."""

import signal
import time
import unittest

from .harness import NOTICE_S, SANITIZED, Process, SchedulerTest, ids, parse, with_faketime
from .stores import PostgresStore, Store, now_ms, scratch_folder


def quote(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class OnSqlite(SchedulerTest):
    def test_any_text_comes_out_as_it_went_in(self) -> None:
        texts = ["", "it's \"so\" \\ %s $1", "a\nb\r\n\t\x01\x1f\x7f", "é日本😀\u2028", "12", "null"]
        tasks: dict[str, str | None] = {text: text for text in texts}
        tasks |= {"none": None, "json": '{"a": [1]}', "large": "é\n" * 1_000_000}
        rows = ", ".join(f"({quote(id)}, 0, {quote(payload)})" for id, payload in tasks.items())
        self.store.sql(f"INSERT INTO task VALUES {rows}")
        self.assertCountEqual([(f.id, f.payload) for f in self.drain()], tasks.items())

    def test_overdue_tasks_fire_in_order_and_far_ones_stay(self) -> None:
        past = [-(2**63), -60_001, -1, 0, 1, 86_400_000, now_ms() - 1000]
        for due in [2**63 - 1, now_ms() + 3_600_000, *reversed(past)]:
            self.store.add(1, str(due), prefix=str(due))
        process = self.start()
        self.wait_for_rows(2)
        self.assertEqual([firing.due_ms for firing in process.stop()], past)

    def test_kill_in_mid_bucket_loses_nothing(self) -> None:
        victim, added = self.start_blocked("--lease", "1")
        first = victim.stop(signal.SIGKILL)
        remaining = self.store.count()
        second = self.drain()
        self.assertEqual(set(ids(first + second)), added)
        self.assertLess(len(first), len(added))
        self.assertLessEqual(len(second), remaining, "only what was not checkpointed may repeat")

    def test_deleting_a_dead_instance_frees_its_leases(self) -> None:
        victim, added = self.start_blocked("--lease", "3600")
        first = victim.stop(signal.SIGKILL)
        self.store.sql("DELETE FROM scheduler_instance")
        self.assertEqual(set(ids(first + self.drain())), added)

    def test_signals_checkpoint_and_give_the_leases_back(self) -> None:
        for number in signal.SIGTERM, signal.SIGINT:
            process, added = self.start_blocked("--lease", "3600")
            first = process.stop(number)
            self.assertEqual(self.store.count("scheduler_lease WHERE token IS NOT NULL"), 0)
            self.assert_each_once(first + self.drain(), added)

    def test_a_stop_between_two_checkpoints_repeats_nothing(self) -> None:
        process = self.start()
        added = self.store.add(1000, f"{now_ms()} + i")
        process.wait_for_firings(300)
        self.assert_each_once(process.stop() + self.drain(), added)

    def test_changes_to_loaded_tasks_are_noticed(self) -> None:
        process, added = self.start_blocked("--until-empty")
        self.store.sql("DELETE FROM task WHERE id IN ('t2990', 't2991')")
        self.store.sql("INSERT INTO task VALUES ('t2991', 3991, 'again'), ('new', 5, 'p')")
        self.store.sql("UPDATE task SET payload = 'changed' WHERE id = 't2992'")
        later = now_ms() + 1500
        self.store.sql(f"UPDATE task SET due_ms = {later} WHERE id = 't2993'")
        time.sleep(NOTICE_S)
        firings = process.finish()
        self.assert_each_once(firings, added - {"t2990"} | {"new"})
        by_id = {firing.id: firing for firing in firings}
        self.assertEqual(by_id["t2991"].payload, "again")
        self.assertEqual(by_id["t2992"].payload, "changed")
        self.assertEqual(by_id["t2993"].due_ms, later)

    def test_a_checkpoint_spares_a_task_that_was_written_again(self) -> None:
        # The reader holds each long line open while it rewrites the row, with the same values.
        size = 200_000
        row = f"INSERT INTO task VALUES ('a', 0, '{'x' * size}')"
        self.store.sql(row)
        process = self.start("--until-empty", piped=True)
        assert process.process.stdout
        pipe = process.process.stdout
        rewrites: list[list[str]] = [["UPDATE task SET due_ms = 0"], ["DELETE FROM task", row], []]
        for statements in rewrites:
            start = pipe.read(1)
            with self.store.transaction(*statements):
                pass
            self.assertEqual(ids(parse(start + pipe.readline())), ["a"])
        self.assertEqual(pipe.read(), b"")
        self.assertEqual(process.finish(), [])

    @unittest.skipIf(SANITIZED, "a sanitizer and libfaketime both replace the clock")
    def test_the_wall_clock_may_step_either_way(self) -> None:
        offset = scratch_folder() / "offset"

        def step_to(seconds: int) -> None:
            offset.with_suffix(".new").write_text(f"{seconds:+}\n")
            offset.with_suffix(".new").replace(offset)

        step_to(0)
        faketime = with_faketime(f"FAKETIME_TIMESTAMP_FILE={offset}", "FAKETIME_NO_CACHE=1")
        added = self.store.add(1, str(now_ms() + 3_600_000), prefix="far")
        process = self.start("--until-empty", wrapper=faketime)
        added |= self.store.add(1000, f"{now_ms()} + i * 2")
        process.wait_for_firings(1)
        step_to(-3600)
        time.sleep(NOTICE_S)  # The timers that were loaded come due, an hour early.
        step_to(3600)
        self.assert_each_once(process.finish(), added)

    def test_init_may_run_again_and_several_at_once(self) -> None:
        self.store = self.new_store()
        for process in [Process("init", self.store.name) for _ in range(6)]:
            process.finish()
        added = self.store.add(3, "0")
        Process("init", self.store.name).finish()
        self.assert_each_once(self.drain(), added)

    def test_a_newer_schema_is_refused_even_while_running(self) -> None:
        running = self.start()
        self.wait_for_rows(1, "scheduler_instance")
        self.store.sql("UPDATE scheduler_schema SET version = 3")
        running.finish(1)
        self.store.add(1, "0")
        for command in "init", "run":
            self.assert_refused("schema version 3 is newer", command, self.store.name)
        self.assertEqual(self.store.count(), 1)

    def test_a_database_that_is_not_ours_is_left_alone(self) -> None:
        self.store = self.new_store()
        self.store.sql("CREATE TABLE task AS SELECT 1 AS mine")
        self.assert_refused("no scheduler schema", "run", self.store.name)
        self.assert_refused("already exists", "init", self.store.name)
        self.assertEqual(self.store.sql("SELECT mine FROM task"), "1")

    def test_a_blocked_instance_yields_its_work(self) -> None:
        blocked, added = self.start_blocked("--lease", "1", "--until-empty")
        self.assert_each_once(self.drain() + blocked.finish(), added)


class OnPostgres(OnSqlite):
    def new_store(self) -> Store:
        return PostgresStore()
