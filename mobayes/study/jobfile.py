"""Job files."""

from pathlib import Path

import msgspec

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.toml import decode, read_toml
from mobayes.study.options import FILE_OPTIONS, Options
from mobayes.study.plan import Plan


class _JobFile(Options, kw_only=True, frozen=True):
    params: str | list[str] | None = None
    param: str | list[str] | None = None  # as on the command line
    data: str | list[str] | None = None


def read_job(path: PathLike) -> Plan:
    job = decode(read_toml(path), _JobFile, path)
    if job.param is not None and job.params is not None:
        raise InputError(f"{path} has both 'param' and 'params'. Keep one.")
    folder, files = Path(path).parent, {name: getattr(job, name) for name in FILE_OPTIONS if getattr(job, name)}
    beside_job = {
        name: str(folder / value) if isinstance(value, str) else tuple(str(folder / each) for each in value)
        for name, value in files.items()
        if name != "experiment" or Path(value).suffix or (folder / value).is_file()  # or else it names a preset
    }
    job = msgspec.structs.replace(job, **beside_job)
    return Plan(job.params if job.param is None else job.param, job.data, job)
