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
from typing import Any, NamedTuple

from .stores import DIE_WITH_PARENT, PATIENCE_S, SqliteStore, Store, scratch_folder, wait_until

SCHEDULER = os.environ["SCHEDULER"]
CHECKOUT = Path(__file__).resolve().parents[2]
NOTICE_S = 1  # After this long, a task's old form can no longer fire.
PAST_MS = 1_700_000_000_000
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


def build_library(name: str) -> Path:
    """Compiles a C file of this folder, for LD_PRELOAD."""
    source, library = Path(__file__).with_name(name), scratch_folder() / "library.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def with_faketime(*settings: str) -> list[str]:
    """A wrapper that gives a command another wall clock."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    preload = f"LD_PRELOAD={build_library('plain_timerfd.c')}:{library}"
    return ["env", preload, "FAKETIME_DONT_FAKE_MONOTONIC=1", *settings]


class Process:
    """A scheduler that appends to a file or, if `piped`, writes to a pipe that nobody reads yet."""

    def __init__(
        self,
        *arguments: str,
        piped: bool = False,
        output: Path | None = None,
        wrapper: Sequence[str] = (),
    ) -> None:
        self.folder = scratch_folder()
        self.taken = b""  # What has been read from the pipe.
        self.output = output or self.folder / "output"
        with open(self.output, "ab") as file, open(self.folder / "errors", "wb") as errors:
            self.process = subprocess.Popen(
                [*DIE_WITH_PARENT, *wrapper, SCHEDULER, *arguments],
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

    def take(self, lines: int) -> list[Firing]:
        """Reads that many more lines from the pipe, and not a byte beyond. Returns all so far."""
        assert self.process.stdout
        for _ in range(lines):
            line = bytearray()
            while not line.endswith(b"\n"):
                byte = os.read(self.process.stdout.fileno(), 1)
                assert byte, self.errors()
                line += byte
            self.taken += line
        return parse(self.taken)

    def wait_for_firings(self, count: int) -> None:
        wait_until(lambda: self.output.read_bytes().count(b"\n") >= count, f"{count} have fired")

    def wait_for_message(self, text: str) -> None:
        wait_until(lambda: text in self.errors(), f"it says {text!r}")

    def finish(self, status: int = 0) -> list[Firing]:
        """Reads the pipe, if there is one, until the process exits, and returns all firings."""
        piped, _ = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, (self.process.returncode, self.errors())
        return self.firings() if piped is None else parse(self.taken + piped)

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
        if "SHOW_ERRORS" in os.environ:
            print(self.errors(), end="", flush=True)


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
        """Returns an instance that is stuck on a full pipe after 100 lines, and all the ids."""
        added = self.store.add(3000, f"{PAST_MS} + i")
        process = self.start(*options, piped=True)
        process.take(100)
        self.wait_for_rows(2900)
        return process, added

    def drain(self) -> list[Firing]:
        return self.start("--until-empty").finish()

    def wait_for_rows(self, count: int, rows: str = "task") -> None:
        wait_until(lambda: self.store.count(rows) == count, f"{rows} has {count} rows")

    def wait_for_shares(self, instances: int) -> None:
        """Waits until that many instances have dealt all the slots out evenly."""

        def is_dealt() -> bool:
            shares = [instance["slots"] for instance in self.status()["instances"]]
            return len(shares) == instances and sum(shares) == 64 and max(shares) - min(shares) < 2

        wait_until(is_dealt, f"{instances} instances share the slots")

    def wait_until_followed(self) -> None:
        """Waits until a running instance has read the log. SQLite keeps its last row."""
        wait_until(lambda: self.store.count("scheduler_change") <= 1, "the log is pruned")

    def status(self) -> Any:
        return json.loads(subprocess.check_output([SCHEDULER, "status", self.store.name, "--json"]))

    def assert_each_once(self, firings: Sequence[Firing], expected: set[str]) -> None:
        self.assertEqual(set(ids(firings)), expected)
        self.assertEqual(len(firings), len(expected))

    def assert_refused(self, message: str, *arguments: str, status: int = 1) -> str:
        process = Process(*arguments)
        self.addCleanup(process.close)
        self.assertEqual(process.finish(status), [])
        self.assertIn(message, process.errors())
        return process.errors()
