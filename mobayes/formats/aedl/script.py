"""Works through the statements of an AEDL file in order, and keeps its settings and blocks.

Only arithmetic and the functions listed here are ever applied: nothing in a file runs as code.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from lark import Transformer_NonRecursive, v_args
from lark.exceptions import VisitError

from mobayes.core.errors import finite
from mobayes.formats.aedl import grids
from mobayes.formats.aedl.source import Files, Place
from mobayes.formats.aedl.syntax import Word, parse
from mobayes.formats.aedl.values import Assignment, Block, Flavour, Label, Labels, Sign, Weighted
from mobayes.physics.masses import Array

KINDS = ("nuflux", "flux", "cross", "energy", "channel", "rule", "sys")
LARGEST = 1e100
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
_FLAVOUR = re.compile(r"(nosc_)?(?:(e[lectron]*)|(m[uon]*)|t[au]*)", re.IGNORECASE)  # GLoBES takes any of these letters
# Two names of one variable. The last to be set counts.
_SAME_AS = {"@stored_ions": "@stored_muons", "@flux_file_m": "@flux_file", "$parent_energy": "$emax"}
_COUNT_OF = {"$binsize": "$bins", "$sampling_stepsize": "$sampling_points"}
_COUNT_OF |= dict.fromkeys(("$lengthtab", "$densitytab"), "$densitysteps")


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
    found = _FLAVOUR.fullmatch(word)
    if found is None:
        return None
    number = 0 if found[2] else 1 if found[3] else 2
    return Flavour(number, oscillates=not found[1])


def _amended(kind: str, earlier: dict[str, Assignment], entries: dict[str, Assignment]) -> dict[str, Assignment]:
    """The entries of a block whose name is given again. A flux, a cross section or a sys block starts afresh."""
    if kind == "energy":  # a matrix stays until another is given, and comes before a Gaussian
        return {key: entry for key, entry in earlier.items() if key == "@energy"} | entries
    if kind not in ("channel", "rule"):
        return entries
    amended = earlier | entries
    for key, entry in entries.items():
        if key.startswith("@errordim_sys_") and key in earlier:  # the first has named the rule's function already
            amended[key] = earlier[key]
        elif "_multiex_errors_" in key and key in earlier:  # the sets are replaced one by one
            amended[key] = entry._replace(items=entry.items + earlier[key].items[len(entry.items) :])
    return amended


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
        if name.lower() in ("e", "electron", "m", "muon", "t", "tau"):
            raise name.place.error(f"{name} is a flavour, and cannot name a variable.")
        if not isinstance(value, np.ndarray if name.type == "LIST_NAME" else float):
            raise name.place.error("a name with % takes a list, and one without it a number.")
        self._variables[str(name)] = value

    def setting(self, key: Word, value: Any) -> Word:
        entries, name = self.script.settings.entries, _SAME_AS.get(key, str(key))
        entries[name] = Assignment((value,), key.place)
        if name in _COUNT_OF and isinstance(value, np.ndarray):  # a list sets its count, unless that is set already
            entries.setdefault(_COUNT_OF[name], Assignment((float(len(value)),), key.place))
        return key

    def entry(self, key: Word, *items: Any) -> tuple[str, Assignment]:
        return _SAME_AS.get(key, str(key)), Assignment(items, key.place)

    def block(self, kind: Word, label: Word, *body: Any) -> None:
        if kind not in KINDS:
            raise kind.place.error(f"{self._quoted(kind)} is not a kind of block: {', '.join(KINDS)}.")
        for setting in body:
            if isinstance(setting, Word) and setting not in ("$version", "$citation"):
                raise setting.place.error(f"GLoBES ignores {setting} inside a block. Move it out, or delete it.")
        entries: dict[str, Assignment] = dict(item for item in body if type(item) is tuple)
        title, named = f"{kind}({label})", self.script.blocks[kind.removeprefix("nu")]
        if earlier := named.get(label[1:]):
            if earlier.title != title:
                raise kind.place.error(f"{label} names a flux and a nuflux, whose units differ. Rename one.")
            entries = _amended(kind, earlier.entries, entries)
        named[label[1:]] = Block(title, kind.place, entries)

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
        value = self._variables.get(word, _flavour(word))
        if value is None:
            from_caller = (
                ", or, if the calling program sets it, give it under `variables` in the experiment's TOML file"
            )
            advice = "Set it above this line" + (from_caller if word.type == "NAME" else "")
            raise word.place.error(f"{self._quoted(word)} has no value. {advice}.")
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
        if not (np.abs(value) < LARGEST).all():
            raise word.place.error(f"the value at column {word.column} is not a finite number below {LARGEST:g}.")
        return value if np.ndim(value) else float(value)

    def _quoted(self, word: Word) -> str:
        """A bare word of a file without the mark is not repeated: that may be any file, such as one of passwords."""
        if word.place.path in self._marked or word.type != "NAME":
            return str(word)
        return f"the name at column {word.column}"


def _interpolation(place: Place, x: Array, y: Array, order: float, at: Array) -> Array:
    """Straight lines (order 1) or a natural cubic spline (order 2) through the points (x, y).

    Beyond an end, both follow the line through the last two points.
    """
    if order not in (1, 2):
        raise place.error("the third argument of interpolation must be 1 (linear) or 2 (cubic).")
    if len(x) != len(y) or len(x) <= order or np.any(np.diff(x) <= 0):
        raise place.error(f"interpolation needs {order + 1:g} or more increasing x, and one y for each.")
    inside = np.clip(at, x[0], x[-1])
    slopes = np.diff(y) / np.diff(x)
    beyond = (at - inside) * np.where(at < x[0], slopes[0], slopes[-1])
    if order == 1:
        return np.asarray(np.interp(inside, x, y) + beyond)
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(x, y, bc_type="natural")(inside) + beyond)
