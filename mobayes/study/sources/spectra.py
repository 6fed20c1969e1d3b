"""Long-baseline counts."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class SpectraSource(Source, frozen=True, kw_only=True):
    """A file of counts, read with an ``experiment``: a built-in one's name, or a file."""

    type = "spectra"
    path_fields = ("path", "experiment")
    options: ClassVar[dict[str, str]] = {"experiment": "experiment"}

    path: str
    experiment: str | None = None

    def load(self, name: str) -> Term:
        from mobayes.lbl.term import spectra_term

        spectra = spectra_term(self.path, self.experiment)
        return replace(spectra, name=name or spectra.name)

    def default_name(self) -> str:
        return ""

    def beside(self, folder: Path, fields: Iterable[str]) -> Self:
        if self.experiment is not None and not names_a_file(self.experiment, folder):
            fields = set(fields) - {"experiment"}
        return super().beside(folder, fields)


def names_a_file(experiment: str, folder: Path) -> bool:
    """Whether it is a file of the user's, and not a built-in experiment."""
    return bool(Path(experiment).suffix) or (folder / experiment).is_file()
