"""Which operations a query could mean, best first, and whether one of them clearly is it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from kernelyard.catalog import tables as t
from kernelyard.catalog.membership import among
from kernelyard.catalog.search.criteria import Criteria
from kernelyard.catalog.search.directory import Directory, Listing
from kernelyard.catalog.search.syntax import Intent
from kernelyard.catalog.search.words import SYNONYMS, compact, essence
from kernelyard.catalog.traits import axis_term, shape_term
from kernelyard.describe.quantities import plural
from kernelyard.manifest.fields import kebab
from kernelyard.manifest.validation import quote

# How well an operation's runs answer the request.
NO_RUNS, OTHER_CONDITIONS, ONLY_SUITES, OTHER_SIZES, MEASURED = range(5)

_LISTED_AXES = 12
_terms = t.workload_terms.c
_WITH_TERM = select(_terms.operation_pk, _terms.workload_pk).where(
    among(_terms.operation_pk, "pks"), _terms.term == bindparam("term")
)


class Candidate(NamedTuple):
    listing: Listing
    naming: tuple[bool, bool, int]
    """Whether the text is its name; whether it is that name without sizes; its words' score."""
    fit: int
    fitting_runs: int
    """Under the requested conditions, at any size."""
    visible_runs: int
    """Those of them that no filter hides."""
    workload_pks: set[int] | None
    """The cases that have the requested sizes. None if no size narrows them."""


@dataclass
class Shortlist:
    candidates: list[Candidate] = field(default_factory=list)
    is_clear: bool = False
    """The first candidate is what was meant."""
    has_text: bool = False
    is_matrix_product: bool = False
    corrections: dict[str, str] = field(default_factory=dict)
    unknown_words: list[str] = field(default_factory=list)


def shortlist(connection: Connection, directory: Directory, criteria: Criteria) -> Shortlist:
    """Adds to the intent's issues, and spells out axis names that it abbreviates."""
    intent, result = criteria.intent, Shortlist()
    namings = _by_words(directory, intent, result)
    listings = [directory.listings[pk] for pk in namings]
    cases: dict[int, set[int]] = {}
    if intent.has_sizes and listings:
        named = [one for one in listings if namings[one.pk][0]]
        result.is_matrix_product = any({"m", "n", "k"} <= one.signature.axes for one in listings)
        listings, cases = _by_sizes(connection, intent, listings, named)
    ranked = sorted(
        (_candidate(one, namings[one.pk], criteria, cases.get(one.pk)) for one in listings),
        key=_preference,
    )
    if _asks_conditions(intent) and any(one.fitting_runs for one in ranked):
        ranked = [
            one
            for one in ranked
            if one.fitting_runs or one.naming[0] or _is_near_miss(one, ranked, intent)
        ]
    elif _asks_conditions(intent) and not result.has_text:
        ranked = []
    result.candidates = ranked
    result.is_clear = result.has_text and _is_clear(ranked, intent, directory)
    return result


def _asks_conditions(intent: Intent) -> bool:
    conditions = (
        intent.hardware,
        intent.architecture,
        intent.layout,
        intent.language,
        intent.framework,
    )
    return any(conditions) or bool(intent.dtypes) or intent.cuda is not None


def _is_near_miss(one: Candidate, ranked: list[Candidate], intent: Intent) -> bool:
    """The very operation and sizes, on other hardware, beat another operation on the right one."""
    return (
        intent.has_sizes and one.naming[1] and not (ranked[0].naming[1] and ranked[0].fitting_runs)
    )


def _by_words(
    directory: Directory, intent: Intent, result: Shortlist
) -> dict[int, tuple[bool, bool, int]]:
    family = directory.families.get(kebab(intent.family or ""))
    text = " ".join(filter(None, [intent.text, None if family else intent.family]))
    found, exact = directory.words.find(text), directory.words.named_exactly(text)
    if len(exact) > 1:
        exact = [pk for pk in exact if directory.listings[pk].naming.slug == text.lower()] or exact
    if not exact and found.corrections:
        exact = directory.words.named_exactly("".join(found.words))
    if not exact:
        result.unknown_words = found.unknown
        intent.issues += (f"no operation has the word {quote(word)}" for word in found.unknown)
    result.corrections = found.corrections
    result.has_text = bool(exact or found.words or found.unknown or family)
    scores = found.scores | {pk: found.scores.get(pk, 0) for pk in exact}
    if not (exact or found.words or found.unknown):
        scores = dict.fromkeys(family or directory.listings, 0)
    elif family:
        scores = {pk: scores[pk] for pk in family if pk in scores}
    if intent.model:
        tagged = {
            pk
            for model, pks in directory.models.items()
            if model.startswith(intent.model)
            for pk in pks
        }
        if not tagged:
            intent.issues.append(f"no operation is tagged with the model {quote(intent.model)}")
        scores = {pk: score for pk, score in scores.items() if pk in tagged}
    wanted = essence(found.words) or compact(intent.family or "") or None
    return {
        pk: (pk in exact, directory.listings[pk].essence == wanted, score)
        for pk, score in scores.items()
    }


