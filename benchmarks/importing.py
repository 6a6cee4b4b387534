"""Times `kernelyard import` on the public catalog and on ten times as much, and `--help`."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PUBLIC_EXPORT, Goals, Measured, generate, machine, run_kernelyard

SCALE = 10


def import_afresh(export: Path) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        return run_kernelyard("import", export, "--db", Path(folder, "catalog.db"), "--json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, nargs="?", default=PUBLIC_EXPORT)
    export = parser.parse_args().export.absolute()
    print(machine())
    goals = Goals()
    helps = [run_kernelyard("--help").seconds for _ in range(10)]
    goals.at_most("--help, median of 10", statistics.median(helps), 0.3, "s")

    imports = [import_afresh(export) for _ in range(5)]
    runs = json.loads(imports[0].output)["added"]["runs"]
    seconds = statistics.median(one.seconds for one in imports)
    goals.at_most(f"import of {runs:,} runs, median of 5", seconds, 4.8, "s")
    goals.at_most("  peak memory, largest of 5", max(one.megabytes for one in imports), 300, "MB")

    with tempfile.TemporaryDirectory() as folder:
        generate(export, Path(folder, "large.jsonl.zst"), "--copies", SCALE)
        large = import_afresh(Path(folder, "large.jsonl.zst"))
    if json.loads(large.output)["added"]["runs"] != SCALE * runs:
        sys.exit("the larger import did not add every run")
    name = f"import of {SCALE * runs:,} runs ({large.seconds:.1f} s), over the above"
    goals.at_most(name, large.seconds / seconds, SCALE * 1.1, "×")
    goals.at_most("  peak memory", large.megabytes, 300, "MB")
    goals.finish()


if __name__ == "__main__":
    main()
