"""The density of Σ that a prior and the other data imply, which a cosmologist can use as a prior."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.formatting import Block, Printable, readable
from mobayes.inference.marginals import Density, Marginals
from mobayes.physics.masses import ORDERINGS, Ordering, match_ordering, sum_floor
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.scale import plain
from mobayes.study.analysis import Data
from mobayes.study.executor import only_result
from mobayes.study.options import ModelOptions, model_options
from mobayes.study.study import Study


@dataclass(frozen=True, repr=False, eq=False)
class SumDensity(Printable):
    """Each method takes Σ in eV, and ``"NO"``, ``"IO"`` or None, for both by their probabilities in ``result``."""

    result: BayesFactor
    floors: dict[Ordering, float]  # Σ with a massless state, at the best splittings
    densities: dict[Ordering, Density]  # of the orderings that are allowed

    def pdf(self, sums: ArrayLike, ordering: str | None = None) -> Any:
        """In 1/eV. Its integral over Σ is 1."""
        return plain(sum(share * density.pdf(sums) for density, share in self._parts(ordering)))

    def log_pdf(self, sums: ArrayLike, ordering: str | None = None) -> Any:
        """Its logarithm, which is −inf well below the floor."""
        with np.errstate(divide="ignore"):
            return plain(np.log(self.pdf(sums, ordering)))

    def cdf(self, sums: ArrayLike, ordering: str | None = None) -> Any:
        """The probability of a smaller Σ."""
        return plain(sum(share * density.cdf(sums) for density, share in self._parts(ordering)))

    def _parts(self, ordering: str | None) -> list[tuple[Density, float]]:
        if ordering is None or str(ordering).casefold() in ("both", "combined"):
            return [(density, self.result.probability(each)) for each, density in self.densities.items()]
        return [(self.densities[self.result.allowed(match_ordering(ordering))], 1.0)]

    def to_dict(self) -> dict[str, Any]:
        curves: dict[str, Any] = {
            ordering: {"floor": self.floors[ordering], "sum": each.curve[0].tolist(), "pdf": each.curve[1].tolist()}
            for ordering, each in self.densities.items()
        }
        return {"param": self.result.param, "data": self.result.data, "p_no": self.result.p_no, **curves}

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each ordering and value of Σ."""
        return [
            {"ordering": ordering, "sum": total, "pdf": height}
            for ordering, each in self.densities.items()
            for total, height in np.transpose(each.curve).tolist()
        ]

    def blocks(self) -> list[Block]:
        rows = [["Σ [eV]", "Probability", "Floor", "Median", "95% below"]]
        for ordering, density in self.densities.items():
            sums = self.floors[ordering], *density.quantile([0.5, 0.95])
            rows.append([ordering, f"{self.result.probability(ordering):.4f}", *(f"{each:.4g}" for each in sums)])
        return [f"The density of Σ under prior {self.result.prior_label} with {readable(self.result.label)}", rows]


def sum_density(param: str | Prior, data: Data | None = None, **options: Unpack[ModelOptions]) -> SumDensity:
    """The posterior of Σ, given a prior on the masses and data other than your own cosmology.

    >>> round(sum_density("E", "nufit6.1").pdf(0.08, "NO"), 2)
    0.1

    Args:
        param: The prior, as for :func:`evidence`.
        data: Oscillation data, and any others.
        options: Those of :func:`evidence` that change the priors or add to the data.
    """
    return density_of(Study.of_one(param, data, **model_options(options, "sum_density")))


def density_of(study: Study) -> SumDensity:
    """That of a study of one case."""
    case, result = study.only_case(), only_result(study)
    floors = {each: float(sum_floor(each, *case.likelihood.oscillation.best_fit(each))) for each in ORDERINGS}
    return SumDensity(result, floors, {each: Marginals(case.problem(each)).sum() for each in result.orderings})
