"""Numbers with the digits that their errors support, and tables as text, HTML, CSV and LaTeX."""

import csv
import html
import io
import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mobayes.core.tex import tex_numbers, tex_text

Rows = Sequence[Sequence[str]]

NUMERICAL_ERROR = "± is the numerical error, not an uncertainty of the data."
EITHER_ERROR = "± is the numerical error, with the error from any chain, table or limit."
_RULES = r"\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%"
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|[+-]inf", re.IGNORECASE)


class Markup(str):
    """A cell that the user wrote as LaTeX, and that is not to be escaped."""


@dataclass(frozen=True)
class Tabular:
    """A table within a printed result. Bare rows stand for one with the default layout."""

    rows: Rows
    left: int = 1  # columns that are set flush left
    header: bool = True  # whether the first row names the columns
    footnote: str = ""
    spanner: str = ""  # in LaTeX, a heading over the columns that are set flush right


Block = str | Rows | Tabular


class Printable:
    """A result that prints as text, HTML, LaTeX, CSV and JSON.

    A subclass gives ``blocks``, which are rounded for people, and ``to_dict``, which keeps every digit. One that is a
    list of records overrides ``document`` instead of ``to_dict``.
    """

    def blocks(self) -> Sequence[Block]:
        """The paragraphs and tables that a person reads, in order."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The record that ``--json`` prints, for a result that is one record."""
        raise TypeError(f"A {type(self).__name__} is a list of records. Use to_json() or to_csv().")

    def document(self) -> Any:
        """What ``to_json`` writes: one record, or a list of them."""
        return self.to_dict()

    def flat_records(self) -> list[dict[str, Any]]:
        """The rows of ``to_csv``, each by column."""
        document = self.document()
        return [flattened(record) for record in (document if isinstance(document, list) else [document])]

    def latex_blocks(self) -> Sequence[Block]:
        """What ``to_latex`` sets: by default the tables, or the paragraphs of a result that has none."""
        blocks = self.blocks()
        return [block for block in blocks if not isinstance(block, str)] or blocks

    def remarks(self) -> list[str]:
        """What a reader must know, and a table in a file has no place for."""
        return []

    def to_json(self) -> str:
        """The text that ``--json`` prints."""
        from mobayes.core.files import to_json

        return to_json(self.document())

    def to_csv(self) -> str:
        """Every number at full precision. One that overflows is left empty."""
        records = self.flat_records()
        columns = list(dict.fromkeys(key for record in records for key in record))
        rows = ([_unless_infinite(record.get(column)) for column in columns] for record in records)
        return csv_table([columns, *rows])

    def to_latex(self) -> str:
        """A ``tabular`` for each table, with the rules of booktabs. A paragraph becomes a comment."""
        return latex(self.latex_blocks())

    def to_pandas(self) -> Any:
        """The rows and columns of ``to_csv``, as a ``pandas.DataFrame``."""
        import pandas

        return pandas.DataFrame(self.flat_records())

    def __eq__(self, other: object) -> bool:
        """Results are equal if they save the same records. So a table of one row equals that row."""
        if not isinstance(other, Printable):
            return NotImplemented
        mine, theirs = (json.loads(each.to_json()) for each in (self, other))
        return bool(mine in (theirs, [theirs]) or [mine] == theirs)

    def __repr__(self) -> str:
        return "\n\n".join(_as_text(block) for block in self.blocks() if block)

    def _repr_html_(self) -> str:
        return "".join(_as_html(block) for block in self.blocks() if block)


def _tabular(block: Rows | Tabular) -> Tabular:
    return block if isinstance(block, Tabular) else Tabular(block)


def _as_text(block: Block) -> str:
    if isinstance(block, str):
        return block
    table = _tabular(block)
    return f"{text_table(table.rows, table.left)}\n{table.footnote}".rstrip()


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return "<p>" + html.escape(block).replace("\n", "<br>\n") + "</p>"
    table = _tabular(block)
    text = html_table(table.rows, table.header)
    return text + _as_html(table.footnote) if table.footnote else text


def latex(blocks: Sequence[Block]) -> str:
    """Tables one below the other, with the paragraphs as comments."""
    text, below_table = [], False
    for block in filter(None, blocks):
        if not isinstance(block, str):
            text += ["", r"\medskip"] if below_table else []
            below_table = True
        text.append(_as_latex(block))
    return "\n".join(text)


