"""Acknowledged delivery, on both stores."""

import http.server
import json
import os
import select
import signal
import socket
import sys
import textwrap
import threading
import time
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ..examples.http_worker import next_weekday_ms
from .harness import CHECKOUT, NOTICE_S, PAST_MS, Process, SchedulerTest
from .stores import PATIENCE_S, PostgresStore, Store, now_ms, scratch_folder, wait_until

# Hands its standard input and output to the test, and exits when the test says so.
RELAY = """
import socket, sys
test = socket.socket(socket.AF_UNIX)
test.connect(sys.argv[1])
socket.send_fds(test, [b"."], [0, 1])
test.recv(1)
"""

# A worker's program is the body of this loop. It logs each task before it works on it.
PROGRAM = """
import json, os, sys, time
def answer(**keys): print(json.dumps({"receipt": task["receipt"], **keys}), flush=True)
for line in sys.stdin:
    task = json.loads(line)
    with open(sys.argv[1], "a") as log: log.write(line)
"""

Task = dict[str, Any]


class Puppet:
    """A worker whose pipes the test itself reads and writes."""

    def __init__(self, listener: socket.socket) -> None:
        self.process, _ = listener.accept()
        self.input, self.output = socket.recv_fds(self.process, 1, 2)[1]

    def read(self) -> Task:
        """Reads not a byte beyond the line."""
        line = bytearray()
        while not line.endswith(b"\n"):
            assert select.select([self.input], [], [], PATIENCE_S)[0], "no task came"
            byte = os.read(self.input, 1)
            assert byte, "the scheduler has closed the pipe"
            line += byte
        task: Task = json.loads(line)
        assert task["fired_ms"] >= task["due_ms"]
        return task

    def say(self, text: bytes) -> None:
        os.write(self.output, text)

    def answer(self, task: Task, **keys: object) -> None:
        self.say(json.dumps({"receipt": task["receipt"], **keys}).encode() + b"\n")

    def exit(self) -> None:
        if self.process.fileno() >= 0:
            self.process.close()
            os.close(self.input)
            os.close(self.output)


