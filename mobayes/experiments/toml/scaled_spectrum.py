"""A tabulated spectrum under an energy scale, at fixed true energies.

The scale slides the table's kinks and ends across the nodes, where sampling it would make the counts jump. So each node
gets the mean of the scaled spectrum, weighted by the node's Lagrange polynomial on its Gauss-Legendre panel. That is
exact for any table, as long as the rest of the integrand is a polynomial on each panel.
"""

import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

from mobayes.experiments.toml.channels import SpectrumShape
from mobayes.experiments.toml.response import PANEL_NODES, EnergyRule, spectrum_density
from mobayes.physics.masses import Array

_WIDTHS = 6.0  # standard deviations of the scale, within which the means are interpolated
_STRETCHES = 241
_NODES, _WEIGHTS = leggauss(4)  # exact for a line times a polynomial of a panel


class ScaledSpectrum:
    """``rule`` is from ``energy_rule``, and ``sd`` is that of the energy scale."""

    def __init__(self, shape: SpectrumShape, rule: EnergyRule, sd: float) -> None:
        from scipy.interpolate import CubicSpline  # slow to import, and few experiments need it

        self._energies, self._knots = rule.nodes, np.array(shape.energies)
        self._values = spectrum_density(shape, self._knots)
        self._middles = rule.nodes.reshape(-1, PANEL_NODES).mean(axis=1)
        self._halves = rule.weights.reshape(-1, PANEL_NODES).sum(axis=1) / 2
        self._panels = np.append(self._middles - self._halves, self._middles[-1] + self._halves[-1])
        self._from_moments = legvander(leggauss(PANEL_NODES)[0], PANEL_NODES - 1) * (np.arange(PANEL_NODES) + 0.5)
        stretches = 1 + sd * np.linspace(-_WIDTHS, _WIDTHS, _STRETCHES)
        self._spline = CubicSpline(stretches, [self._means(each) for each in stretches], extrapolate=False)

    def __call__(self, energies: Array, stretches: Array) -> Array:
        """As [energy, stretch], for some of the rule's energies."""
        means = self._spline(stretches)
        for far in np.flatnonzero(np.isnan(means[:, 0])):
            means[far] = self._means(stretches[far])
        return means.T[np.searchsorted(self._energies, energies)]

    def _means(self, stretch: float) -> Array:
        cuts = np.union1d(self._panels, np.clip(stretch * self._knots, self._panels[0], self._panels[-1]))
        panel, half = np.searchsorted(self._panels, cuts[:-1], side="right") - 1, np.diff(cuts)[:, None] / 2
        energy = cuts[:-1, None] + half * (_NODES + 1)
        events = half * _WEIGHTS * np.interp(energy / stretch, self._knots, self._values, 0, 0) / stretch
        legendre = legvander((energy - self._middles[panel, None]) / self._halves[panel, None], PANEL_NODES - 1)
        first_pieces = np.searchsorted(panel, np.arange(len(self._middles)))
        moments = np.add.reduceat(np.einsum("pn,pnj->pj", events, legendre), first_pieces)
        return (moments @ self._from_moments.T / self._halves[:, None]).ravel()
