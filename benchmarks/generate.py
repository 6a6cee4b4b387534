"""Makes a larger export of a real one. Its figures are made up: never publish it.

Each copy repeats every operation, workload, implementation and run under new digests. Each
further round adds new implementations and runs to a copy's workloads: odd rounds on made-up
devices, so in new groups, and even rounds in the groups that exist.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import zstandard

from kernelyard.catalog.identity import id_of
from kernelyard.manifest.canonical import digest_json
from kernelyard.policy.comparison import comparison_key
from kernelyard.policy.primary import primary_of

Row = dict[str, Any]
Line = tuple[str, Row]


def digest_of(manifest: Row) -> str:
    return digest_json({key: manifest[key] for key in ("apiVersion", "kind", "spec")})


class Copy:
    def __init__(self, real: dict[str, list[Row]], number: int) -> None:
        self.real, self.number = real, number
        self.digests: dict[str, str] = {}
        self.workloads: dict[str, Row] = {}
        self.keys: dict[str, str] = {}
        self.random = random.Random(number)

    def renamed(self, row: Row, round_: int = 0) -> Row:
        row = orjson.loads(orjson.dumps(row))
        for column, value in row.items():
            if value and (column == "id" or column.endswith("Id")) and column != "sourceId":
                per_round = column in ("id", "implementationId", "runId", "previousRunId")
                row[column] = id_of(value, str(self.number), str(round_ if per_round else 0))
        for column in ("slug", "alias"):
            if column in row and (self.number or round_):
                row[column] += f"-c{self.number}" + (f"r{round_}" if round_ else "")
        return row

    def rehash(self, row: Row, column: str) -> Row:
        self.digests[row[column]] = row[column] = digest_of(row["manifest"])
        return row

    def definitions(self) -> Iterator[Line]:
        yield from (("projects", self.renamed(row)) for row in self.real["projects"])
        for row in map(self.renamed, self.real["operations"]):
            row["manifest"]["spec"]["semantics"]["expression"] = f"copy {self.number}"
            row["name"] += f"_c{self.number}" if self.number else ""
            yield "operations", self.rehash(row, "semanticDigest")
        yield from (("operation_aliases", self.renamed(r)) for r in self.real["operation_aliases"])
        for row in map(self.renamed, self.real["workloads"]):
            spec = self.workloads[row["workloadDigest"]] = row["manifest"]["spec"]
            spec["operationSpecDigest"] = self.digests[spec["operationSpecDigest"]]
            yield "workloads", self.rehash(row, "workloadDigest")

    def implementation(self, real: Row, round_: int) -> Row:
        row = self.renamed(real, round_)
        spec = row["manifest"]["spec"]
        spec["operation"]["specDigest"] = self.digests[spec["operation"]["specDigest"]]
        if round_:
            spec["callable"]["path"] = f"round-{round_}"
        return self.rehash(row, "implementationDigest")

    def run(self, real: Row, round_: int, other_device: bool) -> Row:
        row = self.renamed(real, round_)
        spec, environment = row["manifest"]["run"]["spec"], row["manifest"]["environment"]
        workload = self.workloads[spec["workloadDigest"]]
        for field in ("workloadDigest", "implementationDigest"):
            spec[field] = self.digests[spec[field]]
        if other_device:
            environment["spec"]["hardware"]["product"] = (
                f"Made-up {row['hardwareModel'].split()[-1]}R{round_}"
            )
            row["environmentKey"] = spec["environmentDigest"] = digest_of(environment)
        factor = self.random.uniform(0.8, 2) if round_ else 1
        if "timing" in spec:
            latency = spec["timing"]["latencyNs"]
            latency.update({name: round(value * factor) for name, value in latency.items()})
        for measurement in spec.get("measurements", []):
            measurement["value"] *= factor
        row["runDigest"] = digest_of(row["manifest"]["run"])
        row["comparisonKey"] = self.keys[real["comparisonKey"]] = comparison_key(
            spec,
            primary_of(spec),
            operation_digest=workload["operationSpecDigest"],
            correctness=row["correctnessKey"],
        )
        return row

    def results(self, round_: int) -> Iterator[Line]:
        real = self.real
        yield from (
            ("implementations", self.implementation(r, round_)) for r in real["implementations"]
        )
        yield from (
            ("benchmark_runs", self.run(r, round_, round_ % 2 == 1)) for r in real["benchmark_runs"]
        )
        if round_:
            return
        yield from (("measurements", self.renamed(row)) for row in real["measurements"])
        for row in map(self.renamed, real["record_events"]):
            yield "record_events", {**row, "comparisonKey": self.keys[row["comparisonKey"]]}
        for row in map(self.renamed, real["artifacts"]):
            digest = (
                digest_json([row["contentDigest"], self.number])
                if self.number
                else row["contentDigest"]
            )
            yield "artifacts", {**row, "contentDigest": digest}

    def crowd(self, first_round: int, size: int) -> Iterator[Line]:
        """Grows the largest group to `size` runs, each of its own implementation."""
        groups = defaultdict(list)
        for run in self.real["benchmark_runs"]:
            groups[run["comparisonKey"]].append(run)
        members = max(groups.values(), key=len)
        by_id = {row["id"]: row for row in self.real["implementations"]}
        present = len(members) * ((first_round + 1) // 2)
        for index in range(size - present):
            run, round_ = members[index % len(members)], first_round + index // len(members)
            yield "implementations", self.implementation(by_id[run["implementationId"]], round_)
            yield "benchmark_runs", self.run(run, round_, other_device=False)


def scaled(real: dict[str, list[Row]], copies: int, rounds: int, crowd: int) -> Iterator[Line]:
    yield from (("sources", row) for row in real["sources"])
    for number in range(copies):
        copy = Copy(real, number)
        yield from copy.definitions()
        for round_ in range(rounds):
            yield from copy.results(round_)
        if number == 0:
            yield from copy.crowd(rounds, crowd)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--crowd", type=int, default=0, help="runs in the largest group")
    options = parser.parse_args()
    real = defaultdict(list)
    with zstandard.open(options.source, "rt", encoding="utf-8") as file:
        for line in map(orjson.loads, file):
            real[line["table"]].append(line["row"])
    with zstandard.open(options.target, "wb") as file:
        for table, row in scaled(real, options.copies, options.rounds, options.crowd):
            file.write(orjson.dumps({"table": table, "row": row}) + b"\n")


if __name__ == "__main__":
    main()
