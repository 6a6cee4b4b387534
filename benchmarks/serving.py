"""Times pages and API routes on the public catalog, and on a generated one of a million runs."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import addresses
from benchmarks.measuring import (
    KERNELYARD,
    PUBLIC_EXPORT,
    Goals,
    generate,
    machine,
    run_kernelyard,
    wait_for_peak_memory,
)

KERNELINDEX_MS = {
    "run page": 25,
    "operation page": 31,
    "search page": 88,
    "API run": 11,
    "API search": 68,
}
WARM_UP, TIMED = 20, 320


@dataclass
class Server:
    connection: HTTPConnection
    megabytes: float = 0

    def get(self, path: str) -> tuple[float, bytes]:
        """Milliseconds from sending the request to holding the last byte, and the body."""
        start = time.perf_counter()
        self.connection.request("GET", path)
        response = self.connection.getresponse()
        body = response.read()
        elapsed = 1000 * (time.perf_counter() - start)
        if response.status != 200:
            sys.exit(f"{path} gave {response.status}")
        return elapsed, body

    def time(self, paths: list[str]) -> list[float]:
        return [self.get(path)[0] for path in paths][WARM_UP:]

    def kilobytes(self, path: str) -> float:
        """A page with everything that it loads, uncompressed."""
        page = self.get(path)[1]
        loaded = re.findall(rb'(?:href|src)="(/(?:static|badges)/[^"]+)"', page)
        return (len(page) + sum(len(self.get(one.decode())[1]) for one in loaded)) / 1000


@contextmanager
def serving(catalog: Path) -> Iterator[Server]:
    command = [*KERNELYARD, "serve", "--port", "0", "--db", str(catalog)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        server = Server(HTTPConnection("127.0.0.1", port))
        try:
            yield server
        finally:
            server.connection.close()
            process.terminate()
            server.megabytes = wait_for_peak_memory(process)


def report(
    goals: Goals, times: dict[str, list[float]], limits: dict[str, float]
) -> dict[str, float]:
    medians = {kind: statistics.median(values) for kind, values in times.items()}
    for kind, values in times.items():
        name = (
            f"  {kind}, median of {len(values)} (95%: {statistics.quantiles(values, n=20)[-1]:.1f})"
        )
        goals.at_most(name, medians[kind], limits[kind], "ms")
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, nargs="?", default=PUBLIC_EXPORT)
    parser.add_argument(
        "--million",
        type=Path,
        metavar="CATALOG",
        help="also measure this one, first making it if it is absent",
    )
    options = parser.parse_args()
    export, goals = options.export.absolute(), Goals()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if options.million and not options.million.exists():
            scaled = Path(folder, "million.jsonl.zst")
            generate(export, scaled, "--copies", 16, "--rounds", 8, "--crowd", 50_000)
            made = run_kernelyard("import", scaled, "--db", options.million)
            print(f"Imported in {made.seconds:.0f} s and {made.megabytes:.0f} MB. {made.output}")
        public = Path(folder, "public.db")
        run_kernelyard("import", export, "--db", public)

        print("The public catalog")
        paths = addresses.sample(public, WARM_UP + TIMED)
        with serving(public) as server:
            fifths = {kind: ms / 5 for kind, ms in KERNELINDEX_MS.items()}
            medians = report(goals, {kind: server.time(one) for kind, one in paths.items()}, fifths)
            heaviest = max(map(server.kilobytes, paths["run page"]))
            crowded = addresses.in_largest_group(public, WARM_UP + TIMED)
            print("Its largest group alone")
            crowd_medians = report(
                goals, {kind: server.time(one) for kind, one in crowded.items()}, fifths
            )
        goals.at_most("Heaviest of those run pages, with all it loads", heaviest, 60, "KB")
        goals.at_most("The server's peak memory", server.megabytes, 200, "MB")

    if options.million:
        with serving(options.million) as server:
            for title, choose, base in (
                ("A million runs", addresses.sample, medians),
                ("Its group of 50,000 alone", addresses.in_largest_group, crowd_medians),
            ):
                print(title)
                paths = choose(options.million, WARM_UP + TIMED)
                doubled = {kind: 2 * ms for kind, ms in base.items()}
                report(goals, {kind: server.time(one) for kind, one in paths.items()}, doubled)
        goals.at_most("The server's peak memory", server.megabytes, 200, "MB")
    goals.finish()


if __name__ == "__main__":
    main()
