"""Untimed calls on inputs that make each part of a problem matter."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from kernelyard.bench.formats.input_rules import UNCONSTRAINED, rule_by_name
from kernelyard.bench.judge.case import Case
from kernelyard.bench.judge.draws import Draw, Edit
from kernelyard.bench.judge.reference import ProblemFault
from kernelyard.bench.verdicts.deviation import root_mean_square
from kernelyard.bench.verdicts.strict import StrictRule, relative_change

# Powers of two, which change no value's digits. The first that moves the answer enough is used.
_TENSOR_GAINS = (8.0, 2.0**8, 2.0**13, 2.0**18)
_SCALAR_GAINS = (0.5, 2.0**-4, 2.0**5, 2.0**10, 2.0**15, 2.0**20, 2.0**25)
_SHRINK = 2.0**-10  # A variance then meets the usual epsilons.
_SHRINK_FLOAT16 = 2.0**-6  # Its squares would underflow.
_ENOUGH_CHANGE = 0.25
_LEAST_SHARE_OF_USUAL_SCALE = 2e-5
"""With the probes' budget, this allows float32's rounding of values of the usual size."""


class Probe(NamedTuple):
    description: str
    draw: Draw
    rule: StrictRule


class _Plan(NamedTuple):
    names: Sequence[str]
    kind: str
    amounts: Sequence[float]


def probes(case: Case) -> Iterator[Probe]:
    """In an order that no solution can know, since a slow problem has time for only some."""
    free = [name for name in case.characters if _may_change(case, name)]
    bland = [name for name in free if case.characters[name].is_constant]
    seed = case.new_seed()
    if bland and _answered(case, [Edit(name, "vary", 0.5) for name in bland], seed) is None:
        case.notes.append(f"the reference fails unless {', '.join(bland)} stay constant")
        bland = []
    varied = [Edit(name, "vary", 0.5) for name in bland]
    base = case.draw(varied, seed=seed)
    usual = base.expected
    least_scales = [_LEAST_SHARE_OF_USUAL_SCALE * root_mean_square(one) for one in usual]

    def probe(description: str, draw: Draw) -> Probe:
        rule = StrictRule(list(case.output_dtypes), case.precision, None, least_scales)
        return Probe(description, draw, rule)

    if bland:
        yield probe(f"{', '.join(bland)} not constant", base)
    plans = list(_plans(case, free))
    random.Random(seed).shuffle(plans)
    for names, kind, amounts in plans:
        for amount in amounts:
            edits = [*varied, *(Edit(name, kind, amount) for name in names)]
            draw = _answered(case, edits, seed)
            if draw and (
                len(amounts) == 1 or relative_change(draw.expected, usual) >= _ENOUGH_CHANGE
            ):
                how = "of mixed signs" if kind == "sign" else f"× {_spelled(amount)}"
                yield probe(f"{', '.join(names)} {how}", draw)
                break


def _answered(case: Case, edits: Sequence[Edit], seed: int) -> Draw | None:
    """None outside the problem's domain."""
    with suppress(ProblemFault):
        draw = case.draw(edits, seed=seed)
        return draw if draw.expected else None
    return None


def _plans(case: Case, free: Sequence[str]) -> Iterator[_Plan]:
    by_shape: dict[tuple[int, ...], list[str]] = {}
    for name in free:
        character = case.characters[name]
        by_shape.setdefault(character.shape, []).append(name)
        yield _Plan([name], "scale", _TENSOR_GAINS)
        # KernelBench draws from 0 to 1, on which the identity passes for a ReLU.
        if case.definition.is_model and character.is_non_negative:
            yield _Plan([name], "sign", [1])
    for names in by_shape.values():  # Together, since such tensors are often added.
        is_half = any(case.characters[name].dtype == "float16" for name in names)
        yield _Plan(names, "scale", [_SHRINK_FLOAT16 if is_half else _SHRINK])
    for name in case.float_scalars:
        if name not in case.unprobed:
            yield _Plan([name], "scale", _SCALAR_GAINS)


def _may_change(case: Case, name: str) -> bool:
    character = case.characters[name]
    if name in case.unprobed or "mask" in name.lower():
        return False
    rule = case.recipes[case.names.index(name)]["rule"]
    if rule in ("custom", "stored"):
        if character.is_structured and not character.is_constant:
            return False
        description = case.definition.inputs[name].get("description", "")
        rule = rule_by_name(name, description, character.shape)
        return "prob" not in name and (case.definition.is_model or rule in UNCONSTRAINED)
    return rule in UNCONSTRAINED


def _spelled(gain: float) -> str:
    return f"{gain:,.0f}" if gain >= 1 else f"1/{1 / gain:,.0f}"
