"""Which distribution a random input is drawn from. SOL-ExecBench picks it by the input's name."""

import re
from collections.abc import Sequence

from kernelyard.bench.dtypes import DTYPES, FP4
from kernelyard.bench.formats.definition import Definition

UNCONSTRAINED = frozenset({"normal", "fan_in_normal", "ones", "zeros"})
"""Rules whose values could be any numbers. The others stand for a domain, such as a mask's."""

_BY_NAME = (
    ("cosine", r"cos|cos_cached|rope_cos"),
    ("sine", r"sin|sin_cached|rope_sin"),
    ("positive", r"(.*_)?(rstd|std|var|variance)"),
    ("decay", r"A"),
    ("log_decay", r"A_log"),
    ("log_gate", r"g"),
    ("running_decay", r"A_cumsum"),
    ("softmax", r"(attn|attention|routing)_weights"),
)
_NORM = r"(norm|.*_norm|.*layernorm|.*norm\d+)_(weight|bias)"
_BINARY_MASK = r"(x|text|aspect_ratio|drop|attention)_mask"
_WEIGHT = r"weight|.*_(weights?|projs?|weight_matrix)\d*"


def rule_for(definition: Definition, name: str, shape: Sequence[int]) -> str:
    tensor = definition.inputs[name]
    dtype = DTYPES[tensor["dtype"]]
    if not dtype.is_float:
        return "coin" if dtype.name == "bool" else "integers"
    if not dtype.is_wide_float:
        return "packed_normal" if dtype.name == FP4 else "clipped_normal"
    if name == "probs" and definition.op_type == "sampling":
        return "softmax"
    return rule_by_name(name, tensor.get("description", ""), shape)


def rule_by_name(name: str, description: str, shape: Sequence[int]) -> str:
    description = description.lower()
    if norm := re.fullmatch(_NORM, name):
        return "ones" if norm[2] == "weight" else "zeros"
    described_causal = "causal" in description and "attention mask" in description
    is_square = len(shape) >= 2 and shape[-1] == shape[-2]
    if is_square and (name in ("attention_mask", "causal_mask") or described_causal):
        return "causal_mask"
    if re.fullmatch(_BINARY_MASK, name) or (name.endswith("_mask") and "binary" in description):
        return "coin"
    for rule, pattern in _BY_NAME:
        if re.fullmatch(pattern, name):
            return rule
    if "softmax output" in description or "output of softmax" in description:
        return "softmax"
    return "fan_in_normal" if len(shape) >= 2 and re.fullmatch(_WEIGHT, name) else "normal"
