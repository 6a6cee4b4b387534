"""Opaque cursors, and the bounds of a page."""

import base64
from contextlib import suppress
from typing import Any

import orjson

from kernelyard import limits
from kernelyard.errors import InvalidCursorError, InvalidInputError

_LARGEST_ROW_NUMBER = 2**31 - 1


def check_limit(limit: int) -> None:
    if not 1 <= limit <= limits.MAX_PAGE_ROWS:
        raise InvalidInputError(f"limit: expected 1 to {limits.MAX_PAGE_ROWS}, got {limit}")


def page_start(page: int, size: int) -> int:
    """How many rows come before a page. Pages count from 1."""
    check_limit(size)
    if not 1 <= page <= _LARGEST_ROW_NUMBER // size - 1:
        raise InvalidInputError(f"page: expected 1 to {_LARGEST_ROW_NUMBER // size - 1}")
    return (page - 1) * size


def page_count(total: int, size: int) -> int:
    return max(1, -(-total // size))


def encode_cursor(kind: str, time: str, pk: int) -> str:
    return base64.urlsafe_b64encode(orjson.dumps([kind, time, pk])).decode().rstrip("=")


def decode_cursor(kind: str, cursor: str) -> tuple[str, int]:
    """The time and row number of the last row that was shown."""
    parts: Any = None
    with suppress(ValueError):
        parts = orjson.loads(base64.urlsafe_b64decode(cursor + "=" * (-len(cursor) % 4)))
    match parts:
        case [found, str(time), int(pk)] if found == kind and 0 <= pk <= _LARGEST_ROW_NUMBER:
            return time, int(pk)
    raise InvalidCursorError("cursor: not one that this list gave; start again without it")
