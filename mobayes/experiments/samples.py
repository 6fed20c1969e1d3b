"""Samples of an experiment's posterior. They have no χ², so other data reweight them.

Dividing by the prior with which they were drawn leaves samples of the likelihood, under priors that are flat in the
squared sines, δCP and the splittings.
"""

import hashlib
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.parameter_grid import LARGE
from mobayes.formats.osc_samples import EmpiricalPrior, SampleFile
from mobayes.physics.masses import ORDERINGS, Array

FEWEST_CHANGES = 10  # of ordering, along the chain
AT_ONCE = 250_000  # samples, which keeps the memory small


class PosteriorSamples:
    """``columns`` holds each parameter by the name of its axis. That of the large splitting has its sign."""

    def __init__(self, name: str, file: SampleFile) -> None:
        self.name, self._file, self.splitting = name, file, file.splitting
        self.columns = {_axis(name): values for name, values in file.columns.items()}
        self._weights: dict[frozenset[str], Any] = {}  # the last that were asked for
        self.is_normal = self.columns[LARGE] > 0
        changes = int(np.count_nonzero(self.is_normal[1:] != self.is_normal[:-1]))
        if changes < FEWEST_CHANGES:
            raise InputError(
                f"The samples in {name} change their ordering {changes} times, too few to show the odds of NO over IO. "
                "They must be of one chain over both orderings, in the order drawn, with a negative splitting for IO."
            )

    def __len__(self) -> int:
        return len(self.is_normal)

    def measurements_in_priors(self) -> list[str]:
        """The parameters whose prior is someone's measurement."""
        return [_axis(name) for name, prior in self._file.priors.items() if prior.is_measurement]

    def weights(self, measured_elsewhere: Collection[str]) -> Array:
        """Of each sample. A Gaussian prior stays in, unless other data measure that parameter."""
        replaced = frozenset(measured_elsewhere).intersection(self.measurements_in_priors())
        if replaced not in self._weights:
            self._weights = {replaced: self._weights_without(replaced).astype(np.float32)}
        return self._weights[replaced]

    def _weights_without(self, measured_elsewhere: Collection[str]) -> Array:
        file = self._file
        empirical = {_axis(variable.parameter) for each in file.empirical_priors for variable in each.variables}
        weights = np.ones(len(self)) if file.weights is None else file.weights.copy()
        for start in range(0, len(self), AT_ONCE):
            part = slice(start, start + AT_ONCE)
            for name, prior in file.priors.items():
                stays = _axis(name) not in {*measured_elsewhere, *empirical}
                with np.errstate(divide="ignore", invalid="ignore"):
                    weights[part] /= prior.density(file.columns[name][part].astype(float), without_measurement=stays)
        if file.empirical_priors:
            weights *= self._empirical_weights
        if not np.isfinite(weights).all():
            raise InputError(f"Some samples in {self.name} lie where their stated prior is zero. Check `priors`.")
        return np.asarray(weights / (weights.max() or 1.0))

    def digest(self) -> str:
        file = self._file
        settings = sorted(file.priors.items()), file.splitting, [each.name for each in file.empirical_priors]
        digest = hashlib.sha256(repr(settings).encode())
        for name in sorted(file.columns):
            digest.update(np.ascontiguousarray(file.columns[name]).data)
        for array in [file.weights, *(each.values for each in file.empirical_priors)]:
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def _empirical_weights(self) -> Array:
        weights = np.ones(len(self))
        for prior in self._file.empirical_priors:
            for ordering in prior.orderings:
                rows = np.flatnonzero(self.is_normal == (ordering == ORDERINGS[0]))
                weights[rows] *= self._interpolated(prior, rows)
        return weights

    def _interpolated(self, prior: EmpiricalPrior, rows: np.ndarray) -> Array:
        """Linear between the points, and zero outside them, as the format has it."""
        from scipy.interpolate import LinearNDInterpolator

        at = [
            each.value_and_slope(self._file.columns[each.parameter][rows].astype(float))[0] for each in prior.variables
        ]
        return np.asarray(LinearNDInterpolator(prior.points, prior.values, fill_value=0.0, rescale=True)(*at))


def _axis(column: str) -> str:
    return LARGE if column == "splitting" else column