def _by_sizes(
    connection: Connection, intent: Intent, listings: list[Listing], named: list[Listing]
) -> tuple[list[Listing], dict[int, set[int]]]:
    """Drops operations that cannot take the sizes, unless one was asked for by name."""
    axes = frozenset().union(*(one.signature.axes for one in listings))
    for name in [name for name in intent.axes if name not in axes]:
        longer = [axis for axis in axes if axis.startswith(f"{name}_")]
        usual = [axis for axis in longer if axis in (f"{name}_size", f"{name}_len", f"{name}_dim")]
        if len(usual or longer) == 1 and (usual or longer)[0] not in intent.axes:
            intent.axes[(usual or longer)[0]] = intent.axes.pop(name)
        else:
            intent.issues.append(
                f"no matching operation has the axis {quote(name)}{_axes_hint(listings)}"
            )
    asked = intent.axes.keys() & axes
    having = [one for one in listings if asked <= one.signature.axes]
    takes = {one.pk for one in having if one.signature.admits(intent.shape, intent.axes)}
    having = [
        one
        for one in having
        if one.pk in takes or one.signature.admits(intent.shape, intent.axes, as_index=True)
    ]
    cases = _cases_with_sizes(connection, intent, having)
    possible = [one for one in having if one.pk in takes or cases.get(one.pk)]
    if named and not possible:
        return named, {one.pk: set() for one in named}
    if not possible:
        intent.issues.append(
            f"the words match {plural(len(listings), 'operation')}, but none takes those sizes. "
            f"A shape is that of one input; you can also name axes{_axes_hint(listings)}"
        )
    return possible, cases


def _axes_hint(listings: Iterable[Listing]) -> str:
    counts = Counter(axis for one in listings for axis in one.signature.axes)
    commonest = sorted(counts, key=lambda axis: (-counts[axis], axis))[:_LISTED_AXES]
    return f" (they have {', '.join(commonest)})" if commonest else ""


def _cases_with_sizes(
    connection: Connection, intent: Intent, listings: list[Listing]
) -> dict[int, set[int]]:
    """By operation. One is left out if it settles every requested size itself."""
    terms = [(shape_term(intent.shape), listings)] if intent.shape is not None else []
    terms += (
        (
            axis_term(name, size),
            [one for one in listings if one.signature.settled.get(name) != size],
        )
        for name, size in intent.axes.items()
    )
    cases: dict[int, set[int]] = {}
    for term, concerned in terms:
        # An operation with no case left needs no further look-ups.
        found: dict[int, set[int]] = {one.pk: set() for one in concerned if cases.get(one.pk, True)}
        if found:
            for pk, workload_pk in connection.execute(
                _WITH_TERM, {"pks": list(found), "term": term}
            ).all():
                found[pk].add(workload_pk)
        cases.update((pk, cases.get(pk, pks) & pks) for pk, pks in found.items())
    return cases


def _candidate(
    listing: Listing, naming: tuple[bool, bool, int], criteria: Criteria, cases: set[int] | None
) -> Candidate:
    runs = visible = single_cases = 0
    for cell, count in listing.cells:
        if criteria.fits(cell, listing.named_dtypes):
            runs += count
            visible += 0 if criteria.hiding_filters(cell.facet) else count
            single_cases += not cell.is_suite
    if not runs:
        fit = OTHER_CONDITIONS if listing.cells else NO_RUNS
    elif not criteria.intent.has_sizes:
        fit = MEASURED
    elif not single_cases:
        fit = ONLY_SUITES
    else:
        fit = MEASURED if cases is None or cases else OTHER_SIZES
    return Candidate(listing, naming, fit, runs, visible, cases)


def _standing(one: Candidate) -> tuple[bool, bool, int, bool, int]:
    is_name, is_essence, score = one.naming
    return (is_name, is_essence, one.fit, bool(one.workload_pks), score)


def _preference(one: Candidate) -> tuple[object, ...]:
    listing = one.listing
    return (
        *(-part for part in _standing(one)),
        -one.visible_runs,
        len(listing.essence),
        listing.naming.slug,
    )


def _is_clear(ranked: list[Candidate], intent: Intent, directory: Directory) -> bool:
    if len(ranked) < 2:
        return bool(ranked)
    first, second = map(_standing, ranked[:2])
    is_name, is_essence, fit, _, _ = first
    if is_name:
        return not second[0] or fit > second[2]
    text = kebab(intent.text or intent.family or "")
    is_family = any(word in directory.families for word in (text, *SYNONYMS.get(text, ())))
    if is_essence and not is_family:
        return first[:4] > second[:4]
    if is_essence and (intent.has_sizes or intent.dtypes or intent.model):
        return first[:4] > second[:4] and fit != ONLY_SUITES
    return intent.has_sizes and fit == MEASURED and second[2] < MEASURED and not second[1]
