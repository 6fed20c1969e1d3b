"""The names above a table of text, as Cobaya, NumPy, pandas, anesthetic or a spreadsheet writes them."""

import re

from mobayes.formats.chains.names import is_known
from mobayes.formats.chains.rows import TextTable, split_line

INDEX = "index"  # in place of the name of the row numbers that pandas writes first


def find_header(table: TextTable) -> list[str]:
    """The names of the columns, or nothing. Titles, remarks, labels and units may stand above or below them."""
    lines = [cells for line in table.above if (cells := _cells(line, table))]
    known = [place for place, cells in enumerate(lines) if any(map(is_known, cells))]
    if _anesthetic_index(lines) and len(lines) > 1:
        # The names come first, then perhaps a row of labels, and last a row that names the weights in the index.
        names = lines[-3] if len(lines) > 2 and lines[-2][0] == "labels" else lines[-2]
        return [INDEX, "weights", *names[2:]]
    fitting = [cells for cells in lines if len(cells) == table.width]
    if known_fitting := [lines[place] for place in known if len(lines[place]) == table.width]:
        names = max(reversed(known_fitting), key=lambda cells: sum(map(is_known, cells)))
    elif known and lines[known[-1]][0] == "weight":  # a header for certain, so it is the rows that are at fault
        names = lines[known[-1]]
    elif known and len(lines[-1]) == table.width - 1 and known[-1] == len(lines) - 1 and table.starts_as_index():
        names = ["", *lines[-1]]  # pandas and R can leave out the index's cell
    elif fitting:
        names = fitting[-2] if len(fitting) > 1 and fitting[-1][0] == "labels" else fitting[-1]
    else:
        return []
    if all(name.isdecimal() or not name for name in names):  # pandas numbers the columns of an array from 0
        names = [name and str(place) for place, name in enumerate(names, 1)]
    return [name or (str(place) if place > 1 else INDEX) for place, name in enumerate(names, 1)]


def _anesthetic_index(lines: list[list[str]]) -> bool:
    return bool(lines) and lines[-1][1:2] == ["weights"] and not any(lines[-1][2:]) and not lines[-1][0]


def _cells(line: str, table: TextTable) -> list[str]:
    """A header is separated like the rows if it can be. NumPy leaves that to the user."""
    text = re.sub(r"^ *#+ *", "", line)
    cells = [cell.strip() for cell in split_line(text, table.separator)]
    while len(cells) > table.width and not cells[-1]:
        cells.pop()
    if len(cells) == table.width or cells[1:2] == ["weights"]:
        return cells
    return re.sub(r'[,;|"]', " ", text).split()
