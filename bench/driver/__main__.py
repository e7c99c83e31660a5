"""The command line of ./dev bench."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from bench.driver import plots, repeats, report, runner, setting
from bench.driver.catalog import (EARLIER, EARLIER_COMMIT, FULL, QUICK, STEP_NAMES, SUBJECTS,
                                  WORKLOADS, Run, plan)
from bench.driver.publish import PAGE, publish
from bench.driver.results import Results

OUTPUT = Path("bench/results")
SUBJECT_NAMES = tuple(subject.name for subject in SUBJECTS)
PHASES_MS = range(10, 1001)  # The longest step takes 50 phases, and has a time limit.
CLEAR_LINE = "\r\033[K"


def _callers_path(text: str) -> Path:
    return Path(os.environ.get("DEV_CALLER_DIR", "."), text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=f"Measures tickpool beside its peers: see {PAGE}.",
        epilog=f"Workloads: {' '.join(WORKLOADS)}. Single steps: {' '.join(STEP_NAMES)}. "
               f"Subjects: {' '.join(SUBJECT_NAMES)}.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME",
        help="workloads or steps to run, and subjects to run beside tickpool (default: all)")
    add("--quick", action="store_true", help="fewer timers, shorter phases and one repetition")
    add("--repetitions", type=int, metavar="N", help=f"default: {FULL.repetitions}")
    add("--phase", type=int, metavar="MS", help=f"a timed phase (default: {FULL.phase_ms})")
    add("--earlier", metavar="COMMIT",
        help=f"what the subjects {EARLIER}* are built from (default: {EARLIER_COMMIT})")
    add("--json", type=_callers_path, metavar="FILE", default=OUTPUT / "figures.json",
        help="where to write the figures (default: %(default)s)")
    add("--load", type=_callers_path, metavar="FILE", help="report these figures; measure nothing")
    add("--publish", action="store_true", help=f"write a full run into {PAGE} and README.md")
    add("--build-only", action="store_true", help="install and build; measure nothing")
    options = parser.parse_intermixed_args()
    for name in options.names:
        if name not in WORKLOADS + STEP_NAMES + SUBJECT_NAMES:
            parser.error(f"no workload or subject {name!r}. {parser.epilog}")
    if options.repetitions is not None and options.repetitions < 1:
        parser.error("--repetitions must be at least 1")
    if options.phase is not None and options.phase not in PHASES_MS:
        parser.error(f"--phase must be from {PHASES_MS[0]} to {PHASES_MS[-1]}")
    if options.json.is_dir() or not os.access(options.json.parent, os.W_OK):
        parser.error(f"cannot write {options.json}")
    return options


def _earlier(options: argparse.Namespace) -> str:
    """The commit to compare with. A clone that lacks it can do without, unless it was asked for."""
    name = options.earlier or EARLIER_COMMIT
    if commit := setting.find_commit(name):
        return commit[:len(EARLIER_COMMIT)]
    if options.earlier or options.publish or any(n.startswith(EARLIER) for n in options.names):
        raise ValueError(f"this clone has no commit {name}")
    print(f"This clone has no commit {name}, so nothing is compared with it.", file=sys.stderr)
    return ""


def _measure(runs: list[Run], results: Results) -> None:
    # Inherited, so that Go and Java are spared the default slack as the C programs are.
    Path("/proc/self/timerslack_ns").write_text("1")
    began = time.monotonic()
    start, end = (CLEAR_LINE, "") if sys.stderr.isatty() else ("", "\n")
    for index, planned in enumerate(runs, 1):
        run = repeats.trim(planned, results)
        if not run.steps:
            continue
        print(f"{start}[{index}/{len(runs)}, {time.monotonic() - began:.1f} s] "
              f"{run.steps[0].process}: {run.subject.name}", end=end, file=sys.stderr, flush=True)
        runner.perform(run, results)
    print(f"{start}Measuring took {time.monotonic() - began:.0f} s.\n", file=sys.stderr)


def main() -> int:
    OUTPUT.mkdir(exist_ok=True)
    options = _parse()
    scale = QUICK if options.quick else FULL
    results = Results.load(options.load) if options.load else Results(
        scale.timers, options.phase or scale.phase_ms, options.repetitions or scale.repetitions,
        options.names, {}, earlier=_earlier(options))
    if options.publish and not report.is_full(results):
        raise ValueError("--publish takes a full run: no names, --quick, --phase or --earlier, "
                         f"and at least {FULL.repetitions} repetitions")
    if not options.load:
        runs = plan(results.names, results.repetitions, bool(results.earlier))
        results.setting = setting.build(sorted({run.program for run in runs}), results.earlier)
        if options.build_only:
            return 0
        _measure(runs, results)
        results.save(options.json)
    print("Wrote:", *([] if options.load else [options.json]), *plots.write(results, OUTPUT), "\n",
          file=sys.stderr)
    print(report.render(results, with_ratios=True), end="")
    if results.problems:
        raise ValueError("some checks failed" + (", so nothing was published" * options.publish))
    if options.publish:
        publish(results)
    return 0


try:
    sys.exit(main())
except (OSError, ValueError, subprocess.CalledProcessError) as error:
    sys.exit(f"dev: {error}")
except KeyboardInterrupt:
    sys.exit("\ndev: interrupted")
