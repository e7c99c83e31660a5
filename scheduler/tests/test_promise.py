"""The promise, on both stores: never early, at least once, few repeats, changes noticed."""

import signal
import socket
import subprocess
import time
import unittest

from .harness import NOTICE_S, PAST_MS, SANITIZED, SCHEDULER, Process, SchedulerTest
from .harness import ids, parse, with_faketime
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
        past = [-(2**63), -60_001, -1, 0, 946_684_800_000, now_ms() - 1000]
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
            first = process.take(50)
            process.stop(number)
            self.assertEqual(self.status()["instances"], [])
            self.assert_each_once(first + self.drain(), added)

    def test_a_stop_between_two_checkpoints_repeats_nothing(self) -> None:
        process = self.start()
        added = self.store.add(1000, f"{now_ms()} + i")
        process.wait_for_firings(300)
        self.assert_each_once(process.stop() + self.drain(), added)

    def test_changes_to_loaded_tasks_are_noticed(self) -> None:
        process, added = self.start_blocked("--until-empty")
        self.store.sql("DELETE FROM task WHERE id IN ('t2990', 't2991')")
        rows = f"('t2991', {PAST_MS + 2991}, 'again'), ('new', 0, 'p')"
        self.store.sql(f"INSERT INTO task VALUES {rows}")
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

    def test_a_reader_may_schedule_a_task_again_at_any_moment_after_its_firing(self) -> None:
        """The upserts meet rows that are not yet checkpointed, checkpointed and deleted."""
        added = self.store.add(40, "0")
        process = self.start(piped=True)
        for firing in process.take(len(added)):
            self.store.sql(
                f"INSERT INTO task VALUES ('{firing.id}', 0, 'p') ON CONFLICT (id)"
                " DO UPDATE SET due_ms = excluded.due_ms, payload = excluded.payload"
            )
            time.sleep(0.01)
        self.assert_each_once(process.take(len(added))[len(added) :], added)
        self.wait_for_rows(0)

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
        self.store.sql("UPDATE scheduler_schema SET version = 4")
        running.finish(1)
        self.store.add(1, "0")
        for command in "init", "run", "status":
            self.assert_refused("schema version 4 is newer", command, self.store.name)
        self.assertEqual(self.store.count(), 1)

    def test_a_database_that_is_not_ours_is_left_alone(self) -> None:
        self.store = self.new_store()
        self.store.sql("CREATE TABLE task AS SELECT 1 AS mine")
        self.assert_refused("no scheduler schema", "run", self.store.name)
        self.assert_refused("already exists", "init", self.store.name)
        self.assertEqual(self.store.sql("SELECT mine FROM task"), "1")

    def test_a_blocked_instance_yields_its_work(self) -> None:
        blocked, added = self.start_blocked("--lease", "1", "--until-empty")
        blocked.wait_for_message("nothing has been read for a whole lease")
        self.assert_each_once(blocked.take(0) + self.drain(), added)
        blocked.finish()

    def test_a_due_ms_in_the_wrong_unit_is_refused_with_the_cause(self) -> None:
        now = now_ms()
        fine = [0, -1, now - 86_400_000, now + 50 * 365 * 86_400_000, 2**53, 2**62, 2**63 - 1]
        for due_ms in fine:
            self.store.add(1, str(due_ms), prefix=f"fine{due_ms}-")
        for kind, due_ms in {
            "Unix seconds": now // 1000 + 86_400,
            "YYYYMMDD:": 20271227,
            "YYYYMMDDhhmm:": 202712271230,
            "YYYYMMDDhhmmss:": 20271227123000,
            "YYYYMMDDhhmmssSSS:": 20271227123000000,
            "a delay": 5000,
            "ticks": 638_000_000_000_000_000,
            "Unix microseconds": now * 1000,
            "Unix nanoseconds": now * 1_000_000,
        }.items():
            with self.assertRaisesRegex(Exception, f"due_ms looks like .*{kind}"):
                self.store.add(1, str(due_ms))
            with self.assertRaisesRegex(Exception, f"due_ms looks like .*{kind}"):
                self.store.sql(f"UPDATE task SET due_ms = {due_ms}")
        self.assertEqual(self.store.count(), len(fine))

    def test_status_tells_of_tasks_and_instances(self) -> None:
        nothing = {"waiting": 0, "overdue": 0, "failed": 0, "oldest_overdue_ms": None}
        self.assertEqual(self.status(), {**nothing, "instances": []})
        began_ms = now_ms()
        self.store.add(3, str(2**62), prefix="far")
        self.store.add(2, f"{began_ms - 60_000} + i")
        self.store.sql("INSERT INTO task_failed VALUES ('a', 0, NULL, 1, 'no', 0)")
        status = self.status()
        self.assertEqual([status[name] for name in ("waiting", "overdue", "failed")], [3, 2, 1])
        self.assertTrue(59_990 <= status["oldest_overdue_ms"] <= 60_001 + now_ms() - began_ms)
        self.assertRegex(
            subprocess.check_output([SCHEDULER, "status", self.store.name], text=True),
            r"^waiting +3\noverdue +2, the oldest by \d+\.\d s\nfailed +1\nno instance runs\n$",
        )

        pids = [self.start().process.pid for _ in range(2)]
        self.wait_for_shares(2)
        instances = self.status()["instances"]
        text = subprocess.check_output([SCHEDULER, "status", self.store.name], text=True)
        self.assertCountEqual([instance["pid"] for instance in instances], pids)
        for instance in instances:
            self.assertEqual((instance["host"], instance["expired"]), (socket.gethostname(), False))
            self.assertTrue(began_ms <= instance["last_seen_ms"] <= now_ms() + 1)
            self.assertIn(f"{instance['host']}, process {instance['pid']}: 32 of 64 slots", text)


class OnPostgres(OnSqlite):
    def new_store(self) -> Store:
        return PostgresStore()
