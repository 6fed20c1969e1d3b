"""Both orderings' L(m) on one grid of lightest masses, whose cells can be halved."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mobayes.inference.classes.lightest import AlongLightest
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.physics.masses import Array

_STEP = 0.05  # of ln m, from one edge to the next
_FINE = math.log(1e-4), math.log(10.0)  # outside this range of ln m the steps grow
_ROUGH = 1e-4  # the share of an integral by which a cell's Simpson and trapezoid sums may differ
_ROUNDS = 12
_MOST_CELLS = 20_000


class LightestMassGrid:
    """Cells in x, each with a node at both ends and in the middle. x is ln m if the curves hold a prior, and else m.

    ``log_l`` and ``error`` are [ordering, node], NO first.
    """

    def __init__(self, curves: Sequence[AlongLightest], low: float, high: float, step: float = _STEP) -> None:
        self.curves, prior = curves, curves[0].prior
        self.logarithmic = prior is not None
        beyond = np.cumsum(np.geomspace(2 * step, 30, 60))
        marks = np.array(prior.landmarks() if prior else (), dtype=float)
        ln_edges = np.concatenate([_FINE[0] - beyond, np.arange(*_FINE, step), _FINE[1] + beyond, marks])
        edges = np.concatenate([np.exp(ln_edges), *(curve.landmarks() for curve in curves)])
        edges = np.log(edges[edges > 0]) if self.logarithmic else edges[edges > 1e-6]
        edges = np.unique([low, *edges[(low < edges) & (edges < high)], high])
        self.x = np.sort(np.concatenate([edges, (edges[1:] + edges[:-1]) / 2]))
        self.log_l, self.error = self._evaluate(self.x)

    @property
    def lightest(self) -> Array:
        return self._mass(self.x)

    @property
    def cells(self) -> int:
        return len(self.x) // 2

    @property
    def ln_ratio(self) -> Array:
        """ln(L_NO / L_IO) at each node; NaN where both are zero."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.log_l[0] - self.log_l[1])

    def _mass(self, x: Array) -> Array:
        return np.exp(x) if self.logarithmic else x

    def _evaluate(self, x: Array) -> tuple[Array, Array]:
        found = np.array([curve(self._mass(x)) for curve in self.curves])
        return found[:, 0], found[:, 1]

    def halve(self, cells: NDArray[np.intp]) -> None:
        """Cut the cells of these numbers in two. Numbers beyond either end are ignored."""
        cells = np.unique(cells[(cells >= 0) & (cells < self.cells)])
        before = np.concatenate([2 * cells + 1, 2 * cells + 2])
        new = (self.x[before - 1] + self.x[before]) / 2
        log_l, error = self._evaluate(new)
        self.x = np.insert(self.x, before, new)
        self.log_l = np.insert(self.log_l, before, log_l, axis=1)
        self.error = np.insert(self.error, before, error, axis=1)

    def log_integrals(self, log_f: Array, weights: tuple[float, float, float] = (1 / 6, 4 / 6, 1 / 6)) -> Array:
        """ln ∫ f dx over each cell, by Simpson's rule, from ln f at the nodes along the last axis."""
        nodes = np.stack([log_f[..., :-1:2], log_f[..., 1::2], log_f[..., 2::2]], axis=-1)
        top = np.maximum(nodes.max(axis=-1), -1e300)
        with np.errstate(divide="ignore"):
            return np.asarray(top + np.log(np.exp(nodes - top[..., None]) @ weights * np.diff(self.x[::2])))

    def resolve(self, running: bool) -> None:
        """Halve cells until the whole integral is accurate; with ``running``, that up to every edge too."""
        for _ in range(_ROUNDS):
            simpson, trapezoid = self.log_integrals(self.log_l), self.log_integrals(self.log_l, (0.25, 0.5, 0.25))
            so_far = np.logaddexp.accumulate(simpson, axis=1)
            total = np.maximum(so_far if running else so_far[:, -1:], -1e300)
            rough = (np.abs(np.exp(simpson - total) - np.exp(trapezoid - total)) > _ROUGH).any(axis=0)
            if not rough.any() or self.cells > _MOST_CELLS:
                return
            self.halve(np.flatnonzero(rough))

    def changes(self, uncertainties: InputUncertainties) -> Array:
        """[change, ordering, node]: what each column of :meth:`InputUncertainties.ratios` adds to ln L."""
        ratios = [uncertainties.ratios(curve.masses(self.lightest)) for curve in self.curves]
        return np.log(ratios).transpose(2, 0, 1)
