"""A smooth ln L of two variables whose values are sampled: each is costly, and has an error of its own."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import RectBivariateSpline
from scipy.special import softmax

from mobayes.globalfit.splines import spline_matrix
from mobayes.globalfit.term.surface import OnGrid, highest_point
from mobayes.physics.masses import Array

Sampled = Callable[[Array, Array, Array], tuple[Array, Array]]  # values and errors, from x, y and the errors wanted

FEWEST_NODES = 5
_SAMPLING_ERROR = 0.003  # of ln of the weighted integral
_TOLERANCE = 0.002  # of the same, from the interpolation in one interval
_ROUGH = 0.1  # the error of a node that hardly matters
_BETWEEN = 8  # points in an interval, on which the posterior is summed
_MOST_ROUNDS = 12


class SampledSurface:
    """A spline of ``log_l``, whose nodes are closest and most precise where the posterior lies.

    The posterior is exp(log_l + log_weight), and ``error`` is that of ln of its integral. It has two parts. The spline
    is linear in its nodes, so their errors propagate exactly. The error of the interpolation is how far the quintic
    spline is from a cubic one, averaged over the posterior; intervals that add much to it are halved.

    Args:
        log_l: The function.
        axes: The first nodes, at least ``FEWEST_NODES`` on each axis.
        log_weight: What ``log_l`` will be added to.
        most_nodes: Where the halving stops, whatever the error.
    """

    def __init__(self, log_l: Sampled, axes: tuple[Array, Array], log_weight: OnGrid, most_nodes: int) -> None:
        self.axes, self._log_l = list(axes), log_l
        shape = (len(axes[0]), len(axes[1]))
        self._values, self._errors, self._asked = np.zeros(shape), np.zeros(shape), np.full(shape, np.inf)
        self._sample(np.full(shape, _ROUGH))
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            points = [_between(nodes) for nodes in self.axes]
            x, y = (spline_matrix(nodes, at, 5) for nodes, at in zip(self.axes, points, strict=True))
            log_area = np.log(np.outer(*(np.repeat(np.diff(nodes), _BETWEEN) for nodes in self.axes)))
            log_posterior = x @ self._values @ y.T + log_weight(*points)
            posterior = softmax(log_posterior + log_area)
            # The weight is only roughly known, so a wider posterior counts too.
            relevance = (posterior + softmax(log_posterior / 3 + log_area)) / 2
            self._sample(_errors_wanted(np.abs(x.T @ relevance @ y)))

            values = x @ self._values @ y.T
            misses = (
                np.abs(spline_matrix(self.axes[0], points[0], 3) @ self._values @ y.T - values),
                np.abs(x @ self._values @ spline_matrix(self.axes[1], points[1], 3).T - values),
            )
            sampling = np.linalg.norm(x.T @ posterior @ y * self._errors)
            self.error = float(np.hypot(sampling, (posterior * sum(misses)).sum()))
            relevance += _TOLERANCE * softmax(values + log_area)  # the peak of ln L alone is wanted to within 1
            by_interval = [
                (relevance * miss).sum(axis=1 - axis).reshape(-1, _BETWEEN).sum(axis=1)
                for axis, miss in enumerate(misses)
            ]
            worst = max(each.max() for each in by_interval)
            self.is_resolved = worst < 10 * _TOLERANCE
            if worst <= _TOLERANCE or self._values.size > most_nodes or not rounds_left:
                break
            for axis, each in enumerate(by_interval):
                self._halve(axis, np.flatnonzero(each > max(_TOLERANCE, worst / 10)))
            self._sample(np.full(self._values.shape, _ROUGH))
        kx, ky = (min(5, len(nodes) - 1) for nodes in self.axes)
        self._spline = RectBivariateSpline(*self.axes, self._values, kx=kx, ky=ky)

    def __call__(self, x: Array | float, y: Array | float) -> Array:
        return self._spline(x, y, grid=False)

    def peak(self) -> tuple[float, float]:
        return highest_point(self._spline, self.axes)

    def _sample(self, wanted: Array) -> None:
        """Compute the nodes that are new, or much less precise than is wanted."""
        rows, columns = stale = np.nonzero(
            np.isinf(self._asked) | (np.minimum(self._asked, self._errors) > 1.5 * wanted)
        )
        if len(rows):
            self._asked[stale] = wanted[stale]
            self._values[stale], self._errors[stale] = self._log_l(
                self.axes[0][rows], self.axes[1][columns], wanted[stale]
            )

    def _halve(self, axis: int, intervals: NDArray[np.intp]) -> None:
        nodes, places = self.axes[axis], intervals + 1
        self.axes[axis] = np.insert(nodes, places, (nodes[intervals] + nodes[places]) / 2)
        self._values = np.insert(self._values, places, 0.0, axis=axis)
        self._errors = np.insert(self._errors, places, 0.0, axis=axis)
        self._asked = np.insert(self._asked, places, np.inf, axis=axis)


def _between(nodes: Array) -> Array:
    return (nodes[:-1, None] + np.diff(nodes)[:, None] * (np.arange(_BETWEEN) + 0.5) / _BETWEEN).ravel()


def _errors_wanted(influence: Array) -> Array:
    """The errors of the nodes that give ``_SAMPLING_ERROR`` for the least work, which goes as 1 / error²."""
    return np.minimum(_SAMPLING_ERROR / np.sqrt(np.maximum(influence * influence.sum(), 1e-12)), _ROUGH)
