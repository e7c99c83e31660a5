"""The command line, SQLite's files and types, and an output that fails."""

import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

from .harness import SchedulerTest, ids, parse
from .stores import scratch_folder


class Local(SchedulerTest):
    def test_bad_arguments_get_the_usage(self) -> None:
        name = self.store.name
        cases: list[list[str]] = [[], ["run"], ["run", ""], ["walk", name], ["run", name, name]]
        cases += [["run", name, "--fast"], ["run", name, "--lease"], ["init", name, "--lease=1"]]
        cases += [["run", name, "--lease", bad] for bad in ("", "0", "-1", "1s", "nan", "1e9")]
        for arguments in cases:
            self.assert_refused("usage:", *arguments, status=2)

    def test_dev_takes_a_path_from_where_it_is_called(self) -> None:
        folder, dev = scratch_folder(), Path(__file__).resolve().parents[3] / "dev"
        command = [str(dev), "scheduler", "init", ":memory:"]
        result = subprocess.run(command, cwd=folder, capture_output=True)
        self.assertEqual((result.returncode, result.stdout), (0, b""), result.stderr)
        self.store.name = str(folder / ":memory:")
        self.assertEqual(self.store.count(), 0)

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

    def test_a_closed_or_full_output_loses_nothing(self) -> None:
        self.store.add(10, "0")
        for redirection in ">&-", ">/dev/full", "</dev/null >&0":
            process = self.start(wrapper=["sh", "-c", f'exec "$@" {redirection}', "sh"])
            process.finish(1)
            self.assertIn("cannot write to standard output", process.errors())
        self.assertEqual(self.store.count(), 10)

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
