"""What the judge and a sandbox exchange: framed JSON, and tensors in a shared arena.

A sandboxed process stops itself after each reply, and the judge resumes it with each request.
"""

import json
import struct
from collections.abc import Sequence
from typing import Any, TypedDict

from kernelyard.bench.dtypes import DTYPES

HEADER = struct.Struct("<4sI")
MAGIC = b"kyd1"
LONGEST_MESSAGE = 1 << 20
ALIGNMENT = 256
"""Bytes. It is what cudaMalloc promises, so kernels may rely on it."""

SCALAR = struct.Struct("<d")
EXIT_STATUS = struct.Struct("<i")
DTYPE_NAMES = tuple(DTYPES)
"""A timed reply gives an index into this, which is quicker to write than a name."""


class Slot(TypedDict):
    """A tensor in an arena. It fills `size` bytes, in some order of its dimensions."""

    dtype: str
    shape: list[int]
    strides: list[int]
    """In elements."""
    offset: int
    size: int


class Argument(TypedDict, total=False):
    """Exactly one key."""

    tensor: Slot
    value: Any
    float_at: int
    """An offset in the arena, so that the value stays unknown until the clock has started."""


def frame(payload: bytes) -> bytes:
    return HEADER.pack(MAGIC, len(payload)) + payload


def encode(message: object) -> bytes:
    return frame(json.dumps(message).encode())


def aligned(offset: int) -> int:
    return -(-offset // ALIGNMENT) * ALIGNMENT


def dense_slot(dtype: str, shape: Sequence[int], offset: int) -> Slot:
    strides, count = [], 1
    for size in reversed(shape):
        strides.append(max(count, 1))
        count *= size
    return Slot(
        dtype=dtype,
        shape=list(shape),
        strides=strides[::-1],
        offset=aligned(offset),
        size=count * DTYPES[dtype].size,
    )


def end_of(slot: Slot) -> int:
    return aligned(slot["offset"] + slot["size"])
