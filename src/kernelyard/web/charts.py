"""The geometry of each chart. templates/charts.html draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kernelyard.catalog.queries.group_detail import SpreadPoint
from kernelyard.policy.primary import NANOSECONDS_PER_UNIT
from kernelyard.web.axes import Scale, Tick, quantity_label, spaced


class Point(NamedTuple):
    """Percentages from the plot's top left corner."""

    x: float
    y: float


@dataclass(frozen=True)
class SpreadChart:
    points: list[Point]
    mark: Point | None
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    logarithmic: bool
    unit: str | None
    """For the axis title, where the ticks do not carry it."""
    total: int


def spread_chart(
    spread: Sequence[SpreadPoint], unit: str | None, mark: tuple[int, float] | None = None
) -> SpreadChart | None:
    """Each run's figure against its place, best on top. `mark` is one run's place and figure."""
    if len(spread) < 2 or unit is None:
        return None
    total = spread[-1]["position"]
    scale = Scale.around([point["value"] for point in spread] + ([mark[1]] if mark else []))

    def height(position: int) -> float:
        return round(6 + 88 * (position - 1) / (total - 1), 1)

    places = range(1, total + 1) if total <= 6 else (1, (total + 1) // 2, total)
    return SpreadChart(
        points=[Point(scale.percent(one["value"]), height(one["position"])) for one in spread],
        mark=Point(scale.percent(mark[1]), height(mark[0])) if mark else None,
        x_ticks=scale.ticks(quantity_label(unit)),
        y_ticks=spaced((Tick(height(place), f"{place:,}") for place in places), vertical=True),
        logarithmic=scale.logarithmic,
        unit=None if unit in NANOSECONDS_PER_UNIT else unit,
        total=total,
    )
