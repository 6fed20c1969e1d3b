"""The releases that mobayes can read, and the one way in to their adapters."""

import hashlib
import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike
from mobayes.core.threads import one_thread
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.releases.events import Events
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.toml.fields import Exposure, Section
from mobayes.formats.map_grid import MapGrid
from mobayes.formats.release_folder import ReleaseFolder
from mobayes.likelihoods.curves.curve import digest
from mobayes.physics.masses import Ordering


class Release(NamedTuple):
    adapter: str  # the module
    experiment: str
    probe: str
    source: str
    caveat: str  # what is approximate, for every result
    ln_b_error: float | None = None


# The two beams together give a ln B that is higher than their joint fit's (arXiv:2510.19888). Their errors cover that.
RELEASES = {
    "daya-bay-2025": Release(
        "daya_bay",
        "Daya Bay",
        "reactor",
        "arXiv:2211.14988, doi:10.5281/zenodo.17587229",
        "refitted from the events of the collaboration's release, with its uncertainties as linear pulls.",
    ),
    "juno-2025": Release(
        "juno",
        "JUNO",
        "reactor",
        "arXiv:2511.14593",
        "refitted from the published spectrum of 59.1 days, with Daya Bay's flux and a simpler model than JUNO's own.",
    ),
    "nova-2020": Release(
        "nova",
        "NOvA",
        "beam",
        "arXiv:2108.08219",
        "refitted from the events of 2020. The release has no systematic errors, so its pulls are guesses.",
        ln_b_error=0.5,
    ),
    "t2k-2023": Release(
        "t2k",
        "T2K",
        "beam",
        "arXiv:2303.03222",
        "the product of the published marginals in dm32, s23² and δCP, without their correlations. They hold the "
        "reactor constraint on θ13, and are no profiles, so its part of Δχ² is rough.",
        ln_b_error=0.5,
    ),
}


@dataclass(frozen=True, eq=False)
class ReleaseContent:
    """It has either ``spectra``, or ``maps`` whose χ² add up."""

    name: str
    folder: ReleaseFolder
    spectra: Spectra | None = None
    maps: tuple[dict[Ordering, MapGrid], ...] = ()

    def events(self) -> Spectra:
        if self.spectra is None:
            raise InputError(f'{self.name} has no events, only curves. Use it as a preset of `type = "release"`.')
        return self.spectra

    def remarks(self) -> list[str]:
        altered = [f"{', '.join(self.folder.altered)} differ from what was published."] if self.folder.altered else []
        return [RELEASES[self.name].caveat, *altered]


class ReleaseSettings(Section, frozen=True, kw_only=True):
    """An experiment file that names a release."""

    release: str
    path: str | None = None
    altered: bool = False
    exposure: Exposure = 1.0

    def experiment(self, beside: Path) -> AnyExperiment:
        content = read_release(self.release, None if self.path is None else beside / self.path, self.altered)
        return content.events().experiment.with_exposure(self.exposure)


@one_thread()
def read_release(name: str, path: PathLike | None, altered: bool = False) -> ReleaseContent:
    """From its folder. If ``altered``, files whose numbers differ from the published ones are read all the same."""
    name = match_name(name, RELEASES, "release")
    published = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))[name]
    folder = ReleaseFolder(_folder(name, path), name, published, altered)
    with _blaming(folder):
        found = import_module(f"{__package__}.{RELEASES[name].adapter}").read(folder)
        if not isinstance(found, Events):
            return ReleaseContent(name, folder, maps=tuple(found))
        if not found.counts.min() >= 0:
            raise ValueError("a count is negative, or no number")
        return ReleaseContent(name, folder, Spectra(_experiment(name, found, folder), found.counts[None]))


def _folder(name: str, path: PathLike | None) -> Path:
    if name != "daya-bay-2025":
        if path is None:
            raise InputError(f"Give the `path` of the folder with the files of {name} ({RELEASES[name].source}).")
        return Path(path)
    if path is None:
        package = find_spec("dayabay_data_official")
        if package is None or package.origin is None:
            raise InputError(
                f"{name} is in the package dayabay-data-official. Install that, or mobayes with its extra 'releases'."
            )
        path = Path(package.origin).parent
    copies = Path(path) / "data" / "hdf5", Path(path) / "hdf5"  # among those in other formats
    return next((each for each in copies if each.is_dir()), Path(path))


@contextmanager
def _blaming(folder: ReleaseFolder) -> Iterator[None]:
    """An adapter counts on the published layout, so what goes wrong with altered files is theirs."""
    try:
        with np.errstate(divide="raise", invalid="raise"):
            yield
    except (LookupError, ValueError, TypeError, ArithmeticError) as error:
        if isinstance(error, InputError) or not folder.altered:
            raise
        raise InputError(
            f"With {', '.join(folder.altered)} altered, {folder.path} is no longer {folder.release}: {error}"
        ) from None


def _experiment(name: str, events: Events, folder: ReleaseFolder) -> CompiledExperiment:
    content = {
        "release": name,
        "files": hashlib.sha256(json.dumps(folder.digests, sort_keys=True).encode()).hexdigest(),
        "events": {RELEASES[name].experiment: digest(events.counts[None])},
        "exposure": 1.0,
        "borrows": list(events.borrows),
        "largest_dm32": events.priors.NO.dm32.bounds[1],
        "ln_b_error": RELEASES[name].ln_b_error or 0.0,
    }
    return CompiledExperiment(name, events.design, events.priors, ParameterPrior.fixed(1.0), content, folder.paths())
