"""Reading and writing export files without the code under test."""

import io
import json

import zstandard

from kernelyard.workflows.exporting import write_export


def lines_of(catalog, private=True):
    buffer = io.BytesIO()
    write_export(catalog, buffer, private, compress=False)
    return [json.loads(line) for line in buffer.getvalue().splitlines()]


def read_lines(path):
    with zstandard.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def rows_of(lines, table):
    return [line["row"] for line in lines if line["table"] == table]


def as_text(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def write_lines(path, lines):
    path.write_bytes(zstandard.compress(as_text(lines).encode()))
    return path
