"""A quick approximation of a slow term, to draw samples with. The weights then divide it out."""

from dataclasses import dataclass

import numpy as np

from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses, Ordering, Real, Window

_LN_LIGHTEST = (np.log(1e-6), np.log(1e3))
_NODES = (640, 3, 9)  # along ln m_lightest, dm21 and |dm31|
_LOWEST = -1e7  # of ln L
_LARGEST_FALL = 2.0  # of ln L below a neighbouring node, so that no weight is large beside a step


@dataclass(frozen=True, kw_only=True, eq=False)
class Surrogate(Term):
    """A term's ln L for one ordering, linear between the nodes of a grid and constant beyond it."""

    term: Term
    ends: Array  # [coordinate, low and high]
    values: Array

    @classmethod
    def of(cls, term: Term, ordering: Ordering, window: Window) -> "Surrogate":
        from scipy.ndimage import maximum_filter

        ends = np.array([_LN_LIGHTEST, *window])
        axes = (np.linspace(low, high, count) for (low, high), count in zip(ends, _NODES, strict=True))
        ln_lightest, dm21, abs_dm31 = np.meshgrid(*axes, indexing="ij")
        values = term.log_likelihood(Masses.from_lightest(ordering, np.exp(ln_lightest), dm21, abs_dm31))
        values = np.maximum(values, _LOWEST)
        values = np.maximum(values, maximum_filter(values, 3, mode="nearest") - _LARGEST_FALL)
        return cls(name=term.name, term=term, ends=ends, values=values)

    def log_likelihood(self, masses: Masses) -> Real:
        from scipy.ndimage import map_coordinates

        ln_lightest = np.log(np.maximum(masses.lightest, 1e-300))
        points = np.array(np.broadcast_arrays(ln_lightest, masses.dm21, np.abs(masses.dm31)))
        low, high = self.ends.T[:, :, None]
        places = np.clip((points.reshape(3, -1) - low) / (high - low), 0, 1) * (np.array(_NODES)[:, None] - 1)
        return map_coordinates(self.values, places, order=1, mode="nearest").reshape(points.shape[1:])

    def sum_landmarks(self) -> tuple[float, ...]:
        return self.term.sum_landmarks()
