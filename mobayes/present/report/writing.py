"""From a study to the files of its report."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from mobayes.analyses.report_data import ReportData, gather_report_data, lead_prior
from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block, Printable, readable
from mobayes.core.pool import Workers
from mobayes.core.protection import watching
from mobayes.present.citations import cite
from mobayes.present.report import pictures
from mobayes.present.report.folder import Folder
from mobayes.present.report.page import page
from mobayes.results.table import Table
from mobayes.scale import checked_odds
from mobayes.study.analysis import DataSets
from mobayes.study.executor import Progress
from mobayes.study.jobfile import read_job
from mobayes.study.options import Options, documents_options, given_options
from mobayes.study.study import Params, Study

_TEXT_FILES = ("index.html", "results.json", "table.tex", "table.csv", "references.bib")


@dataclass(frozen=True, repr=False)
class Report(Printable):
    """What :func:`report` wrote. ``problems`` has a line for each row, part or figure that is missing."""

    directory: Path
    files: list[Path]
    results: Table  # with the rows that were ``refused``
    failures: list[str]  # the computations of rows that failed
    problems: list[str]

    def blocks(self) -> list[Block]:
        others = ", ".join(path.name for path in self.files[1:])
        return [readable(f"Wrote {self.files[0]}, and beside it {others}.")]

    def to_dict(self) -> dict[str, Any]:
        return {
            "directory": str(self.directory),
            "files": [path.name for path in self.files],
            "results": self.results.document(),
            "problems": self.problems,
        }


@documents_options
def report(
    study: PathLike | Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    *,
    params: Params = None,
    data: DataSets = None,
    lead: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    say: Callable[[str], None] = lambda message: None,
    **options: Unpack[Options],
) -> Report:
    """Write a page, tables, figures and references for a study into a directory.

    A row that is refused is listed with its cause, and the rest is reported. If all are, :class:`InputError` is raised.
    Of the files in the directory, only those of an earlier report that are unchanged are ever replaced.

    Args:
        study: A job file, or a dict of its fields. Without it, ``params``, ``data`` and the options are the study.
        output: The directory. It also keeps a sampler's runs, which the next report there resumes.
        params: The priors, as for :func:`table`.
        data: The data sets, likewise.
        lead: The prior under which the masses are given. Default: D-linear if the study has it, or else its first.
        workers: How many of a sampler's runs to do at a time. Default: 1.
        progress: Called with the number of a sampler's runs that are finished, and the number in all.
        say: Called with each message for the user.
    """
    if output is None:
        raise InputError("Name the report's directory, as in report('study.toml', output='report').")
    Workers.of(workers, None)
    folder = Folder(output)
    folder.check(_TEXT_FILES)  # before a large chain is read
    with watching(folder.paths(_TEXT_FILES)):  # any other file in the way is refused, be it an input or not
        request = _study(study, params, data, given_options(options))
        leading = lead_prior(request, lead)
        _read_inputs(request)
        folder.check([*_TEXT_FILES, *pictures.file_names(len(request.analyses))])
        report_data = gather_report_data(request, leading, folder.path, workers, progress, say)
        drawn, undrawn = pictures.draw(report_data)
        gaps = [gap for section in report_data.sections for gap in section.gaps]
        problems = [*report_data.results.refusals(), *report_data.failures, *gaps, *undrawn]
        files = _files(report_data, drawn, problems)
        for name in folder.write(files):
            say(f"{folder.path / name} is from an earlier report. It stays, since it has been changed.")
    return Report(
        folder.path, [folder.path / name for name in files], report_data.results, report_data.failures, problems
    )


def _study(job: PathLike | Mapping[str, Any] | None, params: Params, data: DataSets, options: dict[str, Any]) -> Study:
    if job is None:
        return Study(params, data, **options)
    if params is not None or data is not None or set(options) - {"prior_odds"}:
        raise InputError("Give either a study file or the options of an analysis, not both. Put them in the file.")
    study = read_job(job)
    if "prior_odds" in options:
        study.prior_odds = checked_odds(options["prior_odds"])
    return study


def _read_inputs(study: Study) -> None:
    """Read every file now, so that an output that would replace one is known before the work."""
    for analysis in study.analyses:
        with suppress(InputError):  # the rows that need a bad file are refused later
            for name, source in analysis.sources.items():
                with suppress(InputError):
                    study.presets.load(source, name)


def _files(report_data: ReportData, drawn: dict[str, pictures.Picture], problems: list[str]) -> dict[str, bytes]:
    results, bibtex = report_data.results, cite(report_data.results)
    texts = {
        "index.html": page(report_data, drawn, problems),
        "results.json": results.to_json(),
        "table.tex": results.to_latex(),
        "table.csv": results.to_csv(),
        "references.bib": bibtex,
    }
    files = {name: readable(text.rstrip("\n") + "\n").encode() for name, text in texts.items()}
    return files | {f"{name}.pdf": picture.pdf for name, picture in drawn.items()}
