"""gdb commands that show tickpool's timers and threads. They only read memory, so they work on a
core file. They need the library's debugging information. docs/debugging.md describes them."""

from __future__ import annotations

import functools
import os
import re
import struct
import time
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator, Sequence

import gdb

NEVER = 2**63 - 1
SECOND = 10**9
MICROSECOND = 10**3
NOTHING = "-"
ROLES = {"worker_main": "worker", "tick_thread_main": "tick", "watchdog_main": "watchdog"}

Row = Sequence[str]


# ---- The library's names, which the program may use too ----


@functools.lru_cache(maxsize=None)
def library_symbol(name: str, domain: int = gdb.SYMBOL_VAR_DOMAIN) -> gdb.Symbol:
    for symbol in gdb.lookup_static_symbols(name, domain):
        if is_librarys(symbol):
            return symbol
    raise gdb.GdbError(f"No symbol {name}: is tickpool loaded, with its debugging information?")


def is_librarys(symbol: gdb.Symbol) -> bool:
    layers = "api|core|dispatch|driver|group|ops|queue|slot|thread"
    path = rf"(^|/)(tickpool\.c|timer/({layers})/.*|executor/workers\.c)$"
    return re.search(path, symbol.symtab.filename) is not None


def constant(name: str) -> int:
    return int(library_symbol(name).value())


def pointer_to(tag: str, address: gdb.Value) -> gdb.Value:
    pointee = library_symbol(tag, gdb.SYMBOL_STRUCT_DOMAIN).type
    assert pointee is not None
    return address.cast(pointee.pointer())


def function_name(pointer: gdb.Value) -> str:
    text = str(pointer)  # Such as "0x1234 <name>".
    return text.partition(" <")[2][:-1] or text


# ---- Time ----


def duration(nanoseconds: int) -> str:
    for unit, size in (("s", SECOND), ("ms", 10**6), ("us", MICROSECOND)):
        if abs(nanoseconds) >= size:
            return f"{nanoseconds / size:.3f}{unit}"
    return f"{nanoseconds}ns"


def moment_of_dump(argument: str) -> int | None:
    """In nanoseconds since 1970, or None for a live process. A core file holds no clock."""
    if argument:
        if not re.fullmatch(r"\d{1,12}(\.\d*)?", argument):
            raise gdb.GdbError("The argument is the time of the dump, in seconds since 1970.")
        return int(float(argument) * SECOND)
    target = gdb.execute("info target", to_string=True) or ""
    core_file = re.search(r"core dump file:\s+`(.*)',", target)
    return os.stat(core_file[1]).st_mtime_ns if core_file else None


