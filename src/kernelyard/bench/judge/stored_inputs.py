"""Copies each stored input into the reference's sandbox, which can see no other file."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from kernelyard.bench.formats.definition import shape_of
from kernelyard.bench.formats.problem import Problem
from kernelyard.bench.formats.stored_tensors import StoredTensor, find_file, find_tensor
from kernelyard.bench.formats.workloads import Workload
from kernelyard.errors import locate


class StoredInput(NamedTuple):
    tensor: StoredTensor
    digest: str
    staged_as: str


class Staging:
    def __init__(self, problem: Problem, scratch: Path) -> None:
        self._problem, self._scratch = problem, scratch
        self._done: dict[StoredTensor, StoredInput] = {}

    def stage(self, workload: Workload) -> dict[str, StoredInput]:
        staged = {}
        for name, source in workload.inputs.items():
            if source["type"] == "safetensors":
                declared = self._problem.definition.inputs[name]
                shape = shape_of(declared, workload.sizes) or []
                with locate(f"inputs.{name}"):
                    file = find_file(source["path"], self._problem.roots)
                    tensor = find_tensor(file, source["tensor_key"], declared["dtype"], shape)
                staged[name] = self._done.get(tensor) or self._copy(tensor)
        return staged

    def _copy(self, tensor: StoredTensor) -> StoredInput:
        name, hasher = f"problem/input-{len(self._done)}", hashlib.sha256()
        with (self._scratch / name).open("wb") as file:
            for chunk in tensor.chunks():
                file.write(chunk)
                hasher.update(chunk)
        self._done[tensor] = StoredInput(tensor, f"sha256:{hasher.hexdigest()}", name)
        return self._done[tensor]
