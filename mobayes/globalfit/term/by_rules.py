"""The likelihood of plain spectra at given splittings, by a product rule over the other parameters.

For spectra k, which share the angles and each have an energy scale s and normalisations of their own,

    L(dm21, dm32) = ∫ dδ ds23² π(δ) π(s23²) ∏ₖ ∫ ds πₖ(s) exp(−χ²ₖ/2),

where χ²ₖ has the normalisations minimised in closed form. To integrate them instead changes ln L only by a constant.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mobayes.experiments.parameters import BEAM_ANGLES
from mobayes.globalfit.shortcut.count_table import mesh
from mobayes.globalfit.shortcut.model import MAX_NUMBERS, TabulatedModel
from mobayes.physics.angle_basis import angle_basis
from mobayes.physics.masses import Array

_MAX_NODES = 200_000


class _Detector:
    """One experiment's counts, with the rule over its own energy scale."""

    def __init__(self, model: TabulatedModel, counts: Array, largest_dm32: float) -> None:
        self.model, self.counts = model, counts
        self.widths = model.prior_widths / (1.2 if model.axes.energy_scale.free else 3)
        self.scale_rule = model.rules(self.widths).energy_scale
        self._tabulation = model.tabulation(self.scale_rule.nodes, largest_dm32)

    def log_likelihoods(self, dm21: float, abs_dm32: Array, basis: Array) -> Iterator[Array]:
        """For each |dm32|, −χ²/2 as [energy scale, pair of angles]. ``basis`` has a row for each pair."""
        for table in self._tabulation.counts(abs_dm32, dm21):  # at a reactor it has only the first function, 1
            yield self.model.poisson.of_one_spectrum(self.counts, table, basis[:, : table.shape[1]])

    def over_scale(self, log_l: Array) -> Array:
        """ln L for each pair of angles, averaged over the energy scale."""
        if len(log_l) == 1:
            return log_l[0]
        return _log_average(log_l, self.scale_rule.weights)


class ProductRuleLikelihood:
    """ln L of one ordering, for a model and counts [bin] of each experiment. It raises if the rule is too large."""

    def __init__(self, models: Sequence[TabulatedModel], counts: Sequence[Array], largest_dm32: float) -> None:
        self._detectors = [_Detector(*each, largest_dm32) for each in zip(models, counts, strict=True)]
        # Information adds, so the product is narrower in the angles than any of its factors.
        shared = sum(each.widths[BEAM_ANGLES] ** -2 for each in self._detectors) ** -0.5
        all_rules = []
        for detector in self._detectors:
            widths = detector.widths.copy()
            widths[BEAM_ANGLES] = shared
            all_rules.append(detector.model.rules(widths))
        delta = max((rules.delta for rules in all_rules), key=lambda rule: len(rule.nodes))
        s23sq = max((rules.s23sq for rules in all_rules), key=lambda rule: len(rule.nodes))
        self._weights = np.outer(delta.weights, s23sq.weights).ravel()
        self._basis = angle_basis(mesh([delta.nodes, s23sq.nodes]))
        numbers_per_pair = sum(each.scale_rule.nodes.size * each.counts.size for each in self._detectors)
        self.numbers_per_node = len(self._weights) * numbers_per_pair
        self.most_nodes = min(_MAX_NODES, 40 * MAX_NUMBERS // self.numbers_per_node)
        self.frequency = max(model.frequency for model in models)

    def marginal(self, dm21: Array, abs_dm32: Array) -> Array:
        """The module's ln L, as [dm21, |dm32|]."""
        rows = []
        for value in dm21:
            by_angles = sum(
                np.array([detector.over_scale(each) for each in detector.log_likelihoods(value, abs_dm32, self._basis)])
                for detector in self._detectors
            )
            rows.append(_log_average(np.transpose(by_angles), self._weights))
        return np.array(rows)

    def lowest_chi2(self, dm21: float, abs_dm32: float) -> tuple[list[float], float]:
        """The lowest χ² on the rules at those splittings: of each experiment alone, and of all at the same angles."""
        chi2 = []
        for detector in self._detectors:
            (log_l,) = detector.log_likelihoods(dm21, np.array([abs_dm32]), self._basis)
            chi2.append(-2 * log_l.max(axis=0))
        return [float(each.min()) for each in chi2], float(np.sum(chi2, axis=0).min())


def _log_average(log_l: Array, weights: Array) -> Array:
    """ln Σ weight · L along the first axis. SciPy's ``logsumexp`` would take as long as the likelihood itself."""
    peak = log_l.max(axis=0)
    return peak + np.log(weights @ np.exp(log_l - peak))
