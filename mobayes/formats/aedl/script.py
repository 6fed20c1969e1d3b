"""Works through the statements of an AEDL file in order, and keeps its settings and blocks.

Only arithmetic and the functions listed here are ever applied: nothing in a file runs as code.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from lark import Transformer_NonRecursive, v_args
from lark.exceptions import VisitError

from mobayes.core.errors import finite
from mobayes.formats.aedl import grids
from mobayes.formats.aedl.source import Files, Place
from mobayes.formats.aedl.syntax import Word, parse
from mobayes.formats.aedl.values import Block, Entry, Flavour, Label, Labels, Sign, Weighted
from mobayes.physics.masses import Array

KINDS = ("nuflux", "flux", "cross", "energy", "channel", "rule", "sys")
MAX_NUMBERS = 20_000_000  # in all the lists that are written or computed; DUNE has 130,000

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_FUNCTIONS = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
}
_FLAVOURS = {"e": 0, "electron": 0, "m": 1, "muon": 1, "t": 2, "tau": 2}


class Script(NamedTuple):
    settings: Block
    blocks: dict[str, dict[str, Block]]  # by kind, then by name; a nuflux is kept among the fluxes


def run(files: Files, variables: Mapping[str, float]) -> Script:
    """``variables`` are those that the file expects from the calling program."""
    statements = _Statements(files, variables)
    try:
        with np.errstate(all="ignore"):
            statements.transform(parse(files))
    except VisitError as error:
        raise error.orig_exc from None
    return statements.script


def _flavour(word: str) -> Flavour | None:
    plain = word.lower().removeprefix("nosc_")
    return Flavour(_FLAVOURS[plain], plain == word.lower()) if plain in _FLAVOURS else None


@v_args(inline=True)
class _Statements(Transformer_NonRecursive):
    """Each public method gives the value of the grammar's rule of that name."""

    def __init__(self, files: Files, variables: Mapping[str, float]) -> None:
        super().__init__(visit_tokens=False)
        self.script = Script(Block("the experiment", Place(files.top, 1)), {kind: {} for kind in KINDS[1:]})
        self._marked = files.marked
        self._variables: dict[str, Any] = {name: finite(value, name) for name, value in variables.items()}
        self._numbers_left = MAX_NUMBERS

    def variable(self, name: Word, value: Any) -> None:
        if _flavour(name):
            raise name.place.error(f"{name} is a flavour, and cannot name a variable.")
        if not isinstance(value, np.ndarray if name.type == "LIST_NAME" else float):
            raise name.place.error("a name with % takes a list, and one without it a number.")
        self._variables[str(name)] = value

    def setting(self, key: Word, value: Any) -> None:
        self.script.settings.entries[str(key)] = Entry((value,), key.place)

    def entry(self, key: Word, *items: Any) -> tuple[str, Entry]:
        return str(key), Entry(items, key.place)

    def block(self, kind: Word, label: Word, *body: Any) -> None:
        if kind not in KINDS:
            raise kind.place.error(f"{self._quoted(kind)} is not a kind of block: {', '.join(KINDS)}.")
        entries: dict[str, Entry] = dict(item for item in body if type(item) is tuple)
        self.script.blocks[kind.removeprefix("nu")][label[1:]] = Block(f"{kind}({label})", kind.place, entries)

    def sign(self, word: Word) -> Sign:
        return Sign(word == "-")

    def text(self, word: Word) -> str:
        return word[1:-1]

    def label(self, word: Word) -> Label:
        return Label(word[1:])

    def labels(self, *words: Word) -> Labels:
        return Labels(tuple(word[1:] for word in words))

    def weighted(self, coefficient: Any, label: Word) -> Weighted:
        if not isinstance(coefficient, float) or coefficient < 0:
            raise label.place.error(f"the coefficient of {label} must be a number that is not negative.")
        return Weighted(coefficient, label[1:])

    def number(self, word: Word) -> float:
        return self._checked(float(word), word)

    def numbers(self, word: Word) -> Array:
        return self._checked(np.fromstring(word[1:-1], sep=","), word)

    def listed(self, brace: Word, *items: Any) -> Array:
        if not all(isinstance(item, float) for item in items):
            raise brace.place.error("a list can hold only numbers.")
        return self._checked(np.array(items, dtype=float), brace)

    def name(self, word: Word) -> Any:
        if word in self.script.settings:
            return self.script.settings.entries[word].items[0]
        value = _flavour(word) or self._variables.get(word)
        if value is None:
            raise word.place.error(f"{self._quoted(word)} has no value. Set it above this line.")
        return value

    def with_sign(self, sign: Word, value: Any) -> Any:
        return self.operation(0.0, sign, value)

    def operation(self, left: Any, operator: Word, right: Any) -> float:
        if not (isinstance(left, float) and isinstance(right, float)):
            raise operator.place.error(f"{operator} applies only to numbers.")
        return self._checked(_OPERATIONS[operator](left, right), operator)

    def call(self, function: Word, *arguments: Any) -> Any:
        kinds = tuple("list" if isinstance(value, np.ndarray) else type(value).__name__ for value in arguments)
        match str(function), kinds:
            case name, ("float",) | ("list",) if name in _FUNCTIONS:
                value = _FUNCTIONS[name](arguments[0])
            case ("copy", ("list",)) | ("echo" | "echon" | "line", ("float",) | ("list",)):
                value = arguments[0]
            case "reverse", ("list",):
                value = arguments[0][::-1]
            case "bincenter", ():
                value = grids.centres(grids.bin_edges(self.script.settings))
            case "samplingbincenter", ():
                value = grids.centres(grids.sampling_edges(self.script.settings))
            case "interpolation", ("list", "list", "float", "list"):
                self._checked(arguments[0], function)
                value = _interpolation(function.place, *arguments)
            case _:
                raise function.place.error(f"{self._quoted(function)} is not a function that takes these arguments.")
        return self._checked(value, function)

    def _checked(self, value: Any, word: Word) -> Any:
        self._numbers_left -= np.size(value)
        if self._numbers_left < 0:
            raise word.place.error(f"the experiment's lists exceed the limit of {MAX_NUMBERS:,} numbers in all.")
        if not np.isfinite(value).all():
            raise word.place.error(f"the value at column {word.column} is not a finite number.")
        return value if np.ndim(value) else float(value)

    def _quoted(self, word: Word) -> str:
        """A bare word of a file without the mark is not repeated: that may be any file, such as one of passwords."""
        if word.place.path in self._marked or word.type != "NAME":
            return str(word)
        return f"the name at column {word.column}"


def _interpolation(place: Place, x: Array, y: Array, order: float, at: Array) -> Array:
    """Straight lines (order 1) or a natural cubic spline (order 2) through the points (x, y)."""
    if order not in (1, 2):
        raise place.error("the third argument of interpolation must be 1 (linear) or 2 (cubic).")
    if len(x) != len(y) or len(x) <= order or np.any(np.diff(x) <= 0):
        raise place.error(f"interpolation needs {order + 1:g} or more increasing x, and one y for each.")
    slack = 1e-9 * (x[-1] - x[0])
    if np.any(at < x[0] - slack) or np.any(at > x[-1] + slack):
        raise place.error("interpolation is asked for a point outside the range of its x.")
    if order == 1:
        return np.interp(at, x, y)
    from scipy.interpolate import CubicSpline

    return CubicSpline(x, y, bc_type="natural")(at)
