"""Is `gate` right and quick, and does `bench` agree with a bare loop? Needs an idle machine.

python -m benchmarks.judging [--trials 40] [--only gate|loop|suite]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.measuring import KERNELYARD, Goals, machine, run_kernelyard
from kernelyard.bench.devices import find_device
from kernelyard.bench.formats.origins import OnDisk
from kernelyard.bench.formats.problem import read_problem
from kernelyard.bench.formats.solution import read_solution
from kernelyard.bench.judge.job import Listener
from kernelyard.bench.measuring import measure
from kernelyard.bench.settings import Settings

# The expression, a first size, and the power of the size that its time grows with.
KERNELS = {"compute-bound": ("a @ b", 352, 3), "memory-bound": ("(a + b) * 2", 1152, 2)}
# Waiting for a share of its own time is a slowdown of exactly that share, in any state of the host.
STRETCHED = """from time import perf_counter as now

def run(a, b):
    started = now()
    result = {expression}
    until = started + {factor} * (now() - started)
    while now() < until:
        pass
    return result
"""
BARE_LOOP = """import json, os, sys, time, torch
from kernelyard.bench.judge.flushing import CacheFlusher

a, b = torch.empty({size}, {size}), torch.empty({size}, {size})
flusher = CacheFlusher(tuple(sorted(os.sched_getaffinity(0))))
for _ in sys.stdin:
    times = []
    for _ in range(12):
        result = None
        a.normal_(), b.normal_()
        flusher.flush()
        started = time.perf_counter_ns()
        result = {expression}
        times.append(time.perf_counter_ns() - started)
    time.sleep(0.05)  # Until its threads have stopped spinning.
    print(json.dumps(times[2:]), flush=True)
"""
SAMPLING_SECONDS = 14


def write_problem(folder: Path, expression: str, sizes: list[int]) -> Path:
    square = {"shape": ["n", "n"], "dtype": "float32"}
    source = f"def run(a, b):\n    return {expression}\n"
    definition = {"name": folder.name, "axes": {"n": {"type": "var"}}, "reference": source}
    definition |= {"inputs": {"a": square, "b": square}, "outputs": {"c": square}}
    folder.mkdir(exist_ok=True)
    (folder / "definition.json").write_text(json.dumps(definition))
    lines = (json.dumps({"uuid": str(size), "axes": {"n": size}}) for size in sizes)
    (folder / "workload.jsonl").write_text("\n".join(lines))
    (folder / "solution.py").write_text(source)
    for name, factor in (("same", 1.0), ("slower", 1.1)):
        (folder / f"{name}.py").write_text(STRETCHED.format(expression=expression, factor=factor))
    return folder


def bench(folder: Path) -> list[float]:
    done = run_kernelyard("bench", folder, "--device", "cpu", "--no-record", "--json")
    traces = map(json.loads, done.output.splitlines())
    return [one["evaluation"]["performance"]["latency_ms"] for one in traces]


def sized_for_a_millisecond(folder: Path, expression: str, size: int, power: int) -> int:
    [milliseconds] = bench(write_problem(folder, expression, [size]))
    size = 32 * round(size / milliseconds ** (1 / power) / 32)
    [milliseconds] = bench(write_problem(folder, expression, [size]))
    print(f"{folder.name}: {expression} on {size} × {size} takes {milliseconds:.2f} ms", flush=True)
    return size


def gate_trials(folder: Path, trials: int, goals: Goals) -> None:
    verdicts = {"same": Counter[str](), "slower": Counter[str]()}
    seconds = []
    for _ in range(trials):
        for name, tally in verdicts.items():
            sides = ("--base", folder / "same.py", "--candidate", folder / f"{name}.py")
            options = ("--device", "cpu", "--max-seconds", SAMPLING_SECONDS, "--advisory", "--json")
            done = run_kernelyard("gate", folder, *sides, *options)
            tally[json.loads(done.output)["verdict"]] += 1
            seconds.append(done.seconds)
    same, slower = verdicts.values()
    print(f"  against itself {dict(same)}; 10% slower {dict(slower)}")
    print(f"  a verdict takes {median(seconds):.1f} s at the median")
    goals.at_most(
        "  called different from itself", same["faster"] + same["slower"], trials / 40, ""
    )
    goals.at_most("  not called the same as itself", trials - same["same"], trials * 8 / 40, "")
    goals.at_most("  10% slowdown not found", trials - slower["slower"], trials * 4 / 40, "")
    goals.at_most("  longest verdict", max(seconds), 20, "s")


def against_a_bare_loop(folder: Path, expression: str, size: int, goals: Goals) -> None:
    """The loop runs between bench's workers, so that both meet the same spells of the host."""
    steady_heap = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
    bare: list[int] = []
    with subprocess.Popen(
        [sys.executable, "-c", BARE_LOOP.format(expression=expression, size=size)],
        env=os.environ | steady_heap,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as loop:

        def take_turn(task: str, done: int, total: int | None) -> None:
            if task in ("Starting sandboxes", "Timing") and loop.stdin and loop.stdout:
                print(file=loop.stdin, flush=True)
                bare.extend(json.loads(loop.stdout.readline()))

        problem = read_problem(folder, print)
        problem.config["iterations"] = 600
        solution = read_solution(OnDisk(folder / "solution.py"), problem.definition, print)
        settings = Settings(device="cpu", processes=60)
        measured = measure(problem, solution, settings, Listener(take_turn))
    [result] = measured.results
    ours = measured.latency(result) or sys.exit("bench failed")
    overhead = (measured.circumstances.overhead_ns or 0) / 1e3
    print(
        f"  bench {ours.value / 1e3:.0f} µs on the {result.clock}'s clock (overhead {overhead:.0f} "
        f"µs), bare loop {median(bare) / 1e3:.0f} µs"
    )
    goals.at_most("  distance from a bare loop", abs(ours.value / median(bare) - 1) * 100, 5, "%")


def small_suite(folder: Path, goals: Goals) -> None:
    write_problem(folder, "(a @ b).relu()", [16 * step for step in range(1, 17)])
    command = [*KERNELYARD, "bench", folder, "--device", "cpu", "--db", folder / "catalog.db"]
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    goals.at_most("16 small workloads, recorded (longest of 3)", max(seconds), 20, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--only", choices=["gate", "loop", "suite"])
    options, goals = parser.parse_args(), Goals()
    print(f"{machine()}; {find_device('cpu', None).name}")
    with tempfile.TemporaryDirectory() as scratch:
        if options.only in (None, "suite"):
            small_suite(Path(scratch, "suite"), goals)
        for name, (expression, first, power) in KERNELS.items() if options.only != "suite" else ():
            folder = Path(scratch, name)
            size = sized_for_a_millisecond(folder, expression, first, power)
            if options.only != "gate":
                against_a_bare_loop(folder, expression, size, goals)
            if options.only != "loop":
                gate_trials(folder, options.trials, goals)
    goals.finish()


if __name__ == "__main__":
    main()
