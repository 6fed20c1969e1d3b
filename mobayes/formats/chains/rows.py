"""A text file of samples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mobayes.core.errors import InputError
from mobayes.core.files import reading
from mobayes.formats.chains.names import INDEX, is_known, is_weight
from mobayes.formats.chains.table import MAX_ROWS, Columns, check_columns, check_rows
from mobayes.formats.tables.header import names_in
from mobayes.formats.tables.layout import TableLayout, find_layout
from mobayes.formats.tables.lines import WHITE_SPACE, split_line
from mobayes.formats.tables.numbers import read_numbers
from mobayes.formats.tables.sizes import pieces, survey

MAX_GIGABYTES = 20  # of one file, unpacked


@dataclass
class TextTable:
    path: Path
    layout: TableLayout
    names: list[str] = field(default_factory=list)  # from its header, or from the files beside it

    @property
    def width(self) -> int:
        """0 if it has no rows."""
        return self.layout.width if self.layout.first_row else 0

    @property
    def header(self) -> list[str]:
        """With a name for each column that lacks one, and a count after each repeat of a name, as in ``prior #2``."""
        written = self.layout.header
        if all(name.isdecimal() or not name for name in written):  # pandas numbers the columns of an array from 0
            written = [name and str(place) for place, name in enumerate(written, 1)]
        names, seen = [], Counter[str]()
        for place, name in enumerate(written, 1):
            seen[name] += 1
            if not name:
                names.append(INDEX if place == 1 else str(place))
            else:
                names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        return names

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        """Columns by name. A running chain's unfinished last line is left out."""
        if len(self.names) != self.width:
            raise InputError(f"{self.path} has {self.width} columns, and the files beside it name {len(self.names)}.")
        places = {name: self.names.index(name) for name in names}
        with reading(self.path) as stream:
            texts = self._finished_lines(pieces(self.path, stream, 1000 * MAX_GIGABYTES))
            found = read_numbers(self.layout, texts, list(places.values()), min(rows or MAX_ROWS, MAX_ROWS))
        count = len(found.lines)
        check_rows(self.path, count)
        if found.short_rows and found.short_rows[0] < count - 1:
            raise InputError(
                f"Line {found.lines[found.short_rows[0]]} of {self.path} has fewer than its {self.width} columns. Mend "
                "or delete it."
            )
        count -= len(found.short_rows)
        faults = found.gaps | found.mistyped
        return Columns(
            {name: found.values[place][:count] for name, place in places.items()},
            {name: faults[place] for name, place in places.items() if place in faults},
            found.comments,
        )

    def _finished_lines(self, texts: Iterator[str]) -> Iterator[str]:
        """Without a last line that has no line end, if the sampler may have stopped within its last number."""
        separator, previous = self.layout.separator, ""
        for text in texts:
            if not text.endswith("\n") and separator in (WHITE_SPACE, "\t"):  # which running samplers write
                above, _, last = (previous + text).rpartition("\n")
                cells, before = split_line(last, separator), split_line(above.rpartition("\n")[2], separator)
                is_whole = len(cells) == len(before) > 0 and len(cells[-1].lstrip("-")) >= len(before[-1].lstrip("-"))
                if not is_whole and not last.startswith("#"):
                    text = text.removesuffix(last)
            previous = text
            yield text


def open_text(path: Path) -> TextTable:
    """Read as far as is needed to know its layout."""
    with reading(path) as stream:
        layout, _ = find_layout(path, pieces(path, stream, 1000 * MAX_GIGABYTES), is_known)
    check_columns(path, layout.width)
    if not layout.header and layout.first_row == ["0", "1"]:  # no sample, but pandas's header for an array
        layout = replace(layout, above=[*layout.above, "0,1"])
    if layout.first_row and not any(map(is_known, layout.header)):
        for line in layout.above[-3:]:
            names = names_in(line)
            if len(names) > 2 and is_weight(names[0].text) and is_known(names[1].text):
                raise InputError(
                    f"The rows of {path} have {layout.width} columns, not {len(names)}. They must match the names in "
                    "its header."
                )
    return TextTable(path, layout)


def check_size(tables: Sequence[TextTable], what: str) -> None:
    """Refuse too many rows in these files together, before any row is parsed."""
    above, most_bytes = sum(len(table.layout.above) for table in tables), len(tables) * MAX_GIGABYTES * 10**9
    check_rows(what, survey([table.path for table in tables], most_bytes, MAX_ROWS + above).rows - above)
