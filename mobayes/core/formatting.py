"""Numbers with the digits that their errors support, and tables as text, HTML, CSV and LaTeX."""

import csv
import html
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from mobayes.core.tex import tex_text

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|[+-]inf", re.IGNORECASE)


class Printable:
    """A result that prints as paragraphs and tables, in a terminal and in a notebook."""

    def blocks(self) -> list[str | Rows]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(block if isinstance(block, str) else text_table(block) for block in self.blocks())

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(b)}</p>" if isinstance(b, str) else html_table(b) for b in self.blocks())


def readable(text: str) -> str:
    """``text`` with those bytes of a file's name that the locale could not decode read as UTF-8, or else as �."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def decimals(error: float, most: int) -> int:
    """Decimal places that keep one digit of ``error``, or two if that digit is 1 or 2."""
    if error <= 0:
        return most
    return min(most, max(0, -math.floor(math.log10(error / 3))))


def fixed(value: float, error: float = 0.0, most: int = 3) -> str:
    """``value`` rounded to the digits that ``error`` supports.

    >>> fixed(1.41283, 0.08), fixed(-1e-9)
    ('1.41', '0.000')
    """
    return f"{value:z.{decimals(error, most)}f}"


def with_error(value: float, error: float, most: int = 5) -> str:
    """``value ± error``. An error below the last place shown is rounded up to it.

    >>> with_error(1.675307, 0.213), with_error(1.675307, 2e-7)
    ('1.68 ± 0.21', '1.67531 ± 0.00001')
    """
    places = decimals(error, most)
    return f"{value:z.{places}f} ± {max(error, 10.0**-places):.{places}f}"


def exponential(ln_value: float, ln_error: float = 0.0, most: int = 4) -> str:
    """exp(``ln_value``) without overflow, to the significant digits that the error of the logarithm supports.

    >>> exponential(1.675307), exponential(5.0557, 0.2), exponential(1000)
    ('5.340', '160', '1.970e+434')
    """
    digits = most if ln_error <= 0 else min(most, max(1, 1 - math.floor(math.log10(ln_error))))
    if abs(ln_value) > 1e9:
        return f"exp({ln_value:.6g})"
    power, fraction = divmod(ln_value / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    exponent = int(power) + int(carry)
    if -4 <= exponent < 5:
        return f"{float(f'{mantissa}e{exponent}'):.{max(0, digits - 1 - exponent)}f}"
    return f"{mantissa}e{exponent:+03d}"


def text_table(rows: Rows, left: int = 1) -> str:
    """Aligned columns: the first ``left`` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row)).rstrip()
        for row in rows
    )


def html_table(rows: Rows, caption: str = "", header: bool = True) -> str:
    """A table for a notebook."""
    lines = [f"<caption>{html.escape(caption)}</caption>"] if caption else []
    for index, row in enumerate(rows):
        tag = "th" if header and index == 0 else "td"
        lines.append("<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>")
    return "<table>\n" + "\n".join(lines) + "\n</table>"


def latex_table(rows: Rows, left: int = 1) -> str:
    """A ``tabular`` that needs no package. Every cell is escaped."""
    header, *body = (" & ".join(map(tex_text, row)) + r" \\" for row in rows)
    columns = "l" * left + "r" * (len(rows[0]) - left)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    )


def csv_table(rows: Iterable[Sequence[Any]]) -> str:
    """CSV at full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:  # the writer would not quote it, and a reader would start a new row there
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip()):
        return "'" + cell
    return cell
