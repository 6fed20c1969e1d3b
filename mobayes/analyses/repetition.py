"""How each oscillation data set is drawn again for a p-value: as spectra, or as a Gaussian with a Δχ² of its own."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mobayes.analyses.combination import Combination
from mobayes.core.errors import InputError
from mobayes.experiments.dataset import measured_axes
from mobayes.experiments.parameter_grid import LARGE
from mobayes.experiments.parameters import DELTA, DM32, S23SQ
from mobayes.globalfit.term.oscillation import OscillationData, datasets_of
from mobayes.inference.frequentist.splittings import MeasuredSplitting, SplittingToys
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.masses import ORDERINGS, Ordering

if TYPE_CHECKING:
    from mobayes.experiments.spectra import Spectra

_BEAM_ANGLES = {"delta": DELTA, "s23sq": S23SQ}
_MOST_NODES = 2000


class Repetition:
    """The oscillation data of ``whole``, sorted by how they scatter.

    Attributes:
        expected: Under each true ordering, the sum of the terms' ``expected_delta_chi2``.
        with_expected, without_expected: The names of the terms that hold a Δχ² of their own.
        as_gaussians: The names of those that scatter as their nearest Gaussian.
    """

    def __init__(self, whole: Combination) -> None:
        if (samples := whole.term.samples) is not None:
            raise InputError(f"{samples.name} holds samples, which have no χ² and no toys. Use a map or Gaussians.")
        self._whole, self._gaussians = whole, list[MeasuredSplitting]()
        self._spectra: list[list[Oscillation]] = []
        self.expected = dict.fromkeys(ORDERINGS, 0.0)
        self.with_expected: list[str] = []
        self.without_expected: list[str] = []
        self.as_gaussians: list[str] = []
        beams = [term for term in whole.terms if measured_axes(datasets_of(term)) & _BEAM_ANGLES.keys()]
        groups = [[term] for term in whole.terms if not any(term is each for each in beams)]
        for group in filter(None, [*groups, beams]):
            if all(map(_spectra_of, group)):
                self._spectra.append(group)
            else:
                self._add_splitting(group)
                self._add_own_delta_chi2(group)

    @property
    def has_spectra(self) -> bool:
        return bool(self._spectra)

    def toys(self, truth: Ordering, abs_dm32: float) -> SplittingToys:
        """About that splitting, and the best fit of the other parameters."""
        if self._spectra:
            return self._with_spectra(truth, abs_dm32)
        fits = {each: self._whole.splitting(each) for each in ORDERINGS}
        nodes = {each: best + error * np.array([-1, 0, 1]) for each, (best, error) in fits.items()}
        return SplittingToys(truth, abs_dm32, self._gaussians, (), nodes)

    def _with_spectra(self, truth: Ordering, abs_dm32: float) -> SplittingToys:
        from mobayes.experiments.spectra import Spectra
        from mobayes.globalfit.profiling import profile_priors
        from mobayes.inference.frequentist.spectra import SpectraToys

        under = self._whole.posteriors.under
        joined = [Spectra.joined([each for term in group for each in _spectra_of(term)]) for group in self._spectra]
        priors = [profile_priors(each, keeps_beam_angles=True) for each in joined]
        low, high = max(each.NO.dm32.low for each in priors), min(each.NO.dm32.high for each in priors)
        allowed = {each: under[each].profile("dm32").nodes[0] for each in ORDERINGS}
        windows = {each: (max(low, nodes[0]), min(high, nodes[-1])) for each, nodes in allowed.items()}
        best = under[truth].best
        true_values = {DM32: abs_dm32} | {column: best[name] for name, column in _BEAM_ANGLES.items() if name in best}
        spectra = [SpectraToys(*pair, truth, true_values, windows) for pair in zip(joined, priors, strict=True)]
        nodes = {}
        for ordering, (start, end) in windows.items():
            step = min(self._whole.splitting(ordering)[1] / 2, *(each.finest_step(ordering) for each in spectra))
            nodes[ordering] = np.linspace(start, end, min(math.ceil((end - start) / step) + 1, _MOST_NODES))
        return SplittingToys(truth, abs_dm32, self._gaussians, spectra, nodes)

    def _add_splitting(self, group: Sequence[Oscillation]) -> None:
        if not any(term.measures_large_splitting for term in group):
            return
        if len(group) == 1 and group[0].gaussian_factors("NO") is not None:
            fits = {each: self._in_dm32(group[0], each) for each in ORDERINGS}
        else:
            alone = Combination(group)
            fits = {each: alone.splitting(each) for each in ORDERINGS}
            self.as_gaussians.append("+".join(term.name for term in group))
        mean, sd = ({each: fit[part] for each, fit in fits.items()} for part in (0, 1))
        self._gaussians.append(MeasuredSplitting(mean, sd))

    def _in_dm32(self, term: Oscillation, ordering: Ordering) -> tuple[float, float]:
        """The mean and width of a Gaussian in the large splitting, at the best dm21."""
        (factor,) = (each for each in term.outline(ordering) if each.of_dm31)
        dm21 = self._whole.posteriors.under[ordering].best["dm21"]
        return factor.mean - factor.of_dm21 * dm21 + (-dm21 if ordering == "NO" else dm21), factor.sd

    def _add_own_delta_chi2(self, group: Sequence[Oscillation]) -> None:
        """Data that share δCP or θ23 expect more together than the sum of what each expects."""
        stated = [term for term in group if term.expected_delta_chi2 is not None]
        for term in stated:
            assert term.expected_delta_chi2 is not None
            if term.delta_chi2 is None:
                raise InputError(f"'{term.name}' has an `expected_delta_chi2`, but no `delta_chi2` that was observed.")
            for ordering, expected in zip(ORDERINGS, term.expected_delta_chi2, strict=True):
                self.expected[ordering] += expected
        name = "+".join(term.name for term in group)
        if stated and len(group) == 1:
            self.with_expected.append(name)
        elif len(group) > 1 or group[0].delta_chi2:
            self.without_expected.append(name)


def _spectra_of(term: Oscillation) -> "list[Spectra]":
    """Those behind its maps, if it has nothing else. A stated ``expected_delta_chi2`` asks to treat them as a map."""
    if not isinstance(term, OscillationData) or term.expected_delta_chi2 is not None or LARGE not in term.measured:
        return []
    from mobayes.experiments.spectra import Spectra

    originals = [getattr(each, "original", None) for each in term.datasets]
    spectra = [each for each in originals if isinstance(each, Spectra)]
    return spectra if len(spectra) == len(originals) else []
