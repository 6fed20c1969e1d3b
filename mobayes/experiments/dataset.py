"""What every kind of oscillation data provides: a χ² in named parameters."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from types import MappingProxyType
from typing import Self

import numpy as np

from mobayes.core.errors import ComputationError, InputError, match_name
from mobayes.experiments.derivatives import STEPS, Differences, Quadratic
from mobayes.experiments.parameter_grid import ParameterGrid, axis_of
from mobayes.experiments.parameter_priors import ParameterPrior, usual_priors
from mobayes.experiments.parameters import MADE_OF, PARAMETERS, Indices, Mask, OscillationPoints
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range

INTERPOLATION, EDGES, PULLS = "interpolation", "edges", "pulls"  # what can be uncertain about a tabulated χ²
_PROBES = 4096  # points whose χ² stands for a data set's content


class Dataset(ABC):
    """Oscillation data. A subclass sets ``name`` and ``parameters``, and defines :meth:`chi2`.

    A data set holds no prior on the oscillation parameters. Those belong to the ``GlobalFit`` that it is part of.

    Attributes:
        name: What results and messages call it.
        parameters: What its χ² reads: any of ``s12sq``, ``s13sq``, ``s23sq``, ``delta``, ``dm21``, and the large
            splitting as ``dm32``, ``dm31`` or ``dmee``.
        contains: The real experiments inside it. Two data sets that share one are refused together.
        nuisances: The prior of each parameter of its own, by name. Its χ² leaves out their penalties.
        scales: For ``dm32``, ``delta``, ``s23sq`` or ``dm21``, a range too short to hold two minima of χ². Give it
            if χ² oscillates faster than a beam's does.
        source: The papers to cite.
        variants: For a χ² that is tabulated: what it could as well have been, for each cause of uncertainty.
    """

    name: str = ""
    parameters: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    nuisances: Mapping[str, ParameterPrior] = MappingProxyType({})
    scales: Mapping[str, float] = MappingProxyType({})
    source: str = ""
    variants: "Mapping[str, Dataset]" = MappingProxyType({})

    @abstractmethod
    def chi2(self, points: OscillationPoints) -> Array:
        """−2 ln L at each of the points, up to a constant that is the same for both orderings."""

    def depends_on(self) -> set[str]:
        """Those of the six parameters that move its χ²."""
        return {parameter for name in self._known_parameters() for parameter in MADE_OF[name]}

    def measures(self) -> set[str]:
        """Those of them that it constrains by itself, so that they need no value from other experiments."""
        return {MADE_OF[name][0] for name in self._known_parameters()}

    def checked_chi2(self, points: OscillationPoints) -> Array:
        """:meth:`chi2`, with a clear error if that fails."""
        try:
            chi2 = np.broadcast_to(np.asarray(self.chi2(points), dtype=float), len(points))
        except InputError:
            raise
        except Exception as error:
            raise ComputationError(f"The χ² of '{self.name}' raised {error!r}.") from error
        if not np.isfinite(chi2).all():
            raise ComputationError(
                f"The χ² of '{self.name}' is NaN or infinite. Return a large value that rises instead."
            )
        return chi2

    def chi2_on_grid(self, grid: ParameterGrid) -> Array:
        """χ² at the nodes of a grid, with a length of 1 along each axis that it does not depend on."""
        points, shape = grid.points(self._known_parameters())
        return self.checked_chi2(points).reshape(shape)

    def support(self, ordering: Ordering) -> dict[str, Range]:
        """For any of its parameters, a range that holds its likelihood. That of a large splitting is of its size."""
        return {}

    def spacing(self, ordering: Ordering) -> dict[str, float]:
        """For a χ² that is tabulated, the distance between its nodes along each axis."""
        return {}

    def expand(self, points: OscillationPoints, varied: Indices, convex: bool) -> Quadratic:
        """χ² with its derivatives by the columns ``varied``. If ``convex``, the Hessian has no negative eigenvalue.

        They are numerical, unless a subclass knows better.
        """
        differences = Differences(self._steps(), varied, central=len(varied))
        around = replace(
            points, values=differences.around(points.values), toy=np.repeat(points.toy, len(differences.offsets))
        )
        chi2 = self.checked_chi2(around).reshape(len(points), -1).T
        rises = chi2 - chi2[0]
        gradient, hessian = np.zeros((len(points), len(varied))), np.zeros((len(points), len(varied), len(varied)))
        gradient[:, differences.differenced] = (differences.first @ rises).T
        rows, columns = differences.pairs.T
        hessian[:, rows, columns] = hessian[:, columns, rows] = (differences.second @ rises).T
        if convex:
            hessian = _convex(hessian)
        return Quadratic(chi2[0], gradient, hessian)

    def digest(self) -> str:
        """A SHA-256 of its content, by which a job tells that it has changed. This one hashes χ² at fixed points."""
        digest, rng = hashlib.sha256(repr(sorted(self.nuisances.items())).encode()), np.random.default_rng(0)
        for ordering in ORDERINGS:
            priors = [*usual_priors().under(ordering), *self.nuisances.values()]
            values = np.column_stack([prior.draw(rng, _PROBES) for prior in priors])
            points = OscillationPoints(ordering, values, (*PARAMETERS, *self.nuisances), np.zeros(_PROBES, dtype=int))
            digest.update(self.checked_chi2(points).astype("<f4").tobytes())  # the last digits vary by machine
        return digest.hexdigest()

    def renamed(self, name: str, contains: tuple[str, ...]) -> Self:
        """A copy with the name and the experiments that a preset gives it."""
        renamed = copy(self)
        vars(renamed).update(name=name or self.name, contains=contains or self.contains)
        return renamed

    def _known_parameters(self) -> list[str]:
        return [match_name(name, MADE_OF, f"parameter of '{self.name}',") for name in self.parameters]

    def _steps(self) -> Array:
        acting = self.depends_on()
        shared = [step if name in acting else 0.0 for name, step in STEPS._asdict().items()]
        own = [1e-3 * (prior.sd or (prior.high - prior.low) / 10) for prior in self.nuisances.values()]
        return np.array(shared + own)


class SimulatedDataset(Dataset):
    """A data set that can be drawn again. It holds the data of ``toys`` toys, and ``points.toy`` picks among them."""

    @property
    @abstractmethod
    def toys(self) -> int:
        """How many toys it holds; 1 for observed data."""

    @abstractmethod
    def expected(self, points: OscillationPoints) -> Array:
        """The data without fluctuations, as [point, datum]."""

    @abstractmethod
    def fluctuated(self, expected: Array, rng: np.random.Generator) -> Array:
        """Data that scatter about each row of ``expected``."""

    @abstractmethod
    def with_data(self, data: Array) -> Self:
        """The same experiment with a toy for each row of ``data``."""

    def with_own_errors(self, expected: Array, rng: np.random.Generator) -> Array:
        """``expected``, after a draw of any uncertainty that χ² holds in closed form, and not among ``nuisances``."""
        return expected

    def is_possible(self, expected: Array) -> Mask:
        """Whether data can be drawn about each row. If not, its parameters are drawn again."""
        return np.ones(len(expected), dtype=bool)


def measured_axes(datasets: Iterable[Dataset]) -> set[str]:
    """The axes of a ``ParameterGrid`` that any of the data sets measures."""
    return {axis_of(name) for dataset in datasets for name in dataset.measures()}


def _convex(hessian: Array) -> Array:
    """With each eigenvalue replaced by its size. The parameters are first scaled alike, for their units differ."""
    scale = np.sqrt(np.abs(np.einsum("nii->ni", hessian)))
    scale = np.where(scale > 0, scale, 1.0)
    outer = scale[:, :, None] * scale[:, None]
    values, vectors = np.linalg.eigh(hessian / outer)
    return np.asarray((vectors * np.abs(values)[:, None]) @ vectors.mT * outer)
