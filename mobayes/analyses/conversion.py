"""A column of a user's file on the common scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mobayes.analyses.calibration import Calibration
from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, too_large
from mobayes.core.formatting import Block, Printable
from mobayes.formats.column_text import Columns, csv_pieces
from mobayes.formats.tables.cells import NumberParser
from mobayes.formats.tables.sizes import survey
from mobayes.formats.tables.text import TextColumns, read_blocks, read_text_columns
from mobayes.physics.masses import Array
from mobayes.scale import Verdict, checked_odds, convert_as

MAX_STREAMED_MEGABYTES = 5000


@dataclass(frozen=True, repr=False)
class ConvertedFile(Printable):
    """A file's own rows beside the verdict for each."""

    table: TextColumns
    verdict: Verdict

    def columns(self) -> Columns:
        """The file's columns, then those of the common scale. An own column whose name is taken gains ``input_``."""
        added: Columns = {
            key: np.broadcast_to(values, len(self.table.lines)) for key, values in self.verdict.to_dict().items()
        }
        added["favoured"] = added["favoured"].tolist()
        own: Columns = {}
        for name, cells in zip(self.table.header, self.table.columns, strict=True):
            while name in added or name in own:
                name = f"input_{name}"
            own[name] = cells
        return own | added

    def to_records(self) -> list[dict[str, Any]]:
        """A record for each row, with the keys of ``columns``."""
        lists = {name: each if isinstance(each, list) else each.tolist() for name, each in self.columns().items()}
        lists["bayes_factor"] = [None if value == math.inf else value for value in lists["bayes_factor"]]
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]

    def to_csv(self) -> str:
        """Every number at full precision. One that overflows is left empty."""
        columns, size = self.columns(), 10_000
        starts = range(0, len(self.table.lines), size)
        return "".join(csv_pieces({name: each[at : at + size] for name, each in columns.items()} for at in starts))

    def document(self) -> list[dict[str, Any]]:
        return self.to_records()

    def flat_records(self) -> list[dict[str, Any]]:
        return self.to_records()

    def blocks(self) -> list[Block]:
        return self.verdict.blocks()


def convert_file(
    path: PathLike,
    column: str,
    kind: str,
    train_fraction: float | None = None,
    calibration: Calibration | None = None,
    *,
    prior_odds: float = 1.0,
) -> ConvertedFile:
    """Put a column of a file on the common scale, as :func:`mobayes.convert` does for an array.

    Args:
        path: A table with a header.
        column: The name of the column.
        kind: ``"delta-chi2"``, ``"score"``, ``"ln-b"``, ``"bayes-factor"`` or ``"probability"``.
        train_fraction: The share of NO in the training set behind a score. The default is 0.5.
        calibration: From :func:`mobayes.calibrate`, to use in place of the kind's formula.
        prior_odds: Of NO over IO, for the probabilities and the sigmas that come out.
    """
    prior_odds = checked_odds(prior_odds)
    table = read_text_columns(path, [column])
    return _converted(table, table.numbers(column), kind, train_fraction, calibration, prior_odds)


def convert_blocks(
    path: PathLike,
    column: str,
    kind: str,
    train_fraction: float | None,
    calibration: Calibration | None,
    prior_odds: float,
) -> Iterator[ConvertedFile]:
    """As :func:`convert_file`, a block of rows at a time.

    No block is to be shown until the last has come: a later row can put an earlier decimal comma in doubt.
    """
    if survey([path], MAX_STREAMED_MEGABYTES * 10**6).bytes > MAX_STREAMED_MEGABYTES * 10**6:
        raise too_large(path, MAX_STREAMED_MEGABYTES)
    parser = NumberParser(f"Column '{column}'")
    for table in read_blocks(path, [column], MAX_STREAMED_MEGABYTES):
        values = parser.numbers(table.text(column), table.place)
        try:
            converted = _converted(table, values, kind, train_fraction, calibration, prior_odds)
        except InputError:
            parser.check_commas()  # a misread comma would be the cause
            raise
        yield converted
    parser.check_commas()


def _converted(
    table: TextColumns,
    values: Array,
    kind: str,
    train_fraction: float | None,
    calibration: Calibration | None,
    prior_odds: float,
) -> ConvertedFile:
    if calibration is not None:
        verdict = calibration.convert(kind, values, train_fraction, table.place, prior_odds=prior_odds)
    else:
        verdict = replace(convert_as(kind, values, train_fraction, table.place), prior_odds=prior_odds)
    return ConvertedFile(table, verdict)
