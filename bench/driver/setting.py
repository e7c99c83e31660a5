"""Builds the programs, and notes the machine and the versions that the figures belong to."""

import os
import platform
import subprocess
import time
from pathlib import Path

from bench.driver.catalog import EARLIER


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    virtual = any(line.startswith("flags") and "hypervisor" in line for line in lines)
    return (models[0] if models else platform.machine()) + (", virtual" if virtual else "")


def find_commit(name: str) -> str:
    """The commit's full id, or nothing if this clone lacks it."""
    command = ["git", "rev-parse", "--quiet", "--verify", "--end-of-options", name + "^{commit}"]
    return subprocess.run(command, text=True, capture_output=True).stdout.strip()


def build(programs: list[str], earlier: str) -> dict[str, str]:
    if any(program.startswith(EARLIER) for program in programs):
        subprocess.run(["bash", "bench/earlier.sh", find_commit(earlier)], check=True)
    built = subprocess.run(["bash", "bench/build.sh", *programs], check=True, text=True,
                           stdout=subprocess.PIPE)
    versions = dict(line.split("\t") for line in built.stdout.splitlines())
    return {
        "Date": time.strftime("%Y-%m-%d"),
        "Processor": _processor(),
        "CPUs": str(len(os.sched_getaffinity(0))),
        "System": f"Linux {platform.release().partition('-')[0]}, {' '.join(platform.libc_ver())}",
        **versions,
    }
