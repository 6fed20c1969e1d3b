"""Results saved with ``--json``."""

import json
from typing import Annotated, Any

import msgspec

from mobayes.core.errors import InputError, finite
from mobayes.core.files import PathLike, read_text
from mobayes.formats.scans import is_map, read_map, with_scan
from mobayes.results.bayes_factor import FORMAT_VERSION, BayesFactor
from mobayes.results.evidence import Evidence
from mobayes.results.scan_map import ScanMap
from mobayes.results.table import Table

MAX_MEGABYTES = 100


class _Record(msgspec.Struct):
    param: str
    data: str
    engine: str
    ln_b: float
    ln_b_error: float
    NO: Evidence
    IO: Evidence
    likelihood: str = ""
    settings: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    input_error: float = 0.0
    inputs: tuple[dict[str, Any], ...] = ()
    label: str = ""
    tex: str = ""
    mobayes_version: str = ""
    prior_odds: Annotated[float, msgspec.Meta(gt=0)] = 1.0


def load_results(path: PathLike) -> Table | ScanMap:
    """Read what a command printed with ``--json``. The table of a scan's points has the whole scan as ``scan``.

    Args:
        path: The saved output. Of an explanation or a posterior, the Bayes factor is read.
    """
    try:
        document = json.loads(read_text(path, MAX_MEGABYTES))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Save results with --json.") from None
    entries = document if isinstance(document, list) else [document]
    if is_map(entries):
        return read_map(entries, str(path))
    results = Table(_result(entry, f"Record {index + 1} of {path}") for index, entry in enumerate(entries))
    return with_scan(results, entries, str(path))


def _result(entry: Any, place: str) -> BayesFactor:
    version = entry.get("format_version", 1) if isinstance(entry, dict) else 1
    if not isinstance(version, int):
        raise InputError(f"{place} is not a mobayes result: `format_version` must be a number, not {version!r}.")
    if version != FORMAT_VERSION:
        raise InputError(f"{place} has format version {version}, which this mobayes does not know. Upgrade mobayes.")
    try:
        record = msgspec.convert(entry, _Record)
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is not a mobayes result: {error}.") from None
    for number in (record.ln_b_error, record.NO.ln_z, record.IO.ln_z, record.NO.kl, record.IO.kl):
        finite(number, f"{place}: each number")
    if record.ln_b_error < 0 or not abs(record.NO.ln_z - record.IO.ln_z - record.ln_b) < 1e-3:
        raise InputError(f"{place} contradicts itself: ln_b must be ln_z(NO) − ln_z(IO), with an error of 0 or more.")
    fields = msgspec.structs.asdict(record)
    del fields["ln_b"]
    fields["likelihood"] = record.likelihood or record.data
    return BayesFactor(**fields)
