"""Triton solutions of the doubling problem: y = 2x, in float32 or bfloat16."""

import torch
import triton
import triton.language as tl


@triton.jit
def _twice(values):
    return values + values


@triton.autotune([triton.Config({"block": 64}), triton.Config({"block": 128})], key=["count"])
@triton.jit
def double(x, y, count, widen: tl.constexpr, off_by: tl.constexpr, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + at, mask=at < count)
    if widen:
        values = values.to(tl.float32)
    tl.store(y + at, _twice(values), mask=at < count - off_by)


@triton.jit
def ragged(x, y):
    at = tl.arange(0, 3)  # Not a power of two.
    tl.store(y + at, tl.load(x + at))


def _launch(x, widen=True, off_by=0):
    assert x.is_cuda
    y = torch.zeros(x.shape, dtype=x.dtype, device="cuda")
    with torch.cuda.device(x.device):
        double[lambda meta: (triton.cdiv(len(x), meta["block"]),)](x, y, len(x), widen, off_by)
    return y


def run(x):
    return _launch(x)


def adds_in_bfloat16(x):
    return _launch(x, widen=False)


def misses_the_tail(x):
    return _launch(x, off_by=9)


def does_not_compile(x):
    ragged[(1,)](x, x)
