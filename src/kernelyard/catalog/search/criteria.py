"""A query's demands, applied to a group or a run.

Hardware, number format, sizes, language and framework make a run differ from the request, and it
is shown with the difference. Trust, licence, source and installability hide it.
"""

from collections.abc import Sequence

from kernelyard.catalog.queries.shapes import Mismatch
from kernelyard.catalog.search import dtypes
from kernelyard.catalog.search.directory import Cell
from kernelyard.catalog.search.hardware import Devices
from kernelyard.catalog.search.syntax import Intent, canonical_framework
from kernelyard.catalog.traits import Facet, Platform
from kernelyard.policy.evidence import PERMISSIVE_LICENSES, STRENGTH

_NOT_STATED = "not stated"


class Criteria:
    def __init__(self, intent: Intent, devices: Devices) -> None:
        self.intent = intent
        self.products = devices.named(intent.hardware) if intent.hardware else None
        self.devices = devices
        self._hiding: dict[Facet, list[str]] = {}
        self._fitting: dict[tuple[Cell, tuple[str, ...]], bool] = {}

    def fits(self, cell: Cell, named_dtypes: tuple[str, ...]) -> bool:
        """In everything but sizes. Hidden runs still fit."""
        key = (cell, named_dtypes)
        if (known := self._fitting.get(key)) is None:
            known = self._fitting[key] = not (
                self.platform_mismatches(cell.platform)
                or self.format_mismatches(cell.dtypes, cell.layouts, named_dtypes)
                or self.run_mismatches(cell.facet)
            )
        return known

    def platform_mismatches(self, platform: Platform) -> list[Mismatch]:
        intent, found = self.intent, []
        if self.products is not None and platform.hardware not in self.products:
            found.append(_mismatch("hardware", intent.hardware, platform.hardware))
        if intent.architecture:
            architecture = self.devices.architecture(platform.hardware, platform.architecture)
            if architecture != intent.architecture:
                found.append(_mismatch("architecture", intent.architecture, architecture))
        if intent.cuda not in (None, platform.cuda_major):
            found.append(_mismatch("cuda", intent.cuda, platform.cuda_major))
        return found

    def format_mismatches(
        self, formats: Sequence[str], layouts: Sequence[str], named_dtypes: Sequence[str]
    ) -> list[Mismatch]:
        intent = self.intent
        found = [
            _mismatch("dtype", wanted, ", ".join(formats))
            for wanted in intent.dtypes
            if not any(dtypes.covers(wanted, stored) for stored in (*formats, *named_dtypes))
        ]
        dense = {"row_major", "contiguous"}  # Two names for one arrangement.
        if intent.layout and set(layouts).isdisjoint(
            dense if intent.layout in dense else [intent.layout]
        ):
            found.append(_mismatch("layout", intent.layout, ", ".join(layouts)))
        return found

    def run_mismatches(self, facet: Facet) -> list[Mismatch]:
        intent, found = self.intent, []
        if intent.language not in (None, facet.language):
            found.append(_mismatch("language", intent.language, facet.language))
        if intent.framework not in (None, facet.framework and canonical_framework(facet.framework)):
            found.append(_mismatch("framework", intent.framework, facet.framework))
        return found

    def hiding_filters(self, facet: Facet) -> list[str]:
        if facet not in self._hiding:
            self._hiding[facet] = self._failed_filters(facet)
        return self._hiding[facet]

    def _failed_filters(self, facet: Facet) -> list[str]:
        intent = self.intent
        checks = (
            ("trust", STRENGTH[facet.evidence] >= STRENGTH[intent.trust or "reported"]),
            ("license", intent.license is None or _licensed(facet.license, intent.license.lower())),
            ("source", facet.source_available or not intent.source),
            ("installable", facet.installable or not intent.installable),
        )
        return [name for name, passes in checks if not passes]


def _licensed(concluded: str | None, wanted: str) -> bool:
    if wanted == "unknown" or concluded is None:
        return wanted == "unknown" and concluded is None
    return (
        concluded in PERMISSIVE_LICENSES if wanted == "permissive" else concluded.lower() == wanted
    )


def _mismatch(field: str, requested: object, observed: object) -> Mismatch:
    return Mismatch(field=field, requested=str(requested), observed=str(observed or _NOT_STATED))
