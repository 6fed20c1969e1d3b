"""The blocks of a NuFIT file, found by their tags or by the names of their columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.tables.header import names_in
from mobayes.formats.tables.named import NamedTable, TableKind, parse_named_table
from mobayes.formats.tables.sizes import pieces
from mobayes.formats.tables.vocabulary import LARGE_SPLITTINGS, Name
from mobayes.formats.tables.vocabulary import Quantity as Q

MAX_MEGABYTES = 500  # unpacked; a release has 47,
MAX_KEPT_MEGABYTES = 100  # and 4 in the blocks that are read
_KIND = TableKind(MAX_MEGABYTES, 2_100_000, example=("dm21", "dm31", "chi2"))
_TAG = re.compile(r"(\w+(?:/\w+)*)\s+projection\b:?", re.IGNORECASE)
_TAG_OF = {Q.DM21: "DMS", Q.S12SQ: "T12", Q.S13SQ: "T13", Q.S23SQ: "T23", Q.DELTA: "DCP", Q.CHI2: "CHI2"}
_TAG_OF |= dict.fromkeys(LARGE_SPLITTINGS, "DMA")
_USUAL_NAME = {"DMS": "dm21", "DMA": "dm3l", "T12": "s12sq", "T13": "s13sq", "T23": "s23sq", "DCP": "delta"}
_READ = ({"DMS", "DMA"}, {"T13", "T12"}, {"DMS"}, {"DMA"})


@dataclass(frozen=True)
class _Heading:
    columns: list[str]  # NuFIT's tag for each
    names: list[str]
    is_tagged: bool
    start: int
    end: int

    @property
    def parameters(self) -> set[str]:
        return set(self.columns) - {"CHI2"}


class NufitFile:
    """The text of one file. Only the blocks that are asked for are parsed."""

    def __init__(self, path: PathLike, wanted: Sequence[set[str]] = _READ) -> None:
        self.path, self.text = path, _read_abridged(path, wanted)
        self._headings = list(_headings(self.text))

    def has(self, *parameters: str, tagged: bool = False) -> bool:
        return any(each.parameters == set(parameters) and (each.is_tagged or not tagged) for each in self._headings)

    def block(self, *parameters: str) -> NamedTable:
        """The projection on the parameters with these tags, such as DMS and DMA."""
        tag, ends = "/".join(parameters), [*(each.start for each in self._headings[1:]), len(self.text)]
        found = [
            (heading, self.text[heading.end : end])
            for heading, end in zip(self._headings, ends, strict=False)
            if heading.parameters == set(parameters)
        ]
        if not found:
            raise InputError(f"{self.path} has no block headed '# {tag} projection'. Give a whole NuFIT release file.")
        filled = [(heading, body) for heading, body in found if re.search(r"^[^#\n]*\d", body, re.MULTILINE)]
        if not filled:
            raise InputError(f"The {tag} block of {self.path} is empty, so the file is truncated or damaged.")
        if len(filled) > 1:
            raise InputError(f"{self.path} has {len(filled)} {tag} blocks. Give one file for each ordering of one fit.")
        heading, body = filled[0]
        first_line = 1 + self.text.count("\n", 0, heading.end)
        try:
            block = parse_named_table(self.path, iter([body]), _KIND, heading.names, first_line)
            for column in block.columns_of(*_TAG_OF.keys() - {Q.CHI2}):
                block.axis(column, block.names[column].quantity, default_unit=None)  # which names a damaged row
            return block
        except InputError as error:
            raise InputError(f"The {tag} block of {self.path} is truncated or damaged. {error}") from None


def _read_abridged(path: PathLike, wanted: Sequence[set[str]]) -> str:
    """The text of a file, with empty lines in place of the rows of NuFIT's blocks that are not ``wanted``."""
    kept: list[str] = []
    size, is_skipped = 0, False
    with reading(path) as stream:
        for piece in pieces(path, stream, MAX_MEGABYTES):
            parts, start = [], 0
            for heading in _headings(piece):
                parts += [_rows(piece[start : heading.start], is_skipped), piece[heading.start : heading.end]]
                # Only a tag shows for certain that a line heads a block of NuFIT's, and not a table of the user's.
                start, is_skipped = heading.end, heading.is_tagged and heading.parameters not in wanted
            kept.append("".join([*parts, _rows(piece[start:], is_skipped)]))
            size += len(kept[-1])
            if size > MAX_KEPT_MEGABYTES * 10**6:
                raise InputError(
                    f"{path} has more than the limit of {MAX_KEPT_MEGABYTES} MB in the tables that are read."
                )
    return "".join(kept)


def _rows(text: str, is_skipped: bool) -> str:
    return "\n" * text.count("\n") if is_skipped else text


def _headings(text: str) -> Iterator[_Heading]:
    """The lines that open blocks. Each has the h of "chi" or the j of "projection", which no number has."""
    spans = set()
    for letter in "hHjJχ":  # str.find crosses a 47 MB file far faster than a regular expression does
        position = text.find(letter)
        while position >= 0:
            end = text.find("\n", position)
            end = len(text) if end < 0 else end
            spans.add((text.rfind("\n", 0, position) + 1, end))
            position = text.find(letter, end)
    for start, end in sorted(spans):
        line = text[start:end]
        tag = _TAG.search(line[:1000])
        tagged = [*tag[1].upper().split("/"), "CHI2"] if tag else []
        names: list[Name] = [name for name in names_in(re.sub('[,;|"]', " ", line)) if name.quantity in _TAG_OF]
        columns = [_TAG_OF[name.quantity] for name in names]
        if "CHI2" in columns and len(columns) > 1 and (not tag or sorted(columns) == sorted(tagged)):
            yield _Heading(columns, [name.text for name in names], tag is not None, start, end)
        elif tag and set(tagged[:-1]) <= set(_USUAL_NAME):
            yield _Heading(tagged, [*(_USUAL_NAME[each] for each in tagged[:-1]), "chi2"], True, start, end)
        elif tag:
            yield _Heading(tagged, [], False, start, end)
