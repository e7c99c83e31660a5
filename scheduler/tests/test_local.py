"""The command line, SQLite's files and types, and an output that fails."""

import contextlib
import json
import os
import re
import resource
import signal
import sqlite3
import subprocess
import time
import unittest
from pathlib import Path

from .harness import CHECKOUT, SANITIZED, SchedulerTest, ids, parse
from .stores import PATIENCE_S, now_ms, scratch_folder, wait_until


class Local(SchedulerTest):
    def test_bad_arguments_get_the_usage(self) -> None:
        name = self.store.name
        cases: list[list[str]] = [[], ["run"], ["run", ""], ["walk", name], ["run", name, name]]
        cases += [["run", name, "--fast"], ["run", name, "--lease"], ["init", name, "--lease=1"]]
        cases += [["run", name, "--lease", bad] for bad in ("", "0", "-1", "1s", "nan", "1e9")]
        cases += [["run", name, "--memory", bad] for bad in ("", "31", "-1", "1G", "1e3", "9" * 20)]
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
        self.store.add(1, "7")
        process = self.start("--until-empty")
        (firing,) = process.finish()
        expected = f'{{"id":"t0","due_ms":7,"fired_ms":{firing.fired_ms},"payload":"p"}}\n'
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
                self.wait_for_rows(0, "scheduler_removal")
            for part in range(10):
                self.store.sql(
                    f"UPDATE task SET due_ms = {first_ms + 30_000}"
                    f" WHERE id GLOB 'large*{part}' AND due_ms > {first_ms + 500_000}"
                )
                self.wait_for_rows(0, "scheduler_removal")
            process.wait_for_message("at the memory cap")
            self.assertLess(process.peak_memory_mb() or cap_mb, cap_mb)
            self.assertEqual(process.stop(), [])

    def test_tasks_fire_after_a_backup_is_restored_under_a_run(self) -> None:
        self.store.add(3, "0")
        with contextlib.closing(sqlite3.connect(":memory:")) as backup:
            process = self.start()
            with contextlib.closing(sqlite3.connect(self.store.name, PATIENCE_S)) as store:
                self.wait_for_rows(0)
                store.backup(backup)
                self.store.add(100, "0", prefix="lost")
                self.wait_for_rows(0)
                backup.backup(store)
        added = self.store.add(3, "0", prefix="new")
        self.wait_for_rows(0)
        self.assertEqual(set(ids(process.stop()[-3:])), added)

    def test_tasks_fire_once_after_sqlites_counters_are_reset(self) -> None:
        self.store.add(3, "0")
        self.store.sql("UPDATE task SET payload = 'new'")
        self.store.sql("DELETE FROM sqlite_sequence")
        self.assert_each_once(self.drain(), {"t0", "t1", "t2"})

    def test_what_was_written_under_a_lost_token_is_checkpointed_under_the_next(self) -> None:
        process, added = self.start_blocked("--until-empty")
        assert process.process.stdout
        with self.store.transaction("DELETE FROM scheduler_instance"):
            taken = os.read(process.process.stdout.fileno(), 1_000_000)
            process.wait_for_message("database is locked")
        self.assert_each_once(parse(taken) + process.finish(), added)
        self.assertIn("lease lost", process.errors())

    def test_values_of_the_wrong_type_or_size_are_refused_at_insertion(self) -> None:
        for row, constraint in [
            ("'a', '2030-01-01', 'p'", "due_ms_must_be_an_integer"),
            ("'a', 1.5, 'p'", "due_ms_must_be_an_integer"),
            ("'a', NULL, 'p'", "NOT NULL"),
            ("NULL, 1, 'p'", "NOT NULL"),
            ("x'00', 1, 'p'", "id_must_be_text"),
            ("'a', 1, x'00'", "payload_must_be_text"),
            ("'a', 1, hex(zeroblob(50000000))", "task_must_fit_in_100_mb"),
        ]:
            with self.assertRaisesRegex(sqlite3.IntegrityError, constraint):
                self.store.sql(f"INSERT INTO task VALUES ({row})")

    def test_nul_is_kept_and_invalid_utf8_is_replaced(self) -> None:
        bad = "CAST(x'6100ff62eda080f4908080c3' AS TEXT)"
        self.store.sql(f"INSERT INTO task VALUES ({bad}, 0, {bad})")
        (firing,) = self.drain()
        self.assertEqual({firing.id, firing.payload}, {"a\0\ufffdb" + "\ufffd" * 8})

    def test_every_way_of_writing_a_row_is_followed(self) -> None:
        self.store.add(4, str(2**62))
        self.store.sql("REPLACE INTO task VALUES ('t0', 0, 'p')")
        self.store.sql("INSERT INTO task VALUES ('t1', 1, 'p') ON CONFLICT DO UPDATE SET due_ms = 1")
        self.store.sql("UPDATE OR REPLACE task SET id = 't3', due_ms = 3 WHERE id = 't2'")
        self.store.sql("VACUUM")
        self.assertEqual(ids(self.drain()), ["t0", "t1", "t3"])

    def test_a_row_that_another_unique_index_displaces_needs_recursive_triggers(self) -> None:
        self.store.script(
            "CREATE UNIQUE INDEX once ON task (payload); PRAGMA recursive_triggers = ON;"
            f"INSERT INTO task VALUES ('displaced', {2**62}, 'p');"
            "REPLACE INTO task VALUES ('kept', 0, 'p');"
        )
        self.assertEqual(self.store.count("scheduler_removal"), 1)
        self.assertEqual(ids(self.drain()), ["kept"])

    def test_a_closed_or_full_output_loses_nothing(self) -> None:
        self.store.add(10, "0")
        for redirection in ">&-", ">/dev/full", "</dev/null >&0":
            process = self.start(wrapper=["sh", "-c", f'exec "$@" {redirection}', "sh"])
            process.finish(1)
            self.assertIn("cannot write to standard output", process.errors())
        self.assertEqual(self.store.count(), 10)

    @unittest.skipIf(SANITIZED, "a sanitizer must be the first library")
    def test_lines_whose_sync_failed_are_never_checkpointed(self) -> None:
        source, library = Path(__file__).with_name("failing_sync.c"), scratch_folder() / "sync.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", str(library), str(source)], check=True)
        added = self.store.add(10, "0")
        process = self.start(wrapper=["env", f"LD_PRELOAD={library}"])
        process.finish(1)
        self.assertIn("cannot write to standard output: Input/output error", process.errors())
        self.assert_each_once(self.drain(), added)

    def test_a_reader_that_leaves_ends_the_run(self) -> None:
        process, added = self.start_blocked("--lease", "3600")
        assert process.process.stdout
        process.pause()  # So that the reader leaves nothing unread in the pipe.
        taken = parse(os.read(process.process.stdout.fileno(), 1_000_000))
        process.process.stdout.close()
        process.process.send_signal(signal.SIGCONT)
        process.wait_for_message("Broken pipe")
        self.assertEqual(process.process.wait(), 1)
        self.assertEqual(set(ids(taken + self.drain())), added)

    def test_a_line_cut_short_is_repeated_on_a_line_of_its_own(self) -> None:
        limit, output = 1_000_000, scratch_folder() / "output"
        output.write_bytes(b"\n" * (limit - 100))
        added = self.store.add(10, "0")
        self.start(output=output, wrapper=["prlimit", f"--fsize={limit}"]).process.wait()
        self.start("--until-empty", output=output).process.wait()
        whole, torn, *rest = output.read_bytes().lstrip().splitlines(keepends=True)
        self.assertRaises(ValueError, json.loads, torn)
        self.assert_each_once(parse(b"".join([whole, *rest])), added)

    def test_a_line_that_lands_on_a_torn_one_is_written_again(self) -> None:
        process = self.start()
        added: set[str] = set()
        for prefix, size in ("short", 1), ("long", 3_000_000):
            self.wait_for_rows(1, "scheduler_instance")
            with open(process.output, "ab") as peer:
                peer.write(b'{"id":"a peer was killed he')
            added |= self.store.add(2, "0", prefix, self.store.repeat("x", size))
            self.wait_for_rows(0)
        self.assert_each_once(process.firings(skip_torn=True), added)

    def test_a_long_line_that_another_program_breaks_is_written_again(self) -> None:
        size = 20_000_000
        self.store.add(1, "0", payload=self.store.repeat("\n", size))
        process = self.start("--until-empty")
        with open(process.output, "ab", buffering=0) as other:
            while process.process.poll() is None:
                other.write(b"another program\n")
                time.sleep(0.002)
        self.assertTrue([f.payload for f in process.firings(skip_torn=True)] == ["\n" * size])

    def test_instances_that_share_a_file_keep_long_lines_whole(self) -> None:
        output = scratch_folder() / "shared"
        instances = [self.start(output=output) for _ in range(2)]
        self.wait_for_rows(2, "(SELECT DISTINCT token FROM scheduler_lease WHERE token > 0)")
        added = self.store.add(8, str(now_ms() + 1500), payload=self.store.repeat("x", 4_000_000))
        self.wait_for_rows(0)
        self.assert_each_once(instances[0].firings(), added)
