"""What the benchmark scripts share."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

KERNELYARD = [sys.executable, "-m", "kernelyard"]
PUBLIC_EXPORT = (
    Path(__file__).parents[2]
    / "shared/data/kernelindex/export/catalog-2026-08-16-94af2ae7.jsonl.zst"
)


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run_kernelyard(*arguments: object) -> Measured:
    """Wall time from the start of the process, and its peak resident memory."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*KERNELYARD, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )
    with process:
        output = process.stdout.read() if process.stdout else ""
        megabytes = wait_for_peak_memory(process)
    if process.returncode:
        sys.exit(f"kernelyard {arguments[0]} failed")
    return Measured(time.perf_counter() - start, megabytes, output)


def wait_for_peak_memory(process: subprocess.Popen[str]) -> float:
    """In MB. A child starts with its parent's peak, so keep this process small until then."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def generate(source: Path, target: Path, *options: object) -> None:
    """In a process of its own, to keep this one small."""
    command = [sys.executable, "-m", "benchmarks.generate", source, target, *map(str, options)]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[1])


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    processor = next(names, platform.machine())
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


class Goals:
    """Prints each figure beside its goal, and ends with status 1 if any was missed."""

    def __init__(self) -> None:
        self.missed = 0

    def at_most(self, name: str, value: float, goal: float, unit: str) -> None:
        self.missed += value > goal
        verdict = "MISSED" if value > goal else "met"
        print(f"{name:<52}{value:>9.2f} {unit:<3} goal {goal:>7.2f}  {verdict}", flush=True)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)