@dataclass
class Service:
    core: gdb.Value
    dumped_at: int | None

    def now(self, on_wall_clock: bool) -> int | None:
        """None if the clock is a function of the host's."""
        if self.core["driver"]["is_manual"]:
            manual = pointer_to("driver", self.core["driver"]["context"])["manual"]
            return int(manual["now"]) + (int(manual["wall_offset"]) if on_wall_clock else 0)
        if on_wall_clock:
            return time.time_ns() if self.dumped_at is None else self.dumped_at
        clocks = {"clock_monotonic": time.CLOCK_MONOTONIC, "clock_boottime": time.CLOCK_BOOTTIME}
        clock = clocks.get(function_name(self.core["driver"]["now"]))
        if clock is None:
            return None
        if self.dumped_at is None:
            return time.clock_gettime_ns(clock)
        return self.dumped_at - int(self.core["clock_origin"])

    def is_on_wall_clock(self, word: int) -> bool:
        return (word % 2**32) >> constant("QUEUE_SHIFT") == constant("QUEUE_WALL")

    def slot(self, index: int) -> gdb.Value:
        chunk, offset = divmod(index, constant("CHUNK_SLOTS"))
        return self.core["table"]["slots"][chunk][offset]

    def options(self, index: int) -> gdb.Value | None:
        if not int(self.slot(index)["word"]) & constant("SLOT_OPTIONS"):
            return None
        chunk, offset = divmod(index, constant("CHUNK_SLOTS"))
        extras = self.core["table"]["chunks"][chunk]["extras"][constant("EXTRA_OPTIONS")]
        return pointer_to("options", extras)[offset]

    def lane(self, index: int) -> str:
        options = self.options(index)
        return str(int(options["lane"]) or NOTHING) if options is not None else NOTHING

    def callback(self, index: int) -> str:
        options = self.options(index)
        number = int(self.slot(index)["callback_and_sequence"]) >> constant("SEQUENCE_BITS")
        numbered = self.core["callbacks"]["by_number"][number]
        return function_name(numbered if options is None else options["callback"])

    def live_indices(self) -> Iterator[int]:
        """Reads a chunk at a time, since most of a large table may be free."""
        table, count = self.core["table"], constant("CHUNK_SLOTS")
        live, ended = constant("SLOT_LIVE"), constant("SLOT_ENDED")
        for chunk in range(int(table["size"]) // count):
            slots = table["slots"][chunk]
            size = slots.dereference().type.sizeof
            memory = gdb.selected_inferior().read_memory(int(slots), count * size)
            for offset, (word,) in enumerate(struct.iter_unpack(f"Q{size - 8}x", bytes(memory))):
                if word & live and (not word & ended or word & constant("SLOT_RUNNING")):
                    yield chunk * count + offset


def cores() -> Iterator[gdb.Value]:
    directory = library_symbol("registry").value()["cores"]
    listings = [directory["first"][i] for i in range(constant("DIRECTORY_INLINE"))]
    listings += [directory["rest"][i] for i in range(int(directory["rest_count"]))]
    return (pointer_to("core", each["item"]) for each in listings if each["id"])


# ---- tickpool timers ----


def timer_state(word: int) -> str:
    bits = {"running": "SLOT_RUNNING", "pending": "SLOT_PENDING", "ended": "SLOT_ENDED"}
    return "+".join(name for name, bit in bits.items() if word & constant(bit)) or "idle"


def time_left(deadline: int, now: int | None) -> str:
    if deadline == NEVER:
        return "never"
    return f"@{deadline}" if now is None else duration(deadline - now)


def timer_rows(service: Service) -> Iterator[Row]:
    nows = {wall: service.now(wall) for wall in (False, True)}
    for index in service.live_indices():
        slot, options = service.slot(index), service.options(index)
        word, callback = int(slot["word"]), service.callback(index)
        left = time_left(int(slot["deadline"]), nows[service.is_on_wall_clock(word)])
        period = int(options["period"]) if options is not None and options["repeats"] else 0
        yield (
            hex(word >> 32 << 32 | index),
            timer_state(word),
            left if word & constant("SLOT_PENDING") else NOTHING,
            duration(period) if period else NOTHING,
            service.lane(index),
            hex(int(slot["arg"])),
            NOTHING if callback == "family_no_callback" else callback,
        )


# ---- tickpool workers ----


def library_frames(thread: gdb.InferiorThread) -> dict[str, gdb.Frame]:
    """The innermost frame of each of the library's functions, innermost first."""
    thread.switch()
    frames: dict[str, gdb.Frame] = {}
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        function = frame.function()
        if function is not None and is_librarys(function):
            frames.setdefault(function.name, frame)
        frame = frame.older()
    return frames


def firing_cells(firing: gdb.Value, dumped_at: int | None) -> Row:
    """A callback's start is known from its lateness, which the statistics measure anyway."""
    service, timer = Service(firing["frame"]["core"], dumped_at), int(firing["frame"]["id"])
    index = timer % 2**32
    slot = service.slot(index)
    now = service.now(service.is_on_wall_clock(int(slot["word"])))
    late = int(firing["lateness"]["late_us"]) * MICROSECOND
    started = int(firing["event"]["deadline"]) + late
    is_timed = now is not None and not service.core["driver"]["is_manual"]
    running_for = duration(max((now or 0) - started, 0)) if is_timed else "?"
    lane, arg = service.lane(index), hex(int(slot["arg"]))
    return ("callback", running_for, hex(timer), lane, arg, service.callback(index))


def release_cells(release: gdb.Value) -> Row:
    timer, arg = hex(int(release["frame"]["id"])), hex(int(release["arg"]))
    return ("release", "?", timer, NOTHING, arg, function_name(release["function"]))


def work_cells(frames: dict[str, gdb.Frame], dumped_at: int | None) -> Row | None:
    for name, frame in frames.items():
        if name == "release_call":
            return release_cells(frame.read_var("release"))
        if name == "fire_turn" and frame.read_var("firing")["frame"]["id"]:
            return firing_cells(frame.read_var("firing"), dumped_at)
    return None


def worker_rows(dumped_at: int | None) -> Iterator[Row]:
    for thread in sorted(gdb.selected_inferior().threads(), key=lambda each: each.num):
        frames = library_frames(thread)
        work = work_cells(frames, dumped_at)
        role = next((ROLES[name] for name in frames if name in ROLES), "host")
        if work is not None or role != "host":
            yield (str(thread.num), role, *(work or ("idle", *[NOTHING] * 5)))


# ---- The commands ----


def write_table(heading: str, rows: Iterable[Row]) -> None:
    """The last column is a symbol, which may be long and have spaces."""
    table = [heading.split(), *rows]
    widths = [max(map(len, column)) for column in zip(*table)]
    for row in table:
        gdb.write("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]) + "\n")


def show_timers(dumped_at: int | None) -> None:
    """List each live timer of each service.

    Usage: tickpool timers [TIME]
    TIME is when the core file was dumped, in seconds since 1970. Default: the file's own time."""
    services = [Service(core, dumped_at) for core in cores()]
    if not services:
        gdb.write("No service.\n")
    for service in services:
        stopped = int(service.core["state"]) & constant("CORE_STOPPED")
        gdb.write(f"Service {int(service.core['service']):#x}{', stopped' if stopped else ''}\n")
        write_table("TIMER STATE LEFT PERIOD LANE ARG CALLBACK", timer_rows(service))


def show_workers(dumped_at: int | None) -> None:
    """Say what each of the services' threads runs, and for how long.

    Usage: tickpool workers [TIME]
    TIME is when the core file was dumped, in seconds since 1970. Default: the file's own time."""
    library_symbol("registry")
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        write_table("THREAD ROLE DOING FOR TIMER LANE ARG FUNCTION", worker_rows(dumped_at))
    finally:
        thread.switch()
        frame.select()


class Subcommand(gdb.Command):
    def __init__(self, name: str, show: Callable[[int | None], None]) -> None:
        self.__doc__ = re.sub(r"(?m)^ +", "", show.__doc__ or "")
        self.show = show
        super().__init__(f"tickpool {name}", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not gdb.selected_inferior().threads():
            raise gdb.GdbError("There is no process or core file.")
        library_symbol.cache_clear()
        self.show(moment_of_dump(argument))


class Prefix(gdb.Command):
    """Show tickpool's timers and threads."""


Prefix("tickpool", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE, True)
Subcommand("timers", show_timers)
Subcommand("workers", show_workers)
