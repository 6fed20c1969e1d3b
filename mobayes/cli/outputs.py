"""The checks on a command's outputs. Every command passes through them before it starts.

An option is an output by its name, so a new command has nothing to remember. Any other argument that names a file is
an input, and so is every file that the command goes on to read.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from mobayes.core.errors import InputError
from mobayes.core.protection import check_writable, note_input, same_file, watching

PRINTED = "-"  # the value of --csv or --latex without a file
_OUTPUT_OPTIONS = {"--counts", "--csv", "--latex", "--output", "--samples", "--series"}
_SETTINGS_SUFFIXES = (".toml", ".yaml", ".yml", ".param", ".glb")  # read by mobayes, and never written
_JOB_FILES = ("job.json", "job.toml", ".lock", "runs", "chains", "failures")


@contextmanager
def checked_outputs(context: click.Context) -> Iterator[None]:
    """Refuse the outputs of a command that could not be written or would destroy something, then let it run."""
    outputs: list[str] = []
    arguments: list[str] = []
    printed = ["--json"] if context.params.get("as_json") else []
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if value is None:
            continue
        if not _OUTPUT_OPTIONS.intersection(parameter.opts):
            arguments += _strings(value)
        elif value == PRINTED and getattr(parameter, "flag_value", None) == PRINTED:
            printed += parameter.opts
        else:
            outputs += _files_of(parameter, value)
    if len(printed) > 1:
        raise InputError("Only one of --json, --csv and --latex can be printed. Give --csv or --latex a file name.")
    job = context.params.get("out")
    for path in outputs:
        _check_outside_jobs(path, job)
        if job is None or os.path.exists(job) or not same_file(Path(path).parent, job):  # or else the job makes it
            check_writable(path)
    with watching(outputs):
        for argument in arguments:
            note_input(argument)
        yield


def _strings(value: object) -> list[str]:
    if isinstance(value, tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _files_of(option: click.Parameter, value: str) -> list[str]:
    """The files that an output option stands for."""
    if option.metavar == "DIR":  # a report checks its own files, since it may replace only those that it wrote
        _check_outside_jobs(os.path.join(value, "index.html"), None)
        return []
    if value in ("", PRINTED):
        raise InputError(f"The option {option.opts[-1]} needs a file's name, not '{value}'.")
    if option.metavar == "ROOT":
        from mobayes.results.getdist_files import checked_files

        return checked_files(value)
    if option.metavar == "FIGURE":
        from mobayes.present.figures.canvas import figure_format

        figure_format(value)
    if os.path.isfile(value) and os.path.realpath(value).lower().endswith(_SETTINGS_SUFFIXES):
        # Stored results do not record the job file or presets behind them, so these are known by their kind.
        raise InputError(f"The output {value} would overwrite an input file of settings. Choose another name.")
    return [value]


def _check_outside_jobs(path: str, new_job: str | None) -> None:
    """Refuse a name that a job's directory keeps for itself. ``new_job`` is one that may not exist yet."""
    target = Path(os.path.realpath(path))
    if new_job is not None and Path(os.path.realpath(new_job)).is_relative_to(target):
        raise InputError(f"Cannot write {path}: it is a folder of the job. Name a file.")
    for entry in (target, target.parent):
        folder = entry.parent
        is_job = os.path.isdir(folder / "runs") and os.path.exists(folder / "job.json")
        if entry.name in _JOB_FILES and (is_job or (new_job is not None and same_file(folder, new_job))):
            raise InputError(
                f"The output {path} would overwrite or mix with the files of the job in {folder}. Choose another name."
            )
