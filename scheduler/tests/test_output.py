"""Plain output: files that are rotated, torn or full, and pipes that are shared or left unread."""

import gzip
import json
import os
import socket
import subprocess
import time
import unittest

from .harness import SANITIZED, SCHEDULER, SchedulerTest, build_library, ids, parse
from .stores import DIE_WITH_PARENT, PATIENCE_S, now_ms, scratch_folder, wait_until


class Output(SchedulerTest):
    def start_into(self, descriptor: int, *options: str) -> subprocess.Popen[bytes]:
        command = [*DIE_WITH_PARENT, SCHEDULER, "run", self.store.name, *options]
        process = subprocess.Popen(command, stdout=descriptor)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_logrotate_loses_nothing_with_or_without_a_sighup(self) -> None:
        for how in "create", "create\npostrotate\nkill -HUP {pid}\nendscript", "nocreate":
            folder = scratch_folder()
            log, settings = folder / "firings", folder / "settings"
            added = self.store.add(1, str(2**62), prefix="last")
            process = self.start("--until-empty", output=log)
            rule = how.format(pid=process.process.pid)
            settings.write_text(f"{log} {{\nrotate 9\ncompress\n{rule}\n}}\n")
            for step in range(2):
                added |= self.store.add(1000, f"{now_ms()} + i / 2", prefix=f"s{step}-")
                wait_until(lambda: log.exists() and log.stat().st_size, "it writes")
                command = ["logrotate", "--force", f"--state={folder}/state", str(settings)]
                subprocess.run(command, check=True, env={"PATH": "/usr/sbin:/usr/bin:/bin"})
            self.store.sql("UPDATE task SET due_ms = 0 WHERE id = 'last0'")
            firings = process.finish()
            for old in folder.glob("*.gz"):
                firings += parse(gzip.decompress(old.read_bytes()))
            self.assertEqual(set(ids(firings)), added)

    def test_a_rotated_file_that_cannot_be_opened_again_ends_the_run(self) -> None:
        process = self.start()
        self.wait_for_shares(1)
        process.output.unlink()
        process.output.mkdir()
        added = self.store.add(3, "0")
        self.assertEqual(process.process.wait(PATIENCE_S), 1)
        self.assertIn("the output was rotated", process.errors())
        self.assert_each_once(self.drain(), added)

    def test_what_nobody_has_read_is_delivered_again(self) -> None:
        for ours, theirs in os.pipe(), [end.detach() for end in socket.socketpair()]:
            added = self.store.add(200, "0")
            process = self.start_into(theirs)
            os.close(theirs)
            taken = os.read(ours, 1000)
            time.sleep(0.5)  # Time for a wrong checkpoint.
            process.terminate()
            os.close(ours)
            process.wait(PATIENCE_S)
            self.assertEqual(set(ids(parse(taken) + self.drain())), added)

    def test_instances_that_share_a_pipe_keep_their_lines_whole(self) -> None:
        ours, theirs = os.pipe()
        added = self.store.add(1, str(2**62), prefix="last")
        instances = [self.start_into(theirs, "--until-empty") for _ in range(2)]
        os.close(theirs)
        self.wait_for_shares(2)
        for count, size in (2000, 5000), (2000, 10), (20, 300_000):
            added |= self.store.add(count, "-(i % 20)", f"{size}-", self.store.repeat("x", size))
        self.store.sql("UPDATE task SET due_ms = 0 WHERE id = 'last0'")
        with open(ours, "rb") as pipe:
            self.assert_each_once(parse(pipe.read()), added)
        self.assertEqual([instance.wait() for instance in instances], [0, 0])

    def test_a_closed_or_full_output_loses_nothing(self) -> None:
        self.store.add(10, "0")
        for redirection in ">&-", ">/dev/full", "</dev/null >&0":
            process = self.start(wrapper=["sh", "-c", f'exec "$@" {redirection}', "sh"])
            process.finish(1)
            self.assertIn("cannot write to standard output", process.errors())
        self.assertEqual(self.store.count(), 10)

    @unittest.skipIf(SANITIZED, "a sanitizer must be the first library")
    def test_lines_whose_sync_failed_are_never_checkpointed(self) -> None:
        added = self.store.add(10, "0")
        process = self.start(wrapper=["env", f"LD_PRELOAD={build_library('failing_sync.c')}"])
        process.finish(1)
        self.assertIn("cannot write to standard output: Input/output error", process.errors())
        self.assert_each_once(self.drain(), added)

    def test_a_reader_that_leaves_ends_the_run(self) -> None:
        process, added = self.start_blocked("--lease", "3600")
        assert process.process.stdout
        taken = process.take(50)
        process.process.stdout.close()
        process.wait_for_message("Broken pipe")
        self.assertEqual(process.process.wait(), 1)
        self.assert_each_once(taken + self.drain(), added)

    def test_a_line_cut_short_is_repeated_on_a_line_of_its_own(self) -> None:
        limit, output = 1_000_000, scratch_folder() / "output"
        output.write_bytes(b"\n" * (limit - 100))
        added = self.store.add(10, "0")
        self.start(output=output, wrapper=["prlimit", f"--fsize={limit}"]).process.wait()
        self.start("--until-empty", output=output).process.wait()
        whole, torn, *rest = output.read_bytes().lstrip().splitlines(keepends=True)
        self.assertRaises(ValueError, json.loads, torn)
        self.assert_each_once(parse(b"".join(rest)), added)
        self.assertIn(parse(whole)[0].id, added)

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
        self.wait_for_shares(2)
        added = self.store.add(8, str(now_ms() + 1500), payload=self.store.repeat("x", 4_000_000))
        self.wait_for_rows(0)
        self.assert_each_once(instances[0].firings(), added)
