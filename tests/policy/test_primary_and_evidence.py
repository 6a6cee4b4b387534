import pytest

from kernelyard.policy import evidence
from kernelyard.policy.comparison import metric_key
from kernelyard.policy.primary import higher_is_better, primary_of, times_worse

SCORE = {"metric": "score", "statistic": "geomean", "unit": "s", "value": 0.5}


@pytest.mark.parametrize(
    ("statistic", "latency", "value"),
    [
        ("mean", {"mean": 1, "median": 2}, 1),
        ("median", {"mean": 1, "median": 2}, 2),
        ("p95", {"mean": 1, "median": 2, "p95": 3}, 2),
        ("mean", {"median": 2}, 2),
        ("median", {"mean": 1}, 1),
        ("median", {"mean": 1, "median": 0}, 0),
    ],
)
def test_the_primary_value_of_a_timing(statistic, latency, value):
    run = {"timing": {"primaryStatistic": statistic, "latencyNs": latency}, "measurements": [SCORE]}
    assert primary_of(run).value == value
    assert metric_key(primary_of(run)) == f"latency:{statistic}:ns"


def test_without_a_timing_the_first_measurement_counts():
    assert metric_key(primary_of({"measurements": [SCORE, {}]})) == "score:geomean:s"
    assert metric_key(primary_of({"measurements": []})) == "none"


@pytest.mark.parametrize(
    ("metric", "unit", "higher"),
    [
        ("throughput", "tflops", True),
        ("output_token_throughput_tps", "tokens_s", True),
        ("bandwidth", "gb_s", True),
        ("rate", "tokens_per_second", True),
        ("achieved", "gflops", True),
        ("speedup", "ratio", True),
        ("latency", "ns", False),
        ("score", "s", False),
        ("reciprocal_throughput", "cycles", False),
        ("throughput", "ns_per_op", False),
        ("peak_memory", "bytes", False),
        ("energy", "joules", False),
    ],
)
def test_which_way_is_better(metric, unit, higher):
    assert higher_is_better(metric, unit) is higher


def test_ratios():
    assert times_worse(30, 10, False) == times_worse(10, 30, True) == 3
    assert times_worse(5, 0, False) is None


@pytest.mark.parametrize(
    ("source", "raw", "reproduced", "replications", "level"),
    [
        (False, False, False, 2, "replicated"),
        (True, True, True, 1, "verified"),
        (True, True, False, 1, "reproducible"),
        (True, False, False, 0, "reported"),
        (False, True, False, 0, "reported"),
    ],
)
def test_evidence_levels(source, raw, reproduced, replications, level):
    assert level == evidence.evidence_level(
        source_available=source, raw_evidence=raw, reproduced=reproduced, replications=replications
    )


@pytest.mark.parametrize(
    ("licensing", "concluded"),
    [
        ({"declared": " apache-2.0 "}, "Apache-2.0"),
        ({"declared": "MIT", "concluded": "BSD-3-Clause"}, "BSD-3-Clause"),
        ({"declared": "MIT OR Apache-2.0"}, "MIT OR Apache-2.0"),
        ({"declared": "Ask us"}, None),
        ({}, None),
    ],
)
def test_concluded_licence(licensing, concluded):
    assert evidence.concluded_license(licensing) == concluded
