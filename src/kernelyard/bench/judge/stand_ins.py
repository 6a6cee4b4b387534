"""A Triton solution without a GPU: compiled for real chips, and interpreted for its values."""

from dataclasses import replace

from kernelyard.bench.backends.seam import TARGETS
from kernelyard.bench.judge.match import Entrant, Match
from kernelyard.bench.judge.reference import ProblemFault
from kernelyard.bench.judge.trial import Trial
from kernelyard.bench.outcomes import Fault

_OF_THE_INTERPRETER = ("not_run", "runtime_error", "compile_error", "timeout", "resource_exceeded")
"""It lacks features and is slow, so these faults say nothing against a kernel that compiles."""


def judge_without_gpu(match: Match, entrant: Entrant) -> None:
    builds = {}
    for target in TARGETS:
        builds[target] = [Trial(one.workload, one.fault) for one in entrant.trials]
        match.untimed(replace(entrant, trials=builds[target]), target, check=False)
    match.untimed(entrant, "interpreter", check=True)
    for index, trial in enumerate(entrant.trials):
        trial.fault = _conclusion(trial, {target: one[index] for target, one in builds.items()})


def _conclusion(trial: Trial, builds: dict[str, Trial]) -> Fault:
    fault = trial.fault
    if isinstance(fault, ProblemFault):
        return fault
    built = [target for target, one in builds.items() if one.fault is None and one.kernels]
    failures = {target: one.fault for target, one in builds.items() if one.fault}
    if len(failures) == len(builds):
        first = next(iter(failures.values()))
        if first.status == "compile_error" or (fault and fault.status in _OF_THE_INTERPRETER):
            return first
    if fault and fault.status not in _OF_THE_INTERPRETER:
        return Fault(fault.status, f"in Triton's interpreter: {fault.log}")
    compiled = f"compiled for {' and '.join(built)}" if built else "not compiled"
    if not built and not failures:
        compiled = "it launches no Triton kernel"
    details = "".join(f"\nNot for {target}: {one.log}" for target, one in failures.items())
    if fault is None:
        return Fault(
            "interpreted",
            f"interpreted: right in Triton's interpreter; {compiled}; not timed, since there is "
            f"no GPU{details}",
        )
    trial.sol, trial.kernels = None, builds[built[0]].kernels if built else []
    if not built:
        return fault
    return Fault(
        "compiled", f"{compiled}, with no verdict from the interpreter: {fault.log}{details}"
    )
