from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelyard.policy.eligibility import ineligible_reasons, is_stale
from kernelyard.policy.ranking import Contender, rank, record_chain

DAY = "2026-03-01T00:00:00.000Z"
VECTOR = [
    Contender("a", 100, DAY, (95, 105)),
    Contender("b", 104, DAY, (99, 109)),
    Contender("c", 108, DAY, (106, 112)),
    Contender("d", 120, DAY),
]


def ranks(contenders, **options):
    return {place.contender.id: place.rank for place in rank(contenders, **options)}


def test_overlapping_intervals_tie_but_do_not_chain():
    assert ranks(VECTOR) == {"a": 1, "b": 1, "c": 2, "d": 3}


def test_one_source_native_run_turns_interval_ties_off():
    runs = [*VECTOR[:3], VECTOR[3]._replace(source_native=True)]
    assert ranks(runs) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_intervals_that_touch_tie():
    assert ranks([Contender("a", 1, DAY, (0, 2)), Contender("b", 3, DAY, (2, 4))]) == {
        "a": 1,
        "b": 1,
    }


def test_a_throughput_ranks_highest_first():
    assert ranks(VECTOR, descending=True) == {"d": 1, "c": 2, "b": 2, "a": 3}


def test_a_tie_is_shown_by_evidence_then_newest_then_id():
    later = "2026-04-01T00:00:00.000Z"
    runs = [
        Contender("b", 5, DAY),
        Contender("a", 5, DAY),
        Contender("new", 5, later),
        Contender("strong", 5, DAY, evidence="verified"),
    ]
    assert [(place.contender.id, place.tied_with_previous) for place in rank(runs)] == [
        ("strong", False),
        ("new", True),
        ("a", True),
        ("b", True),
    ]


def by_the_book(runs):
    def tie(a, b):
        overlap = (
            a.interval
            and b.interval
            and max(a.interval[0], b.interval[0]) <= min(a.interval[1], b.interval[1])
        )
        return a.value == b.value or overlap

    groups = []
    for run in sorted(runs, key=lambda run: (run.value, run.id)):
        if not (groups and all(tie(run, member) for member in groups[-1])):
            groups.append([])
        groups[-1].append(run)
    return {run.id: number for number, group in enumerate(groups, 1) for run in group}


SMALL = st.integers(0, 8)
GROUPS = st.lists(
    st.tuples(SMALL, st.none() | st.tuples(SMALL, SMALL).map(sorted), st.integers(1, 4)), max_size=9
).map(
    lambda rows: [
        Contender(str(n), value, f"2026-03-0{day}", interval and tuple(interval))
        for n, (value, interval, day) in enumerate(rows)
    ]
)


@settings(max_examples=1000)
@given(GROUPS)
def test_ranks_equal_the_rule_applied_pair_by_pair(runs):
    assert ranks(runs) == by_the_book(runs)


@given(GROUPS, st.randoms())
def test_the_order_of_arrival_changes_nothing(runs, random):
    shuffled = random.sample(runs, len(runs))
    assert rank(shuffled) == rank(runs)
    assert record_chain(shuffled) == record_chain(runs)


@given(GROUPS, st.booleans())
def test_a_record_is_strictly_better_than_everything_before_it(runs, descending):
    sign = -1 if descending else 1
    ordered = sorted(runs, key=lambda run: (run.observed_at, run.id))
    expected = [
        run
        for index, run in enumerate(ordered)
        if all(sign * run.value < sign * earlier.value for earlier in ordered[:index])
    ]
    assert record_chain(runs, descending=descending) == expected


def test_every_reason_is_listed_in_order():
    assert ineligible_reasons(
        published=False, status="timeout", retracted=True, superseded=True, has_primary=False
    ) == ["UNPUBLISHED", "STATUS_TIMEOUT", "RETRACTED", "SUPERSEDED", "MISSING_PRIMARY_METRIC"]


@pytest.mark.parametrize(("second", "stale"), [(0, False), (1, True)])
def test_a_run_is_stale_after_180_days(second, stale):
    assert is_stale(DAY, datetime(2026, 8, 28, 0, 0, second, tzinfo=UTC)) is stale
