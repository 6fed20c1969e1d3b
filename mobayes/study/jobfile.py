"""Job files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, hashes
from mobayes.formats.toml import decode, read_toml
from mobayes.study.options import Chains, OwnPresets, PathPair, Paths, option_types
from mobayes.study.preset_files import PresetTables
from mobayes.study.presets import Presets
from mobayes.study.sources.spectra import names_a_file
from mobayes.study.study import Study

# How the options that name files are written in TOML.
_FILE_TYPES: dict[Any, Any] = {
    PathLike | None: str | None,
    Paths | None: str | list[str] | None,
    Chains | None: str | list[str] | None,
    PathPair | None: tuple[str, str] | None,
    OwnPresets | None: str | dict[str, Any] | None,
}
_JobFile = msgspec.defstruct(
    "_JobFile",
    [
        ("params", str | list[str] | None, None),
        ("param", str | list[str] | None, None),  # as on the command line
        ("data", str | list[str] | dict[str, Any] | None, None),
        *((name, _FILE_TYPES.get(kind, kind), None) for name, (kind, _) in option_types().items()),
    ],
)


def read_job(job: PathLike | Mapping[str, Any]) -> Study:
    """The study that a TOML file describes, or a dict of the same fields."""
    if isinstance(job, Mapping):
        return _study(dict(job), "The job")
    fields = msgspec.structs.asdict(decode(read_toml(job), _JobFile, job))
    if isinstance(fields["data"], dict):
        for label, data in fields["data"].items():
            if not isinstance(data, str):
                raise InputError(
                    f"In {job}: the data '{label}' must be presets joined by '+'. A label with a dot needs quotes, "
                    "and the job's other fields must stand above [data]."
                )
    for name, (kind, _) in option_types().items():
        if kind in _FILE_TYPES and fields[name] is not None:
            fields[name] = _beside_job(name, fields[name], Path(job))
    return _study(fields, str(job))


def _study(fields: dict[str, Any], place: str) -> Study:
    param, params, data = fields.pop("param", None), fields.pop("params", None), fields.pop("data", None)
    if param is not None and params is not None:
        raise InputError(f"{place} has both 'param' and 'params'. Keep one.")
    return Study(params if param is None else param, data, **fields)


def _beside_job(option: str, value: Any, job: Path) -> Any:
    """The value of an option, with its paths counted from the job file."""
    if isinstance(value, dict):
        sources = PresetTables(value, job.parent, str(job)).sources()
        return Presets(sources, dict.fromkeys(sources, hashes(job)))
    if not isinstance(value, str):
        return [_beside_job(option, each, job) for each in value]
    if option == "experiment" and not names_a_file(value, job.parent):
        return value
    return str(job.parent / value)
