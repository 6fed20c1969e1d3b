"""The number in a cell."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.physics.masses import Array

SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)"
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([,.'\u00a0\u202f]\d{3})+([.,]\d+)?")  # 1,234.5 or 1.234,5
_FORTRAN = re.compile(r"([+-]?\d*\.\d*)(?:[dq]([+-]?\d+)|([+-]\d{3}))|([+-]?\d+)d([+-]?\d+)", re.IGNORECASE)

Place = Callable[[int], str]  # from the index of a row to where it stands, for a message


@dataclass
class NumberParser:
    """Turns the cells of one column into floats, a block of rows at a time.

    A decimal comma is read as one unless it could group thousands. Only the whole column shows that, so call
    :meth:`check_commas` after the last block.
    """

    column: str  # how a message names it
    first_comma: str = ""  # the cell and its place
    has_point: bool = False
    has_decimal_comma: bool = False  # one that cannot group thousands

    def numbers(self, cells: Sequence[str], place: Place, allow_gaps: bool = False) -> Array:
        """With ``allow_gaps``, a cell without a value (empty, ``n/a``, ``failed``) is NaN. A typo is refused."""
        if "_" not in "".join(cells):  # which float would pass over
            with suppress(ValueError):
                return self._floats(cells, place)
        texts = [number_text(cell) for cell in cells]
        for row in (row for row, text in enumerate(texts) if text is None):
            cell = cells[row]
            is_mistyped = any(map(str.isdigit, cell)) and "#" not in cell  # but #DIV/0! and 1.#INF stand for no value
            if is_mistyped or not allow_gaps:
                found = f"'{cell[:40]}', which is not a number" if cell else "no value"
                remedy = "Correct or delete that row"
                if _GROUPED.fullmatch(cell):
                    remedy = "Write it without a thousands separator"
                raise InputError(f"{self.column} has {found}, at {place(row)}. {remedy}.")
        return self._floats([text or "nan" for text in texts], place)

    def check_commas(self) -> None:
        """Refuse commas that could mean either."""
        if self.first_comma and (self.has_point or not self.has_decimal_comma):
            raise InputError(
                f"The comma in {self.first_comma}, could mark decimals or thousands. "
                "Write the column with a decimal point and no thousands separator."
            )

    def _floats(self, texts: Sequence[str], place: Place) -> Array:
        joined = "".join(texts)
        with_points = [text.replace(",", ".") for text in texts] if "," in joined else texts
        numbers = np.fromiter(map(float, with_points), float, len(texts))
        self.has_point |= "." in joined
        if "," in joined and not self.has_decimal_comma:
            commas = [row for row, text in enumerate(texts) if "," in text]
            self.first_comma = self.first_comma or f"'{texts[commas[0]]}', at {place(commas[0])}"
            self.has_decimal_comma = not all(_THOUSANDS.fullmatch(texts[row]) for row in commas)
        return numbers


def number_text(cell: str) -> str | None:
    """The number in a cell, with a plain minus sign and ``e`` for Fortran's exponents; or None if it holds none.

    >>> number_text("1.0D-02"), number_text("0.25-100"), number_text("****")
    ('1.0e-02', '0.25e-100', None)
    """
    text = cell.replace("−", "-")
    if _NUMBER.fullmatch(text):
        return text
    if fortran := _FORTRAN.fullmatch(text):
        text = "e".join(part for part in fortran.groups() if part)
    return text if _NUMBER.fullmatch(text) else None


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if its thousands separator keeps it from being read."""
    return bool(number_text(cell) or _GROUPED.fullmatch(cell))
