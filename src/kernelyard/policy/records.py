"""How much a new record is worth."""

import math

MINOR_PERCENT = 1
"""A smaller gain is within the noise of the harnesses that published these figures."""


def improvement_percent(previous: float, value: float) -> float | None:
    """The change as a share of the former record."""
    change = 100 * abs(previous - value) / abs(previous) if previous else math.inf
    return change if math.isfinite(change) else None


def is_minor(previous: float, value: float) -> bool:
    percent = improvement_percent(previous, value)
    return percent is not None and percent < MINOR_PERCENT
