"""The command line of ./dev bench."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from bench.driver import plots, repeats, report, runner, setting
from bench.driver.catalog import FULL, QUICK, SUBJECTS, WORKLOADS, Run, plan
from bench.driver.publish import PAGE, publish
from bench.driver.results import Results

OUTPUT = Path("bench/results")
SUBJECT_NAMES = tuple(subject.name for subject in SUBJECTS)
CLEAR_LINE = "\r\033[K"


def _callers_path(text: str) -> Path:
    return Path(os.environ.get("DEV_CALLER_DIR", "."), text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=f"Measures tickpool beside its peers: see {PAGE}.",
        epilog=f"Workloads: {' '.join(WORKLOADS)}. Subjects: {' '.join(SUBJECT_NAMES)}.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME",
        help="workloads to run, and subjects to run beside tickpool (default: all)")
    add("--quick", action="store_true", help="fewer timers, shorter phases and one repetition")
    add("--repetitions", type=int, metavar="N", help=f"default: {FULL.repetitions}")
    add("--json", type=_callers_path, metavar="FILE", default=OUTPUT / "figures.json",
        help="where to write the figures (default: %(default)s)")
    add("--load", type=_callers_path, metavar="FILE", help="report these figures; measure nothing")
    add("--publish", action="store_true", help=f"write a full run's figures and plots into {PAGE}")
    add("--build-only", action="store_true", help="install and build; measure nothing")
    options = parser.parse_intermixed_args()
    for name in options.names:
        if name not in WORKLOADS + SUBJECT_NAMES:
            parser.error(f"no workload or subject {name!r}. {parser.epilog}")
    if options.repetitions is not None and options.repetitions < 1:
        parser.error("--repetitions must be at least 1")
    if options.json.is_dir() or not os.access(options.json.parent, os.W_OK):
        parser.error(f"cannot write {options.json}")
    return options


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
        scale.timers, scale.phase_ms, options.repetitions or scale.repetitions, options.names, {})
    if options.publish and not report.is_full(results):
        raise ValueError("--publish takes a full run: no --quick, no names, "
                         f"and at least {FULL.repetitions} repetitions")
    if not options.load:
        runs = plan(results.names, results.repetitions)
        results.setting = setting.build(sorted({run.program for run in runs}))
        if options.build_only:
            return 0
        _measure(runs, results)
        results.save(options.json)
    print("Wrote:", *([] if options.load else [options.json]), *plots.write(results, OUTPUT), "\n",
          file=sys.stderr)
    print(report.render(results), end="")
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