class OnSqlite(SchedulerTest):
    def start_puppet(self, *options: str) -> tuple[Process, Puppet]:
        address = str(scratch_folder() / "socket")
        self.listener = socket.create_server(address, family=socket.AF_UNIX)
        self.listener.settimeout(PATIENCE_S)
        self.addCleanup(self.listener.close)
        process = self.start(*options, "--", sys.executable, "-S", "-c", RELAY, address)
        return process, self.next_puppet()

    def next_puppet(self) -> Puppet:
        puppet = Puppet(self.listener)
        self.addCleanup(puppet.exit)
        return puppet

    def start_worker(self, body: str, *options: str) -> Process:
        self.log = scratch_folder() / "log"
        self.log.touch()
        program = PROGRAM + textwrap.indent(textwrap.dedent(body), "    ")
        return self.start(*options, "--", sys.executable, "-S", "-c", program, str(self.log))

    def delivered(self) -> list[Task]:
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def failure(self, id: str, column: str) -> str:
        return self.store.sql(f"SELECT {column} FROM task_failed WHERE id = '{id}'")

    def test_a_task_stays_until_it_is_answered_in_any_order(self) -> None:
        self.store.add(3, f"{PAST_MS} + i")
        process, worker = self.start_puppet()
        tasks = [worker.read() for _ in range(3)]
        self.assertEqual(list(tasks[0]), "id due_ms fired_ms payload receipt attempt".split())
        self.assertEqual([(t["id"], t["attempt"]) for t in tasks], [(f"t{i}", 1) for i in range(3)])
        for left in 2, 1, 0:
            self.assertEqual(self.store.count(), left + 1)
            worker.answer(tasks[left])
            self.wait_for_rows(0, f"task WHERE id = 't{left}'")
        self.assertEqual((process.stop(), process.errors()), ([], ""))

    def test_an_echo_is_an_answer_however_long(self) -> None:
        self.store.add(20_000, "0")
        self.store.add(2, "0", "large", self.store.repeat("\n", 3_000_000))
        process = self.start("--until-empty", "--", "cat")
        self.assertEqual((process.finish(), process.errors(), self.store.count()), ([], "", 0))

    def test_again_ms_repeats_a_task_in_one_step_and_resets_its_attempts(self) -> None:
        self.store.add(1, "0")
        _, worker = self.start_puppet()
        worker.answer(worker.read(), error="once")
        task = worker.read()
        self.assertEqual(task["attempt"], 2)
        for again_ms, due_ms in (0, 0), (0, 0), (PAST_MS + 0.5, PAST_MS + 1), (now_ms() + 900,) * 2:
            worker.answer(task, again_ms=again_ms, error=None)
            task = worker.read()
            self.assertEqual((task["due_ms"], task["attempt"], task["payload"]), (due_ms, 1, "p"))
        worker.answer(task, again_ms=2**63 - 1)
        self.wait_for_rows(1, f"task WHERE due_ms = {2**63 - 1}")

    def test_errors_back_off_across_a_restart_and_end_in_task_failed(self) -> None:
        self.store.add(1, "0")
        for attempt in 1, 2, 3:
            process, worker = self.start_puppet("--attempts", "3")
            task = worker.read()
            self.assertEqual(task["attempt"], attempt)
            began_ms = now_ms()
            worker.answer(task, error=f"it's \"no\" é {attempt}")
            worker.exit()
            self.wait_for_rows(0, f"task WHERE due_ms = {task['due_ms']}")
            ended_ms = now_ms()
            process.close()
            self.store.sql("DELETE FROM scheduler_instance")
            if attempt < 3:
                due_ms, delay_ms = int(self.store.sql("SELECT due_ms FROM task")), 500 << attempt
                self.assertTrue(began_ms + delay_ms <= due_ms <= ended_ms + delay_ms * 1.25)
        self.assertEqual(self.failure("t0", "attempts || payload || error"), "3pit's \"no\" é 3")
        self.assertEqual((self.store.count(), self.store.count("scheduler_attempt")), (0, 0))

    def test_the_delay_has_jitter_and_is_at_most_an_hour(self) -> None:
        self.store.add(20, "0")
        version = ", xmin" if isinstance(self.store, PostgresStore) else ""
        self.store.sql(f"INSERT INTO scheduler_attempt SELECT id, 99, ''{version} FROM task")
        began_ms = now_ms()
        self.start_worker("answer(error='no')", "--attempts", "1000")
        self.wait_for_rows(20, f"task WHERE due_ms > {began_ms + 2_400_000}")
        self.assertEqual(self.store.count(f"task WHERE due_ms > {now_ms() + 3_600_000}"), 0)
        self.assertGreater(int(self.store.sql("SELECT max(due_ms) - min(due_ms) FROM task")), 60_000)

    def test_bad_answers_are_errors_and_task_failed_may_repeat_an_id(self) -> None:
        _, worker = self.start_puppet("--attempts", "1")
        cases: list[tuple[dict[str, object], str]] = [
            ({"again_ms": now_ms() // 1000}, "again_ms looks like Unix seconds"),
            ({"again_ms": "tomorrow"}, "again_ms is not a number"),
            ({"again_ms": 0, "error": "both"}, "both"),
            ({"error": "first", "again_ms": 0}, "first"),
            ({"error": {"code": 7}}, '{"code":7}'),
            ({"error": "x" + "é" * 5000 + "\ud800\0"}, "xéé"),
        ]
        for done, (keys, error) in enumerate(cases):
            self.store.add(1, str(-done))
            worker.answer(worker.read(), **keys)
            self.wait_for_rows(done + 1, "task_failed")
            stored = self.store.sql(f"SELECT error FROM task_failed WHERE due_ms = {-done}")
            self.assertTrue(stored.startswith(error), stored)

    def test_a_change_by_the_application_wins_over_the_answer(self) -> None:
        _, worker = self.start_puppet("--attempts", "2")
        answers: list[dict[str, object]] = [{}, {"again_ms": 2**62}, {"error": "no"}]
        for keys in answers:
            self.store.add(3, "i - 3")
            old = [worker.read() for _ in range(3)]
            with self.store.transaction(
                "UPDATE task SET due_ms = due_ms WHERE id = 't0'",
                "DELETE FROM task WHERE id IN ('t1', 't2')",
                "INSERT INTO task VALUES ('t1', -2, 'p')",
            ):
                for task in old:
                    worker.answer(task, **keys)
                time.sleep(0.3)  # The answers meet the locks.
            new = [worker.read() for _ in range(2)]
            self.assertEqual([(t["id"], t["attempt"]) for t in new], [("t0", 1), ("t1", 1)])
            for task in new:
                worker.answer(task)
            self.wait_for_rows(0)
        self.assertEqual(self.store.count("task_failed"), 0)

    def test_a_write_by_the_application_resets_the_attempts(self) -> None:
        self.store.add(1, "0")
        _, worker = self.start_puppet()
        worker.answer(worker.read(), error="no")
        self.assertEqual(worker.read()["attempt"], 2)
        self.store.sql("UPDATE task SET payload = payload")
        self.assertEqual((worker.read()["attempt"], self.store.count("scheduler_attempt")), (1, 0))

    def test_lines_that_are_no_answers_and_stale_receipts_lose_nothing(self) -> None:
        self.store.add(1, "-1", prefix="old")
        process, worker = self.start_puppet()
        old = worker.read()
        worker.answer(old)
        self.wait_for_rows(0)
        self.store.add(2, "i - 2")
        kept, other = worker.read(), worker.read()
        receipt = json.dumps(kept["receipt"]).encode()
        strays = [b"starting \x1b[1m\xff", b'{"receipt":%s' % receipt, b"[%s]" % receipt, receipt]
        strays += [b'{"in":{"receipt":%s}}' % receipt, b'{"receipt":7}', b"x" * 1_200_000]
        worker.say(b"\n".join(strays) + b"\n")
        for stale in old["receipt"], "", "0-0", "99999-1", kept["receipt"] + "0", "x" * 1000:
            worker.answer({"receipt": stale})
        odd = b' {"a": [{"error": 1}], "rec\\u0065ipt" : "%s"}\r\n' % other["receipt"].encode()
        worker.say(odd)
        self.wait_for_rows(1)
        self.assertEqual(self.store.sql("SELECT id || due_ms FROM task"), "t0-2")
        self.assertEqual(process.errors().count("no answer"), len(strays))
        self.assertIn('"starting \\u001b[1m\ufffd"', process.errors())

    def test_a_worker_that_exits_gets_the_unanswered_tasks_again_uncounted(self) -> None:
        self.store.add(3, "i - 3")
        process, worker = self.start_puppet("--attempts", "1", "--until-empty")
        first = [worker.read() for _ in range(3)]
        worker.say(json.dumps({"receipt": first[1]["receipt"]}).encode())  # With no newline.
        worker.exit()
        worker = self.next_puppet()
        for id in "t0", "t2":
            task = worker.read()
            self.assertEqual((task["id"], task["attempt"]), (id, 1))
            worker.answer(task)
        process.finish()
        self.assertEqual(self.store.count("task_failed"), 0)

    def test_a_task_that_kills_its_worker_fails_alone(self) -> None:
        added = self.store.add(300, f"{PAST_MS} + i")
        # It answers nothing until it has seen the killer, so the killer is not the oldest.
        body = """
            if task["id"] == "t200": os._exit(3)
            if '"t200"' in open(sys.argv[1]).read(): answer()
        """
        self.start_worker(body, "--attempts=2", "--until-empty").finish()
        self.assertEqual({task["id"] for task in self.delivered()}, added)
        self.assertEqual(self.store.count("task_failed"), 1)
        self.assertEqual(self.failure("t200", "error"), "the worker exited with status 3")

    def test_a_killer_is_found_beside_a_task_that_is_never_answered(self) -> None:
        self.store.sql("INSERT INTO task VALUES ('slow', -3, ''), ('killer', -2, ''), ('a', -1, '')")
        body = """
            if task["id"] == "killer": os.kill(os.getpid(), 9)
            if task["id"] != "slow": answer()
        """
        self.start_worker(body, "--attempts", "1")
        self.wait_for_rows(1)
        self.assertEqual(self.store.sql("SELECT id || due_ms FROM task"), "slow-3")
        self.assertEqual(self.store.sql("SELECT id FROM task_failed"), "killer")

    def test_a_worker_that_cannot_run_costs_no_attempt_and_is_started_ever_more_slowly(self) -> None:
        self.store.add(1, "0")
        self.assert_refused("No such file", "run", self.store.name, "--", "./missing; true")
        began = time.monotonic()
        process = self.start("--attempts", "1", "--", "false")
        wait_until(lambda: process.errors().count("exited with status 1") >= 7, "it has exited")
        self.assertGreater(time.monotonic() - began, 1.5)
        process.stop()
        self.assertEqual(self.store.sql("SELECT due_ms FROM task"), "0")

    def test_a_worker_that_closes_its_output_is_replaced(self) -> None:
        self.store.add(1, "0")
        self.start_worker("os.close(1); time.sleep(60)", "--attempts=1", "--until-empty").finish()
        self.assertIn("killed by signal 9", self.failure("t0", "error"))

    def test_the_timeout_counts_from_when_the_line_is_read(self) -> None:
        self.store.add(2, "i - 2")
        _, worker = self.start_puppet("--timeout", "0.3", "--attempts", "1")
        silent = worker.read()
        self.wait_for_rows(1, "task_failed")
        self.assertIn("timeout of 0.3 s", self.failure("t0", "error"))
        worker.answer(silent)
        time.sleep(NOTICE_S)
        self.assertEqual(self.store.sql("SELECT id || due_ms FROM task"), "t1-1")
        self.assertEqual(worker.read()["attempt"], 1)
        self.wait_for_rows(2, "task_failed")

    def test_unanswered_tasks_are_bounded(self) -> None:
        self.store.add(10_500, "0")
        process = self.start("--", "sh", "-c", "cat > taken; true")
        taken = process.folder / "taken"
        wait_until(lambda: taken.exists() and taken.read_bytes().count(b"\n") >= 10_000, "it is full")
        time.sleep(NOTICE_S)
        self.assertEqual(taken.read_bytes().count(b"\n"), 10_000)

    def test_a_slow_task_holds_up_no_others_and_is_not_repeated_by_a_join(self) -> None:
        self.store.add(20, "-1", prefix="slow")
        self.start_worker("if task['id'][0] != 's': answer()", "--lease", "3")
        wait_until(lambda: len(self.delivered()) == 20, "the slow ones are out")
        first_log = self.log
        self.start_worker("answer()")
        self.store.add(2000, f"{now_ms()} + i * 2")
        self.wait_for_rows(20)
        self.assertEqual(self.store.count("task WHERE id LIKE 'slow%'"), 20)
        self.assertTrue(self.delivered(), "the second instance got no slot")
        self.assertEqual(len(self.delivered()) + first_log.read_text().count("\n"), 2020)

    def test_sigterm_waits_for_the_answers_that_are_out(self) -> None:
        self.store.add(2, "i - 2")
        process, worker = self.start_puppet()
        tasks = [worker.read(), worker.read()]
        process.process.terminate()
        time.sleep(0.5)
        worker.answer(tasks[0])
        worker.answer(tasks[1], again_ms=2**62)
        self.assertEqual(os.read(worker.input, 1), b"")
        worker.exit()
        process.finish()
        self.assertEqual(self.store.sql("SELECT id || due_ms FROM task"), f"t1{2**62}")

    def test_a_kill_repeats_the_unanswered_tasks_and_no_old_answers(self) -> None:
        self.store.add(3, "i - 3")
        process, worker = self.start_puppet()
        tasks = [worker.read() for _ in range(3)]
        worker.answer(tasks[1])
        self.wait_for_rows(2)
        process.stop(signal.SIGKILL)
        self.store.sql("DELETE FROM scheduler_instance")
        _, worker = self.start_puppet()
        again = [worker.read() for _ in range(2)]
        self.assertEqual([task["id"] for task in again], ["t0", "t2"])
        worker.answer(tasks[0])
        worker.answer(again[1])
        self.wait_for_rows(1)
        self.assertEqual(self.store.sql("SELECT id FROM task"), "t0")


class OnPostgres(OnSqlite):
    def new_store(self) -> Store:
        return PostgresStore()

    def test_an_error_that_the_encoding_lacks_is_still_stored(self) -> None:
        self.store = PostgresStore("WIN1252")
        Process("init", self.store.name).finish()
        self.store.add(1, "0")
        self.start_worker("answer(error='no \\u65e5')", "--attempts=1", "--until-empty").finish()
        self.assertEqual(self.failure("t0", "error"), "no ???")


class HttpWorker(SchedulerTest):
    def test_it_posts_retries_and_repeats(self) -> None:
        bodies: list[str] = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
                fails = bodies[-1] == "flaky" and bodies.count("flaky") == 1
                self.send_response_only(503 if fails else 204)
                self.end_headers()

        daily = '{"weekdays_in": "Asia/Tokyo"}'
        self.store.sql(f"INSERT INTO task VALUES ('é', 0, 'flaky'), ('daily', 0, '{daily}')")
        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever).start()
            self.addCleanup(server.shutdown)
            program = str(CHECKOUT / "scheduler/examples/http_worker.py")
            url = f"http://127.0.0.1:{server.server_port}/"
            self.start("--", "env", "no_proxy=*", sys.executable, program, url)
            self.wait_for_rows(1)
        self.assertCountEqual(bodies, ["flaky", "flaky", daily])
        due_s = int(self.store.sql("SELECT due_ms FROM task")) / 1000
        self.assertEqual(f"{datetime.fromtimestamp(due_s, ZoneInfo('Asia/Tokyo')):%T}", "09:00:00")

    def test_nine_stays_nine_over_a_weekend_on_which_the_clocks_change(self) -> None:
        for after, expected in [
            ("2027-03-26T09:00+01:00", "2027-03-29T09:00+02:00"),
            ("2027-03-26T08:59+01:00", "2027-03-26T09:00+01:00"),
        ]:
            after_ms = int(datetime.fromisoformat(after).timestamp() * 1000)
            next_ms = next_weekday_ms(after_ms, ZoneInfo("Europe/Berlin"))
            self.assertEqual(next_ms / 1000, datetime.fromisoformat(expected).timestamp())
