"""How far one tensor lies from another, on the scale of its own rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kernelyard.bench.dtypes import Dtype
from kernelyard.bench.verdicts.values import CHUNK, Numbers, Values

SHORTEST_ROW = 64
"""Fewer values say too little about their own scale, so trailing dimensions are merged."""
ROW_FACTOR = 4
ELEMENT_FACTOR = 8
"""Over millions of rows and elements, honest rounding reaches several times its usual size."""
_ROUNDINGS_WITHOUT_CANCELLATION = 64
_LEAST_SHARE_OF_USUAL_ROW = 0.05
_MASK_VALUE = 1e9
"""Anything this far below zero is taken for a mask's fill, and sets no scale for its neighbours."""


class Yardstick(NamedTuple):
    budget: float
    """The relative root-mean-square error that honest rounding stays within."""
    roundoff: float
    dtype: Dtype
    least_scale: float = 0.0


class Deviation(NamedTuple):
    """The first four are multiples of what the yardstick allows."""

    element: float = 0.0
    row: float = 0.0
    overall: float = 0.0
    typical: float = 0.0
    """Of the median row."""
    element_at: int = 0
    row_start: int = 0
    row_width: int = 0
    luck: float = 1.0
    """The factor by which so few values may stray from the budget by chance."""


@np.errstate(all="ignore")
def deviation(found: Values, truth: Values, yardstick: Yardstick) -> Deviation:
    if truth.count == 0:
        return Deviation()
    scales, luck = _row_scales(truth, yardstick)
    budget, row_errors, done = yardstick.budget, [], 0
    worst, worst_at = 0.0, 0
    unmixed_share = min(
        _ROUNDINGS_WITHOUT_CANCELLATION * yardstick.roundoff, ELEMENT_FACTOR * budget
    )
    for start, rows, width in _blocks(truth):
        ours, theirs = (_block(one, start, rows, width, yardstick) for one in (found, truth))
        scale = scales[done : done + rows, None]
        done += rows
        error = np.abs(ours - theirs)
        if not np.isfinite(error).all():
            error = np.where(ours == theirs, 0, np.where(np.isnan(error), np.inf, error))
            theirs = np.where(np.isfinite(theirs), theirs, 0)
        error = np.maximum(error - yardstick.dtype.smallest, 0)
        size = np.abs(theirs)
        # Where signs mix, sums cancel, and a small result inherits the error of large terms.
        is_mixed = (theirs.min(1, keepdims=True) <= 0) & (theirs.max(1, keepdims=True) >= 0)
        floor = np.where(is_mixed, ELEMENT_FACTOR * budget, unmixed_share) * scale
        ratios = error / (ELEMENT_FACTOR * budget * size + floor)
        if ratios.max() > worst:
            worst, worst_at = float(ratios.max()), start + int(ratios.argmax())
        masked = _is_mask(theirs, yardstick.dtype)
        relative = error / (np.where(masked, size, scale) if masked.any() else scale)
        row_errors.append(np.sqrt(np.square(relative).mean(1)))
    by_row = np.concatenate(row_errors) / budget
    return Deviation(
        element=worst,
        row=float(by_row.max()) / ROW_FACTOR,
        overall=float(np.sqrt(np.square(by_row).mean())) / luck,
        typical=float(np.median(by_row)) / luck,
        element_at=worst_at,
        row_start=min(int(by_row.argmax()) * width, truth.count - width),
        row_width=width,
        luck=luck,
    )


@np.errstate(all="ignore")
def root_mean_square(values: Values, minus: Values | None = None) -> float:
    """Of the finite values that are no mask's fill."""
    total = 0.0
    for start in range(0, values.count, CHUNK):
        chunk = values.numbers(start, start + CHUNK)
        counted = np.isfinite(chunk) & ~_is_mask(chunk, values.dtype)
        if minus is not None:
            chunk = chunk - minus.numbers(start, start + CHUNK)
        total += float(np.square(chunk[counted]).sum())
    return math.sqrt(total / max(values.count, 1))


def _row_scales(truth: Values, yardstick: Yardstick) -> tuple[Numbers, float]:
    found, weight = [], 0.0
    for start, rows, width in _blocks(truth):
        block = _block(truth, start, rows, width, yardstick)
        squares = np.square(np.where(_is_mask(block, yardstick.dtype), 0, block))
        mean = squares.mean(1)
        found.append(np.sqrt(mean))
        # A row that one peak dominates averages away no more error than a single value.
        weight += float(np.nan_to_num(width * mean / squares.max(1), nan=1, posinf=1).sum())
    scales = np.concatenate(found)
    live = scales[scales > 0]
    usual = float(np.median(live)) if live.size else 0.0
    least = max(_LEAST_SHARE_OF_USUAL_ROW * usual, yardstick.least_scale, 1e-300)
    return np.maximum(scales, least), 1 + 3 / math.sqrt(max(weight, 1))


def _blocks(values: Values) -> Iterator[tuple[int, int, int]]:
    """Start, rows and width. A very long row is cut up, and its last piece overlaps."""
    width = 1
    for size in reversed(values.value_shape):
        width *= size
        if width >= SHORTEST_ROW:
            break
    width = min(width, CHUNK)
    rows, step = values.count // width, CHUNK // width
    for first in range(0, rows, step):
        yield first * width, min(step, rows - first), width
    if values.count % width:
        yield values.count - width, 1, width


def _block(values: Values, start: int, rows: int, width: int, yardstick: Yardstick) -> Numbers:
    block = values.numbers(start, start + rows * width).reshape(rows, width)
    # "The lowest value" is another number in the float64 answer.
    lowest = -yardstick.dtype.largest
    return np.maximum(block, lowest, out=block, where=block != -np.inf)


def _is_mask(numbers: Numbers, dtype: Dtype) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    return numbers <= (-dtype.largest / 2 if dtype.name == "float16" else -_MASK_VALUE)
