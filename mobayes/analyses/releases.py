"""A public release: what it holds, and what mobayes computes from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block, Printable
from mobayes.experiments.counts import counts_csv
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.profiled import packed
from mobayes.experiments.reactor.detector import ENERGIES
from mobayes.experiments.releases.catalogue import RELEASES, ReleaseContent, read_release
from mobayes.experiments.releases.daya_bay import Fuel
from mobayes.experiments.series import series_text
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.best_fit import best_fits
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.profiling import profiled_map
from mobayes.physics.masses import Array

_FLUX_ENERGIES = np.arange(1.8, 12.01, 0.05).round(2)  # MeV


@dataclass(frozen=True, eq=False, repr=False)
class PublicRelease(Printable):
    """The checked files of a release. ``experiment`` and ``counts`` serve any function of ``mobayes.lbl``."""

    content: ReleaseContent

    @property
    def experiment(self) -> AnyExperiment:
        return self.content.events().experiment

    @property
    def counts(self) -> Array:
        """The observed events, in the experiment's order of bins."""
        return np.array(self.content.events().counts[0])

    def counts_csv(self) -> str:
        """The same as the text of a counts file."""
        return counts_csv(self.counts, self.experiment)

    def series(self) -> str:
        """The JSON that mobayes ships: the maps of ``nova2020`` or ``t2k2023``, or the flux that Daya Bay measures."""
        name, spectra = self.content.name, self.content.spectra
        if spectra is None:
            found = {"maps": [packed(grids) for grids in self.content.maps]}
        elif name == "nova-2020":
            found = profiled_map(spectra).to_series()
        elif name == "daya-bay-2025":
            found = _flux(spectra, Fuel(self.content.folder))
        else:
            raise InputError(f"mobayes ships no series of {name}.")
        return series_text(name, f"{RELEASES[name].experiment}'s release ({RELEASES[name].source})", found)

    def to_dict(self) -> dict[str, Any]:
        content, about = self.content, RELEASES[self.content.name]
        sizes = dict.fromkeys(("events", "bins", "pulls"))
        if content.spectra is not None:
            design = content.spectra.design
            sizes = {"events": round(self.counts.sum()), "bins": design.bins, "pulls": len(design.pulls)}
        record = {"release": content.name, "source": about.source, **sizes, "ln_b_error": about.ln_b_error}
        return record | {
            "files": content.folder.hashes(),
            "altered": content.folder.altered,
            "notes": content.remarks(),
        }

    def blocks(self) -> list[Block]:
        record = self.to_dict()
        lines = [f"{record['release']} ({record['source']})"]
        lines.append(f"Files read: {len(record['files'])}, of which {len(record['altered']) or 'none'} altered")
        if record["events"] is not None:
            lines.append(f"{record['events']:,} events in {record['bins']} bins, with {record['pulls']} pulls")
        return ["\n".join(lines), f"In a fit it is {' '.join(record['notes'])}"]


def release(name: str, path: PathLike | None = None, *, altered: bool = False) -> PublicRelease:
    """Read a public release, and check each file against what was published.

    Args:
        name: ``daya-bay-2025``, ``juno-2025``, ``nova-2020`` or ``t2k-2023``.
        path: Its folder. Daya Bay's is found in the package ``dayabay-data-official``.
        altered: Whether to read files whose numbers differ from the published ones.
    """
    return PublicRelease(read_release(name, path, altered))


def _flux(spectra: Spectra, fuel: Fuel) -> dict[str, Any]:
    """w at the best fit, and its covariance with every other parameter free."""
    objective = Objective([spectra], spectra.experiment.priors().NO, "NO")
    free, (_, best) = np.flatnonzero(objective.high > objective.low), best_fits(objective, 1, {})
    (hessian,) = objective.expand(best, np.zeros(1, dtype=int), free, convex=True).hessian
    knots = np.flatnonzero([objective.names[column].startswith("flux_") for column in free])
    per_fission = fuel.energy_per_fission * (fuel.running + np.mean(list(fuel.spent.values()), axis=0))
    predicted = np.exp(np.interp(_FLUX_ENERGIES, ENERGIES, np.log(per_fission)))
    return {
        "energy_per_fission": round(fuel.energy_per_fission, 3),
        "energies": _FLUX_ENERGIES.tolist(),
        "predicted": [float(f"{each:.5g}") for each in predicted],
        "knots": fuel.knots.tolist(),
        "w": best[0, free[knots]].round(5).tolist(),
        "covariance": (2 * np.linalg.inv(hessian)[np.ix_(knots, knots)]).round(9).tolist(),
    }
