"""A column of a user's file on the common scale."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mobayes.analyses.calibration import Calibration
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block, Printable
from mobayes.formats.columns import Sheet, read_sheet
from mobayes.scale import Verdict, checked_odds, convert_as


@dataclass(frozen=True, repr=False)
class ConvertedFile(Printable):
    """A file's own rows beside the verdict for each."""

    sheet: Sheet
    verdict: Verdict

    def to_records(self) -> list[dict[str, Any]]:
        """The file's columns, then those of the common scale. An own column whose name is taken gains ``input_``."""
        added = {
            key: np.broadcast_to(values, len(self.sheet.rows)).tolist()
            for key, values in self.verdict.to_dict().items()
        }
        added["bayes_factor"] = [None if value == math.inf else value for value in added["bayes_factor"]]
        header: list[str] = []
        for name in self.sheet.header:
            while name in added or name in header:
                name = f"input_{name}"
            header.append(name)
        header += added
        rows = zip(self.sheet.rows, zip(*added.values(), strict=True), strict=True)
        return [dict(zip(header, [*own, *new], strict=True)) for own, new in rows]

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
    sheet = read_sheet(path, [column])
    values = sheet.numbers(column)
    if calibration is not None:
        verdict = calibration.convert(kind, values, train_fraction, sheet.place, prior_odds=prior_odds)
    else:
        verdict = replace(convert_as(kind, values, train_fraction, sheet.place), prior_odds=prior_odds)
    return ConvertedFile(sheet, verdict)
