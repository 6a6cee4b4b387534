import pytest

from kernelyard.manifest.axes import resolve_axes


def with_derived(**expressions):
    axes = {"n": {"role": "variable"}, "heads": {"role": "constant", "value": 8}}
    derived = {name: {"role": "derived", "expression": text} for name, text in expressions.items()}
    return {"axes": axes | derived}


def test_derived_axes_may_use_each_other_in_any_order():
    operation = with_derived(c="b ** 2 % 7", b="a / 4 - 1", a="n * heads")
    assert resolve_axes(operation, {"n": 3}) == {"heads": 8, "n": 3, "a": 24, "b": 5, "c": 4}
    assert resolve_axes(operation, {}) == {"heads": 8}


@pytest.mark.parametrize(
    "expression", ["n / 2", "n // 0", "9 ** 9 ** 9", "x", "len('a')", "n +", "(" * 500, "\0"]
)
def test_what_has_no_whole_value_stays_unknown(expression):
    assert "x" not in resolve_axes(with_derived(x=expression), {"n": 3})
