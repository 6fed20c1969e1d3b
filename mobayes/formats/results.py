"""Results saved with ``--json``."""

import json
import math
from typing import Annotated, Any, TypeVar

import msgspec

from mobayes.core.errors import InputError, finite, unknown_version
from mobayes.core.files import PathLike, read_text
from mobayes.physics.masses import Range
from mobayes.results.bayes_factor import FORMAT_VERSION, BayesFactor
from mobayes.results.evidence import RULED_OUT, Evidence, with_infinity
from mobayes.results.refusal import Refusal
from mobayes.results.table import Table

T = TypeVar("T")

MAX_MEGABYTES = 100
MAX_VALUES = 10_000_000  # which is more than --json writes in that size


class InputRecord(msgspec.Struct):
    """The entries of a result's ``inputs`` that are read again. Each kind of data adds others."""

    name: str = ""
    kind: str = ""
    source: str = ""
    label: str = ""
    tex: str = ""
    files: dict[str, str] = {}
    majorana_probability: float = 1.0
    matrix_elements: str = ""
    ln_b_majorana: float | None = None


class _Ranges(msgspec.Struct):
    bounds: Range = (0, 0)
    mu_range: Range = (0, 0)
    sigma_range: Range = (0, 0)


class _Settings(msgspec.Struct):
    prior: _Ranges = msgspec.field(default_factory=_Ranges)
    changed_ranges: dict[str, Any] = {}
    terms: list[dict[str, Any]] = []
    engine: dict[str, Any] = {}


class _Nested(msgspec.Struct):
    """What a result keeps as plain dicts, whose known entries must have their types too."""

    settings: _Settings = msgspec.field(default_factory=_Settings)
    inputs: list[InputRecord] = []


class _Record(msgspec.Struct):
    param: str
    data: str
    engine: str
    ln_b: float
    ln_b_error: Annotated[float, msgspec.Meta(le=1e100)]
    NO: Evidence
    IO: Evidence
    likelihood: str = ""
    settings: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    input_error: Annotated[float, msgspec.Meta(ge=0, le=1e100)] = 0.0
    inputs: tuple[dict[str, Any], ...] = ()
    label: str = ""
    tex: str = ""
    mobayes_version: str = ""
    prior_odds: Annotated[float, msgspec.Meta(gt=0)] = 1.0


def decoded(document: Any, record: type[T], place: str, what: str = "result") -> T:
    """A part of a saved file as its typed record. The refusal names the entry that is wrong or missing."""
    try:
        return msgspec.convert(document, record)
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is not a mobayes {what}: {error}.") from None


def read_entries(path: PathLike) -> list[Any]:
    """The records in a file."""
    text = read_text(path, MAX_MEGABYTES)
    if text.count(",") > MAX_VALUES:
        raise InputError(f"{path} has more than the limit of {MAX_VALUES:,} values for saved results.")
    try:
        document = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Save results with --json.") from None
    return document if isinstance(document, list) else [document]


def read_table(entries: list[Any], place: str) -> Table:
    """The Bayes factor in each record, and the rows that were refused."""
    table = Table()
    for index, entry in enumerate(entries):
        record = f"Record {index + 1} of {place}"
        if isinstance(entry, dict) and "refused" in entry:
            table.refused += decoded(entry["refused"], list[Refusal], record, "list of rows that were `refused`")
            if len(entry) == 1:
                continue
        table.append(_result(entry, record))
    return table


def check_version(entry: Any, place: str) -> None:
    version = entry.get("format_version", 1) if isinstance(entry, dict) else 1
    if not isinstance(version, int):
        raise InputError(f"{place} is not a mobayes result: `format_version` must be a number, not {version!r}.")
    if version != FORMAT_VERSION:
        raise unknown_version(place, version)


def _with_infinities(entry: Any) -> Any:
    """JSON has null for the ln Z of an ordering that is ruled out, and so for ln B."""
    for ordering, ln_b in (("NO", -math.inf), ("IO", math.inf)):
        side = entry.get(ordering) if isinstance(entry, dict) else None
        if with_infinity(side) is not side:
            entry = entry | {ordering: with_infinity(side), "ln_b": ln_b}
    return entry


def _result(entry: Any, place: str) -> BayesFactor:
    check_version(entry, place)
    record = decoded(_with_infinities(entry), _Record, place)
    decoded(entry, _Nested, place)
    sides = [side for side in (record.NO, record.IO) if side.error_method != RULED_OUT] or [record.NO]
    for number in (record.ln_b_error, *(number for side in sides for number in (side.ln_z, side.kl))):
        finite(number, f"{place}: each number")
    if record.ln_b_error < 0 or not math.isclose(record.NO.ln_z - record.IO.ln_z, record.ln_b, abs_tol=1e-3):
        raise InputError(f"{place} contradicts itself: ln_b must be ln_z(NO) − ln_z(IO), with an error of 0 or more.")
    fields = msgspec.structs.asdict(record)
    del fields["ln_b"]
    fields["likelihood"] = record.likelihood or record.data
    return BayesFactor(**fields)
