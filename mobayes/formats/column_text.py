"""Long columns as CSV or JSON: the text of ``csv_table`` and ``to_json``, made a column at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from mobayes.core.formatting import csv_table

Columns = dict[str, Any]  # by name, each a list of text or an array of floats

_NEEDS_CARE = re.compile(r"\n(?:[\s=+@]|-(?!\d+\.?\d*(?:[eE][+-]?\d+)?\n))")  # a start that may be a formula's


def csv_pieces(blocks: Iterable[Columns]) -> Iterator[str]:
    """The header, then the rows of each block."""
    for number, block in enumerate(blocks):
        if number == 0:
            yield csv_table([list(block)])
        cells = [_csv_cells(each) if isinstance(each, list) else _number_cells(each, "") for each in block.values()]
        yield "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"


def json_pieces(blocks: Iterable[Columns]) -> Iterator[str]:
    """One list with a record for each row. There must be a row."""
    opening = "[\n"
    for block in blocks:
        fields = ",\n".join(f"    {json.dumps(name).replace('%', '%%')}: %s" for name in block)
        record = "  {\n" + fields + "\n  }"
        cells = [
            _json_cells(each) if isinstance(each, list) else _number_cells(each, "null") for each in block.values()
        ]
        yield opening + ",\n".join([record % row for row in zip(*cells, strict=True)])
        opening = ",\n"
    yield "\n]\n"


def _number_cells(values: Any, overflow: str) -> list[str]:
    """The ``repr`` of each float. msgspec finds the same digits ten times sooner, but writes exponents its own way."""
    numbers = values.tolist()
    cells = msgspec.json.encode(numbers).decode()[1:-1].split(",")
    for row in np.flatnonzero((np.abs(values) < 1e-4) | (np.abs(values) >= 1e16)).tolist():
        cells[row] = overflow if cells[row] == "null" else repr(numbers[row])
    return cells


def _csv_cells(texts: list[str]) -> list[str]:
    joined = "\n" + "\n".join(filter(None, texts)) + "\n"
    has_line_break = joined.count("\n") > len(texts) - texts.count("") + 1
    if has_line_break or any(mark in joined for mark in ',"\r') or _NEEDS_CARE.search(joined):
        return [csv_table([[text]])[:-1] if text else "" for text in texts]
    return texts


def _json_cells(texts: list[str]) -> list[str]:
    return json.dumps(texts, separators=("\n", ":"))[1:-1].split("\n")
