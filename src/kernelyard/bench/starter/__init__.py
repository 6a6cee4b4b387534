"""`init problem`: a small problem that works as it stands."""

import os
from importlib import resources
from pathlib import Path

from kernelyard.errors import InvalidInputError

FILES = ("definition.json", "workload.jsonl", "reference.py", "solution.py")


def write_problem(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InvalidInputError(f"{folder} is a file, not a folder")
    if taken := [name for name in FILES if os.path.lexists(folder / name)]:
        raise InvalidInputError(f"{folder / taken[0]} exists already; nothing was written")
    folder.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        # Sources are packaged as text, so that nothing takes them for modules of ours.
        packaged = resources.files(__name__) / name.replace(".py", ".py.txt")
        (folder / name).write_bytes(packaged.read_bytes())
