"""Starts schedulers, the program that $SCHEDULER names, and reads what they write."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .stores import DIE_WITH_PARENT, PATIENCE_S, SqliteStore, Store, scratch_folder, wait_until

SCHEDULER = os.environ["SCHEDULER"]
CHECKOUT = Path(__file__).resolve().parents[2]
NOTICE_S = 1  # After this long, a task's old revision can no longer fire.
SANITIZED = any(mark in Path(SCHEDULER).read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


class Firing(NamedTuple):
    id: str
    due_ms: int
    fired_ms: int
    payload: str | None


def parse(output: bytes) -> list[Firing]:
    """Reads the complete lines, strictly, and checks that none was early."""
    firings = [Firing(**json.loads(line.decode())) for line in output.split(b"\n")[:-1]]
    early = [firing for firing in firings if firing.fired_ms < firing.due_ms]
    assert not early, f"fired early: {early[:3]}"
    return firings


def is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def ids(firings: Sequence[Firing]) -> list[str]:
    return [firing.id for firing in firings]


def with_faketime(*settings: str) -> list[str]:
    """A wrapper that gives a command another wall clock."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    return ["env", f"LD_PRELOAD={library}", "FAKETIME_DONT_FAKE_MONOTONIC=1", *settings]


class Process:
    """A scheduler that appends to a file or, if `piped`, writes to a pipe that nobody reads yet."""

    def __init__(
        self,
        *arguments: str,
        piped: bool = False,
        output: Path | None = None,
        wrapper: Sequence[str] = (),
        program: str = SCHEDULER,
    ) -> None:
        self.folder = scratch_folder()
        self.output = output or self.folder / "output"
        with open(self.output, "ab") as file, open(self.folder / "errors", "wb") as errors:
            self.process = subprocess.Popen(
                [*DIE_WITH_PARENT, *wrapper, program, *arguments],
                stdout=subprocess.PIPE if piped else file,
                stderr=errors,
                cwd=self.folder,
            )

    def errors(self) -> str:
        return (self.folder / "errors").read_text()

    def firings(self, skip_torn: bool = False) -> list[Firing]:
        """A kill may cut a line short, and a peer's line may then be joined to it."""
        output = self.output.read_bytes()
        if skip_torn:
            output = b"".join(line for line in output.splitlines(True) if is_whole(line))
        return parse(output)

    def wait_for_firings(self, count: int) -> None:
        wait_until(lambda: self.output.read_bytes().count(b"\n") >= count, f"{count} have fired")

    def wait_for_message(self, text: str) -> None:
        wait_until(lambda: text in self.errors(), f"it says {text!r}")

    def finish(self, status: int = 0) -> list[Firing]:
        """Reads the pipe, if there is one, until the process exits, and returns all firings."""
        piped, _ = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, (self.process.returncode, self.errors())
        return self.firings() if piped is None else parse(piped)

    def stop(self, number: signal.Signals = signal.SIGTERM) -> list[Firing]:
        """Signals it, and only reads the pipe after it has exited."""
        self.process.send_signal(number)
        self.process.wait(PATIENCE_S)
        return self.finish(-number if number == signal.SIGKILL else 0)

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def peak_memory_mb(self) -> float | None:
        """None once it has exited."""
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[1]) * 1024 / 1e6 if found else None

    def watch_memory_mb(self) -> float:
        """Waits until it exits, and returns its peak."""
        memory_mb = 0.0
        while peak_mb := self.peak_memory_mb():
            memory_mb = peak_mb
            time.sleep(0.02)
        return memory_mb

    def close(self) -> None:
        with self.process:
            self.process.kill()


class SchedulerTest(unittest.TestCase):
    """Each test gets a store of its own, with the schema."""

    def new_store(self) -> Store:
        return SqliteStore()

    def setUp(self) -> None:
        self.store = self.new_store()
        self.assertEqual(Process("init", self.store.name).finish(), [])

    def start(
        self,
        *options: str,
        piped: bool = False,
        output: Path | None = None,
        wrapper: Sequence[str] = (),
    ) -> Process:
        process = Process(
            "run", self.store.name, *options, piped=piped, output=output, wrapper=wrapper
        )
        self.addCleanup(process.close)
        return process

    def start_blocked(self, *options: str) -> tuple[Process, set[str]]:
        """Returns an instance that is stuck in mid-bucket on a full pipe, and all the ids."""
        count = 3000
        added = self.store.add(count, "1000 + i")
        process = self.start(*options, piped=True)
        wait_until(lambda: self.store.count() < count, "it has checkpointed")
        return process, added

    def drain(self) -> list[Firing]:
        return self.start("--until-empty").finish()

    def wait_for_rows(self, count: int, rows: str = "task") -> None:
        wait_until(lambda: self.store.count(rows) == count, f"{rows} has {count} rows")

    def assert_each_once(self, firings: Sequence[Firing], expected: set[str]) -> None:
        self.assertEqual(set(ids(firings)), expected)
        self.assertEqual(len(firings), len(expected))

    def assert_refused(self, message: str, *arguments: str, status: int = 1) -> str:
        process = Process(*arguments)
        self.addCleanup(process.close)
        self.assertEqual(process.finish(status), [])
        self.assertIn(message, process.errors())
        return process.errors()
