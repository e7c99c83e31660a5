"""The command line, SQLite's files and types."""

import contextlib
import os
import re
import resource
import signal
import sqlite3
import subprocess
import time
import unittest
from pathlib import Path

from .harness import CHECKOUT, NOTICE_S, SANITIZED, Process, SchedulerTest, ids, parse
from .stores import PATIENCE_S, now_ms, scratch_folder, wait_until


class Local(SchedulerTest):
    def test_the_readmes_first_example_works(self) -> None:
        example = (CHECKOUT / "scheduler/README.md").read_text().split("```")[1].removeprefix("sh")
        command = ["sh", "-ec", example.replace("./dev scheduler", '"$SCHEDULER"')]
        result = subprocess.run(
            command, cwd=scratch_folder(), capture_output=True, timeout=PATIENCE_S
        )
        self.assertEqual((result.returncode, result.stderr), (0, b"sending hello\n"))

    def test_bad_arguments_get_the_usage(self) -> None:
        name = self.store.name
        cases: list[list[str]] = [[], ["run"], ["run", ""], ["walk", name], ["run", name, name]]
        cases += [["run", name, "--fast"], ["run", name, "--lease"], ["init", name, "--lease=1"]]
        cases += [["run", name, "--lease", bad] for bad in ("", "0", "-1", "1s", "nan", "1e9")]
        cases += [["run", name, "--memory", bad] for bad in ("", "31", "-1", "1G", "1e3", "9" * 20)]
        cases += [["run", name, "--"], ["run", name, "cat"], ["init", name, "--", "cat"]]
        cases += [["run", name, "--attempts=1"], ["run", name, "--json"], ["status", name, "-u"]]
        for bad in "--attempts=0", "--attempts=1.5", "--timeout=0", "--timeout=1m":
            cases += [["run", name, bad, "--", "cat"]]
        for arguments in cases:
            self.assert_refused("usage:", *arguments, status=2)

    def test_dev_takes_a_path_from_where_it_is_called(self) -> None:
        folder, dev = scratch_folder(), CHECKOUT / "dev"
        command = [str(dev), "scheduler", "init", ":memory:"]
        result = subprocess.run(command, cwd=folder, capture_output=True)
        self.assertEqual((result.returncode, result.stdout), (0, b""), result.stderr)
        self.store.name = str(folder / ":memory:")
        self.assertEqual(self.store.count(), 0)

    def test_the_installed_program_needs_nothing_of_the_checkout(self) -> None:
        prefix = scratch_folder()
        install = 'set -e; source tools/dev/scheduler.bash; install_scheduler "$1"'
        command = ["bash", "-c", install, "-", str(prefix)]
        result = subprocess.run(command, cwd=CHECKOUT, capture_output=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        program = prefix / "bin/tickpool-scheduler"
        self.assertFalse(program.is_symlink())
        libraries = subprocess.check_output(["ldd", program], text=True, env={"PATH": os.defpath})
        self.assertEqual(re.findall(r"=> (?!/lib|/usr/lib).*", libraries), [])
        added = self.store.add(3, "0")
        command = [str(program), "run", self.store.name, "--until-empty"]
        output = subprocess.check_output(["env", "-i", *command], cwd="/")
        self.assert_each_once(parse(output), added)

    def test_a_line_has_four_fields_in_a_fixed_form(self) -> None:
        self.store.add(1, "-7")
        process = self.start("--until-empty")
        (firing,) = process.finish()
        expected = f'{{"id":"t0","due_ms":-7,"fired_ms":{firing.fired_ms},"payload":"p"}}\n'
        self.assertEqual(process.output.read_text(), expected)

    def test_a_missing_file_is_not_created(self) -> None:
        folder = scratch_folder()
        self.assert_refused("No such file", "run", str(folder / "missing.db"))
        self.assertEqual(list(folder.iterdir()), [])

    def test_a_file_that_is_no_database_is_left_alone(self) -> None:
        notes = scratch_folder() / "notes.txt"
        notes.write_text("my notes\n" * 100)
        for command in "init", "run":
            self.assert_refused("not a database", command, str(notes))
        self.assertEqual(notes.read_text(), "my notes\n" * 100)

    def test_a_file_that_is_removed_ends_the_run(self) -> None:
        process = self.start()
        self.wait_for_rows(1, "scheduler_instance")
        Path(self.store.name).unlink()
        process.finish(1)
        self.assertIn("removed or replaced", process.errors())

    def test_a_locked_file_is_waited_for(self) -> None:
        added = self.store.add(3, "0")
        with self.store.transaction("INSERT INTO task VALUES ('late', 0, NULL)"):
            process = self.start("--until-empty")
            process.wait_for_message("database is locked; retrying")
        self.assert_each_once(process.finish(), added | {"late"})

    def test_a_full_disk_at_the_start_is_waited_out(self) -> None:
        added = self.store.add(3, "0")
        # No room for the shared-memory file, then room for it but not for the log.
        for limit in 1000, 32_768:
            self.store.sql("DELETE FROM scheduler_instance")
            process = self.start(piped=True, wrapper=["prlimit", f"--fsize={limit}:unlimited"])
            process.wait_for_message("disk is full")
            resource.prlimit(process.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
            process.take(3)
            self.wait_for_rows(0)
            self.assert_each_once(process.stop(), added)
            self.store.add(3, "0")

    def test_firing_stops_a_second_after_the_last_checkpoint(self) -> None:
        first_ms = now_ms()
        added = self.store.add(2000, f"{first_ms} + i * 2")
        victim = self.start("--lease", "3600")
        victim.wait_for_firings(1)
        with self.store.transaction():
            time.sleep(2.5)
            first = victim.stop(signal.SIGKILL)
        self.store.sql("DELETE FROM scheduler_instance")
        second = set(ids(self.drain()))
        self.assertEqual(set(ids(first)) | second, added)
        repeats_ms = [firing.fired_ms for firing in first if firing.id in second]
        self.assertLessEqual(max(repeats_ms, default=0) - min(repeats_ms, default=0), 1001)

    @unittest.skipIf(SANITIZED, "a sanitizer holds on to freed memory")
    def test_the_cap_holds_when_deleted_tasks_leave_holes_too_small_to_use(self) -> None:
        cap_mb = 200
        small, large = self.store.repeat("x", 1000), self.store.repeat("x", 20_000)
        for later_ms in 30_000, 1_000_000:  # They are loaded, or they arrive as changes.
            first_ms = now_ms() + 250_000
            self.store.sql("DELETE FROM task")
            self.store.add(120_000, f"{first_ms} + i / 20000", "small", small)
            self.store.add(6000, f"{first_ms + later_ms} + i", "large", large)
            process = self.start("--memory", str(cap_mb))
            wait_until(lambda: (process.peak_memory_mb() or 0) > 130, "it has loaded the small")
            for part in range(6):  # Each fits in a page of changes.
                self.store.sql(f"DELETE FROM task WHERE due_ms = {first_ms + part} AND rowid % 3")
                self.wait_until_followed()
            for part in range(10):
                self.store.sql(
                    f"UPDATE task SET due_ms = {first_ms + 30_000}"
                    f" WHERE id GLOB 'large*{part}' AND due_ms > {first_ms + 500_000}"
                )
                self.wait_until_followed()
            process.wait_for_message("at the memory cap")
            self.assertLess(process.peak_memory_mb() or cap_mb, cap_mb)
            self.assertEqual(process.stop(), [])

    def test_after_a_restore_what_is_in_the_table_fires_and_nothing_else(self) -> None:
        process = self.start()
        self.wait_for_shares(1)
        kept = self.store.add(5, str(2**62), prefix="kept")
        with contextlib.closing(sqlite3.connect(":memory:")) as backup:
            with contextlib.closing(sqlite3.connect(self.store.name, PATIENCE_S)) as store:
                store.backup(backup)
                self.store.sql("UPDATE task SET due_ms = 0")
                self.wait_for_rows(0)
                due_ms = now_ms() + 2000
                self.store.add(200, str(due_ms), prefix="erased")
                self.store.add(1, "0", prefix="seen")
                self.wait_for_rows(0, "task WHERE id = 'seen0'")
                process.pause()  # So that the inserts come before its next look.
                before = process.firings()
                store.execute("PRAGMA busy_timeout = 0")
                try:
                    store.execute("BEGIN IMMEDIATE")
                    store.execute("COMMIT")
                except sqlite3.OperationalError:  # It was paused with the write lock.
                    process.process.send_signal(signal.SIGCONT)
                backup.backup(store)
        restored_ms = now_ms()
        added = self.store.add(300, str(max(due_ms, restored_ms)), prefix="new")
        self.store.sql("UPDATE task SET due_ms = 0 WHERE id LIKE 'kept%'")
        process.process.send_signal(signal.SIGCONT)
        self.wait_for_rows(0)
        after = process.stop()[len(before) :]
        if restored_ms + NOTICE_S * 1000 > due_ms:  # A slow machine: the erased ones were due.
            after = [firing for firing in after if not firing.id.startswith("erased")]
        self.assert_each_once(after, added | kept)

    def test_the_write_ahead_log_stays_small_under_steady_inserts(self) -> None:
        process, log, largest = self.start(), Path(self.store.name + "-wal"), 0
        self.wait_for_shares(1)
        with contextlib.closing(sqlite3.connect(self.store.name, PATIENCE_S)) as writer:
            writer.execute("PRAGMA wal_autocheckpoint = 0")  # Only the scheduler keeps it small.
            writer.execute("PRAGMA synchronous = OFF")
            for step in range(200):
                with writer:
                    row = (f"t{step}", now_ms() + 300, "x" * 1_000_000)
                    writer.execute("INSERT INTO task VALUES (?, ?, ?)", row)
                largest = max(largest, log.stat().st_size)
                if step % 20 == 19:
                    self.wait_for_rows(0)
        self.assertLess(largest, 64_000_000)
        self.assertEqual(len(process.stop()), 200)

    def test_it_never_checkpoints_the_log_beside_a_writer(self) -> None:
        """SQLite's WAL-reset bug needs such a checkpoint. Any checkpoint makes the file grow."""
        file, log = Path(self.store.name), Path(self.store.name + "-wal")
        with contextlib.closing(sqlite3.connect(file, PATIENCE_S, isolation_level=None)) as writer:
            writer.execute("PRAGMA wal_autocheckpoint = 0")
            process = self.start()
            self.wait_for_shares(1)
            writer.execute("BEGIN IMMEDIATE")
            process.pause()
            writer.execute(f"INSERT INTO task VALUES ('a', {2**62}, hex(zeroblob(15000000)))")
            writer.execute("COMMIT")
            writer.execute("BEGIN IMMEDIATE")
            size = file.stat().st_size
            process.process.send_signal(signal.SIGCONT)
            time.sleep(3)
            self.assertEqual(file.stat().st_size, size)
            writer.execute("COMMIT")
            wait_until(lambda: log.stat().st_size < 1_000_000, "the log is truncated")

    def test_the_readmes_way_to_read_and_then_write_is_never_locked_out(self) -> None:
        self.assertIn("`BEGIN IMMEDIATE`", (CHECKOUT / "scheduler/README.md").read_text())
        added = self.store.add(30_000, f"{now_ms()} + i / 20")
        process = self.start()
        process.wait_for_firings(1)
        with contextlib.closing(sqlite3.connect(self.store.name, 5, isolation_level=None)) as app:
            for step in range(400):
                app.execute("BEGIN IMMEDIATE")
                app.execute("SELECT min(due_ms) FROM task").fetchall()
                app.execute("INSERT INTO task VALUES (?, 0, NULL)", (f"app{step}",))
                app.execute("COMMIT")
                time.sleep(0.002)
        self.wait_for_rows(0)
        self.assert_each_once(process.stop(), added | {f"app{step}" for step in range(400)})

    def test_values_of_the_wrong_type_or_size_are_refused_at_insertion(self) -> None:
        for row, constraint in [
            ("'a', '2030-01-01', 'p'", "due_ms_must_be_an_integer"),
            ("'a', 1.5, 'p'", "due_ms_must_be_an_integer"),
            ("'a', NULL, 'p'", "NOT NULL"),
            ("NULL, 1, 'p'", "NOT NULL"),
            ("x'00', 1, 'p'", "id_must_be_text"),
            ("'a', 0, x'00'", "payload_must_be_text"),
            ("'a', 0, hex(zeroblob(50000000))", "task_must_fit_in_100_mb"),
        ]:
            with self.assertRaisesRegex(sqlite3.IntegrityError, constraint):
                self.store.sql(f"INSERT INTO task VALUES ({row})")

    def test_nul_is_kept_and_invalid_utf8_is_replaced(self) -> None:
        bad = "CAST(x'6100ff62eda080f4908080c3' AS TEXT)"
        self.store.sql(f"INSERT INTO task VALUES ({bad}, 0, {bad})")
        (firing,) = self.drain()
        self.assertEqual(firing.payload, "a\0\ufffdb" + "\ufffd" * 8)

    def test_ids_that_are_not_utf8_stay_distinct(self) -> None:
        for letter in "e8", "e9":
            self.store.sql(f"INSERT INTO task VALUES (CAST(x'636166{letter}' AS TEXT), 0, NULL)")
        self.assert_each_once(self.drain(), {"caf\ufffde8", "caf\ufffde9"})

    def test_every_way_of_writing_a_row_is_followed(self) -> None:
        self.store.add(4, str(now_ms() + 200_000))
        process = self.start("--until-empty")
        self.wait_for_shares(1)
        self.store.sql("REPLACE INTO task VALUES ('t0', -3, 'p')")
        self.store.sql("INSERT INTO task VALUES ('t1', 0, '') ON CONFLICT DO UPDATE SET due_ms = -2")
        self.store.sql("UPDATE OR REPLACE task SET id = 't3', due_ms = -1 WHERE id = 't2'")
        self.store.sql("VACUUM")
        self.assertEqual(ids(process.finish()), ["t0", "t1", "t3"])

    def test_a_row_that_another_unique_index_displaces_does_not_fire(self) -> None:
        self.store.sql("CREATE UNIQUE INDEX once ON task (payload)")
        added = self.store.add(3000, "i - 3000", payload="'p' || i")
        process = self.start("--until-empty", piped=True)
        process.take(1)
        self.store.sql("REPLACE INTO task VALUES ('kept', 0, 'p2999')")
        time.sleep(NOTICE_S)
        self.assert_each_once(process.finish(), added - {"t2999"} | {"kept"})

    def test_a_table_without_rowid_is_refused_with_the_cause(self) -> None:
        self.store.script(
            "DROP TABLE task;"
            "CREATE TABLE task (id text PRIMARY KEY, due_ms integer, payload text) WITHOUT ROWID;"
        )
        self.assert_refused("WITHOUT ROWID", "run", self.store.name)

    def test_a_table_in_utf16_works(self) -> None:
        self.store = self.new_store()
        self.store.script("PRAGMA encoding = 'UTF-16le'; CREATE TABLE mine (a);")
        Process("init", self.store.name).finish()
        added = self.store.add(3, "0", prefix="日本")
        self.assert_each_once(self.drain(), added)
        self.assertEqual(self.store.count(), 0)