def _as_latex(block: Block) -> str:
    if isinstance(block, str):
        return "\n".join(f"% {tex_text(line)}" for line in block.splitlines())  # ready to go into a caption
    table = _tabular(block)
    return latex_table(table.rows, table.left, table.header, table.footnote, table.spanner)


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """A record with one level of keys. Lines of text are joined, and the items of any other list are numbered.

    >>> flattened({"NO": {"interval": [0.1, 0.2]}, "notes": ["One.", "Two."]})
    {'NO_interval_1': 0.1, 'NO_interval_2': 0.2, 'notes': 'One. Two.'}
    """
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, list | tuple):
            if all(isinstance(item, str) for item in value):
                value = " ".join(value)
            else:
                value = {str(number): item for number, item in enumerate(value, start=1)}
        if isinstance(value, dict):
            flat |= {f"{key}_{inner}": item for inner, item in flattened(value).items()}
        else:
            flat[key] = value
    return flat


def by_row(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """A record for each element of the arrays in ``columns``. A single value is repeated."""
    import numpy as np

    arrays = [array.ravel().tolist() for array in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*arrays, strict=True)]


def _unless_infinite(value: Any) -> Any:
    return None if value == math.inf else value


def optional(value: float | None, style: str = ".2f") -> str:
    """A cell for a number that may be absent."""
    return "-" if value is None else format(value, style)


def readable(text: str) -> str:
    """``text`` with those bytes of a file's name that the locale could not decode read as UTF-8, or else as �."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def elided(text: str, most: int) -> str:
    """``text`` without its middle, if it has more than ``most`` characters."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"


def error_note(numerical_error: float, input_error: float) -> str:
    """What ± means in a table, given the largest error of each kind."""
    if not input_error:
        return NUMERICAL_ERROR
    return (
        f"± joins the error from inputs such as a chain or a limit (up to {error_size(input_error)}) "
        f"and the numerical error (up to {error_size(numerical_error)})."
    )


def error_size(error: float) -> str:
    """An error alone, with the digits that :func:`with_error` gives it."""
    return with_error(0, error).partition(" ± ")[2]


def decimals(error: float, most: int) -> int:
    """Decimal places that keep one digit of ``error``, or two if that digit is 1 or 2."""
    if error <= 0:
        return most
    return min(most, max(0, -math.floor(math.log10(error / 3))))


def fixed(value: float, error: float = 0.0, most: int = 3) -> str:
    """``value`` rounded to the digits that ``error`` supports.

    >>> fixed(1.41283, 0.08), fixed(-1e-9), fixed(-math.inf), fixed(math.nan)
    ('1.41', '0.000', '−∞', '-')
    """
    if math.isnan(value):
        return "-"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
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
    if math.isinf(ln_value):
        return "∞" if ln_value > 0 else "0"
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


def html_table(rows: Rows, header: bool = True) -> str:
    """A table for a notebook."""
    lines = []
    for index, row in enumerate(rows):
        tag = "th" if header and index == 0 else "td"
        lines.append("<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>")
    return "<table>\n" + "\n".join(lines) + "\n</table>"


def latex_table(rows: Rows, left: int = 1, header: bool = True, footnote: str = "", spanner: str = "") -> str:
    """A ``tabular`` for booktabs, which has plain rules without it. Every cell but :class:`Markup` is escaped."""
    escaped = [[cell if isinstance(cell, Markup) else tex_numbers(cell) for cell in row] for row in rows]
    lines, count = [" & ".join(row) + r" \\" for row in escaped], len(rows[0])
    if header:
        lines.insert(1, r"\midrule")
    if spanner and count > left:
        lines.insert(0, " &" * left + rf" \multicolumn{{{count - left}}}{{c}}{{{tex_text(spanner)}}} \\")
    lines.append(r"\bottomrule")
    width = max(54, *(sum(min(len(cell), 20) + 2 for cell in row) for row in rows))  # in characters, roughly
    for note in footnote.splitlines():
        for line in textwrap.wrap(note, width):  # a longer line would stretch the last column
            lines.append(rf"\multicolumn{{{count}}}{{l}}{{\footnotesize {tex_text(line)}}} \\")
    columns = "l" * left + "r" * (count - left)
    return "\n".join([_RULES, rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *lines, r"\end{tabular}"])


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
