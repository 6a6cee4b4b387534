"""The values of an operation's axes, derived ones included."""

import ast
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache

from kernelyard.manifest.fields import MAX_INTEGER
from kernelyard.manifest.work_specs import OperationSpec

_LARGEST_EXPONENT = 53


def _exact_quotient(left: int, right: int) -> int:
    if left % right:
        raise ArithmeticError
    return left // right


def _power(base: int, exponent: int) -> int:
    if not 0 <= exponent <= _LARGEST_EXPONENT:
        raise ArithmeticError
    return int(base**exponent)


_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Div: _exact_quotient,
    ast.Pow: _power,
}


def resolve_axes(operation: OperationSpec, given: Mapping[str, int]) -> dict[str, int]:
    """`given`, the constants, and each derived axis that comes out as a whole number from them."""
    declared = operation["axes"]
    values = {name: axis["value"] for name, axis in declared.items() if axis["role"] == "constant"}
    values.update(given)
    # Each axis waits on one missing name at a time, so a long chain takes linear time.
    ready = [name for name, axis in declared.items() if axis["role"] == "derived"]
    waiting: dict[str, list[str]] = {}
    while ready:
        name = ready.pop()
        if name in values:
            continue
        try:
            values[name] = _evaluate(_parse(declared[name]["expression"]), values)
        except KeyError as missing:
            waiting.setdefault(missing.args[0], []).append(name)
        except ArithmeticError:
            continue
        else:
            ready += waiting.pop(name, ())
    return values


@lru_cache(maxsize=1024)
def _parse(expression: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(expression.strip(), mode="eval").body
    except (SyntaxError, MemoryError):
        return None


def _evaluate(node: ast.expr | None, values: Mapping[str, int]) -> int:
    match node:
        case ast.Name(id=name):
            return values[name]
        case ast.Constant(value=int(number)):
            result = number
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            result = -_evaluate(operand, values)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(left, values), _evaluate(right, values))
        case _:
            raise ArithmeticError
    if abs(result) > MAX_INTEGER:
        raise ArithmeticError
    return result
