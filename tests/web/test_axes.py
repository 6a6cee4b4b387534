from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from kernelyard.web.axes import Scale, quantity_label


def labels(values, unit="ns"):
    return [tick.label for tick in Scale.around(values).ticks(quantity_label(unit))]


def test_ticks_are_round_and_carry_their_unit():
    assert labels([639_229, 873_276]) == ["700 µs", "800 µs"]
    assert labels([1e-6, 1e-3], "s") == ["1 µs", "10 µs", "100 µs", "1 ms"]


@settings(max_examples=500)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 10**10),
        min_size=1,
        max_size=3,
    )
)
def test_any_values_get_a_scale_with_labels_apart(values):
    scale = Scale.around(values)
    ticks = scale.ticks(quantity_label("ns"))
    assert ticks
    assert all(0 <= scale.percent(value) <= 100 for value in values)
    for left, right in pairwise(ticks):
        assert left.label != right.label
        assert (right.percent - left.percent) * 2.1 > (len(left.label) + len(right.label)) * 3.4
