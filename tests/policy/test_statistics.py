import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelyard.policy import statistics as s


@pytest.mark.parametrize(
    ("confidence", "degrees", "published"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.95, 4, 2.776), (0.99, 5, 4.032), (0.99, 30, 2.750)],
)
def test_students_t_matches_the_tables(confidence, degrees, published):
    assert s.student_t(confidence, degrees) == pytest.approx(published, abs=1e-3)


def test_the_interval_covers_the_truth_although_processes_differ():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        levels = [1000 * chance.lognormvariate(0, 0.05) for _ in range(5)]
        processes = [[one * chance.lognormvariate(0, 0.01) for _ in range(10)] for one in levels]
        low, high = s.latency(processes).interval
        covered += low <= 1000 <= high
    assert covered >= 0.9 * 400


def test_one_process_gives_no_interval():
    assert s.latency([[1, 2, 3]]) == (2, None)


def test_a_suite_is_the_geometric_mean_of_medians():
    estimate = s.suite_latency([[[1, 1, 50], [1, 1, 1]], [[100, 100, 100], [100, 100, 100]]])
    assert estimate.value == pytest.approx(10)
    assert estimate.interval == pytest.approx((10, 10))


def test_pairing_cancels_drift():
    base = [100, 200, 400]
    assert math.exp(s.paired_log_speedup(base, [one / 2 for one in base])) == pytest.approx(2)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((1.06, 1.2), "faster"),
        ((0.8, 0.95), "slower"),
        ((0.96, 1.04), "same"),
        ((1.01, 1.04), "same"),
        ((1.04, 1.2), "undecided"),
        ((0.9, 1.1), "undecided"),
        (None, "undecided"),
    ],
)
def test_a_verdict_needs_the_whole_interval(interval, verdict):
    assert s.verdict(s.Estimate(1, interval), 0.05) == verdict


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=20))
def test_swapping_the_sides_mirrors_the_verdict(logs):
    mirror = {"faster": "slower", "slower": "faster"}
    one, other = (s.verdict(s.speedup([sign * x for x in logs], 0.99), 0.05) for sign in (1, -1))
    assert other == mirror.get(one, one)


def test_warm_up_lasts_while_calls_get_quicker():
    times = [900, 500, 300, 200, 150, 120, 100, 101, 99, 100, 102, 100]
    assert [s.is_stable(times[:count]) for count in (5, 8, 10, 12)] == [False, False, False, True]
