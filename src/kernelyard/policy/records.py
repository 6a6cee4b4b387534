"""How much a new record is worth."""

import math


def improvement_percent(previous: float, value: float) -> float | None:
    """The change as a share of the former record."""
    change = 100 * abs(previous - value) / abs(previous) if previous else math.inf
    return change if math.isfinite(change) else None
