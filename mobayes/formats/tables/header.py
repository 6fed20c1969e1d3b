"""Which line above a table names its columns, and what the other lines there mention."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from mobayes.formats.tables.cells import looks_numeric
from mobayes.formats.tables.lines import SEPARATORS, WHITE_SPACE, is_row, split_line, trimmed
from mobayes.formats.tables.vocabulary import Name, read_name, read_unit

IsKnown = Callable[[str], bool]

_NEAREST_LINES = 200  # the header is among this many lines at the top, or just above the rows
_MOST_WORDS = 8  # of one name
_LONGEST_PROSE = 1000  # characters; a longer line has no names with spaces in them
_COMMENT_MARK = re.compile(r"^ *(?:[#%!]+|//) *(?:columns?\s*[:=]\s*)?", re.IGNORECASE)
_ONE_COLUMN = re.compile(r"(?:col(?:umn)?\.?\s*)?[(\[]?(\d+)[)\]:.=\s-]*?[)\]:.=\s]\s*(\D.*|2.*)", re.IGNORECASE)
_WORD = re.compile(r"\S+(?:\s+\[[^\]]*\]\S*|\s+\([^)]*\)\S*)*")  # with any unit in brackets
_QUOTED_RESULT = re.compile(r"\S+\s*[=:]\s*[-+]?\d+(?:\.\d*)?(?![\w.]|\s*(?:ln|log))")  # as in "chi2 = 5"
_VERSUS = re.compile(r"\s(vs\.?|versus|against)\s", re.IGNORECASE)
_TITLE_WORD = re.compile(r"vs\.?|versus|against|for|from|with|as|the|a|profile|scan|table|results?", re.IGNORECASE)


@dataclass(frozen=True)
class TableShape:
    """What a header has to fit."""

    separator: str
    filled: int  # the cells of a row, up to the last that is not empty; 0 if no row shows it
    cells: int  # with the empty ones at its end
    has_index: bool  # its first column labels the rows, and may lack a name


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int  # counted from 1
    known: int  # how many of the names are
    is_like_rows: bool  # whether it is cut by their separator, and has a name for every column


def find_header(above: list[str], shape: TableShape, is_known: IsKnown) -> Header | None:
    """The line with a name for each column and the most known names. Of equals, the one nearest the rows."""
    lines = list(enumerate(above, 1))
    if len(lines) > 2 * _NEAREST_LINES:
        lines = lines[:_NEAREST_LINES] + lines[-_NEAREST_LINES:]
    found = []
    for number, line in lines:
        for names, is_like_rows in _fitting_names(line, shape, is_known):
            if names[0] != "labels":  # anesthetic's row of TeX below the names
                found.append(Header(names, number, sum(map(is_known, names)), is_like_rows))
    if listed := _listed_names(lines, shape.filled):
        found.append(Header(listed, len(above), sum(map(is_known, listed)), is_like_rows=False))
    if not found:
        return None
    best = max(found, key=lambda header: (header.known, is_row(above[header.line - 1]), header.line))
    best = next(header for header in found if header.names == best.names)  # a repeat would hide the rows above it
    return replace(best, names=_completed(best.names, above[best.line :], shape.separator))


def names_in(line: str) -> list[Name]:
    """The words of a line as names. Words that together make a known name, such as "Sum m_nu [eV]", are one."""
    words, names = _WORD.findall(_COMMENT_MARK.sub("", line)), []
    if len(line) > _LONGEST_PROSE:
        return [read_name(word) for word in words]
    while words:
        joined = (" ".join(words[:count]) for count in range(min(len(words), _MOST_WORDS), 1, -1))
        name = next((text for text in joined if _is_one_name(text)), words[0])
        names.append(read_name(name.strip(",;")))
        words = words[len(_WORD.findall(name)) :]
    return names


def mentioned_in(line: str) -> list[Name]:
    """The known names in a line of prose. Single letters and quoted results are left out."""
    return [
        name for name in names_in(_QUOTED_RESULT.sub("", line[:_LONGEST_PROSE])) if name.is_known and len(name.text) > 2
    ]


def is_title(line: str) -> bool:
    """Whether a line has a number or a word that no list of names has."""
    unknown = [name.text for name in names_in(line) if not name.is_known]
    return any(looks_numeric(word) or (word != "a" and _TITLE_WORD.fullmatch(word)) for word in unknown)


def _is_one_name(words: str) -> bool:
    """In "dm32 NO IO", an ordering is a column of its own. A word of a title, as in "chi2 profile", ends no name."""
    name, last = read_name(words), words.split()[-1]
    return name.is_known and (name.ordering is None or last[0] in "([") and not _TITLE_WORD.fullmatch(last)


def _fitting_names(line: str, shape: TableShape, is_known: IsKnown) -> Iterator[tuple[list[str], bool]]:
    """Each way to cut a line into a name for every column, and whether the rows are cut so too."""
    text = _COMMENT_MARK.sub("", line)
    others = SEPARATORS if shape.filled else ()  # NumPy leaves the header's separator to the user
    for separator in dict.fromkeys((shape.separator, *others)):
        for cells in _cuts(text, separator):
            names = [re.sub(r"^\d+:", "", cell) for cell in trimmed(cells)]  # CLASS numbers its columns
            known = sum(map(is_known, names))
            is_surely_header = known >= min(2, len(names)) and not _VERSUS.search(text)
            if not names or (not known and any(map(looks_numeric, names))):
                continue
            if separator == shape.separator != WHITE_SPACE:
                if is_surely_header and len(names) < shape.filled <= len(cells):  # the last columns have no names
                    names = cells[: shape.filled]
                fits = shape.filled <= len(names) and (len(names) <= shape.cells or known > 0)
            elif is_surely_header or (separator == WHITE_SPACE and not is_title(text)):
                fits = shape.filled in (0, len(names))
            else:
                continue
            if fits:
                yield names, separator == shape.separator
            elif shape.has_index and len(names) == shape.filled - 1 and names[0]:
                yield ["", *names], False


def _cuts(text: str, separator: str) -> list[list[str]]:
    """Where spaces separate the names, they may also stand within one."""
    cuts = [split_line(text, separator)]
    if separator == WHITE_SPACE:
        cuts += [re.split(r"\s{2,}", text.strip()), [name.text for name in names_in(text)]]
    return cuts


def _listed_names(lines: list[tuple[int, str]], width: int) -> list[str]:
    """The names, if they have a line each, as in "column 1: Σ"."""
    matches = (_ONE_COLUMN.fullmatch(_COMMENT_MARK.sub("", line).strip()) for _, line in lines if not is_row(line))
    listed = {int(found[1]): found[2] for found in matches if found}
    if width > 1 and sorted(listed) in (list(range(width)), list(range(1, width + 1))):
        return [listed[number] for number in sorted(listed)]
    return []


def _completed(names: list[str], below: list[str], separator: str) -> list[str]:
    """With a row of units below the names, and the name that anesthetic gives its weights there."""
    names = list(names)
    for line in below[:3]:
        cells = split_line(_COMMENT_MARK.sub("", line), separator)
        if trimmed(cells) == ["", "weights"] and not names[1]:
            names[1] = "weights"
        elif len(cells) == len(names):
            names = [f"{name} {cell}" if read_unit(cell) else name for name, cell in zip(names, cells, strict=True)]
    return names
