"""What every kind of experiment offers, so that no command needs to know the kind."""

import hashlib
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mobayes.core.errors import InputError
from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.design import ByOscillation, Design
from mobayes.physics.masses import ORDERINGS, Ordering

OSCILLATION = ByOscillation._fields


class AnyExperiment:
    """An experiment is immutable and hashable, so that its design and models are built once."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

    def bins(self) -> list[tuple[str, float, float]]:
        """The channel and the edges of each bin, in the order of an array of counts."""
        return [
            (sample.name, float(low), float(high))
            for sample in self.design().samples
            for low, high, kept in zip(
                sample.edges[:-1].round(12), sample.edges[1:].round(12), sample.kept, strict=True
            )
            if kept
        ]

    def design(self) -> Design:
        """The numbers from which the counts and χ² follow."""
        raise NotImplementedError

    def priors(self, ordering: Ordering) -> ByOscillation[Parameter]:
        """The prior and true value of each oscillation parameter."""
        return self.design().priors[ordering]

    def pull_names(self) -> list[str]:
        return [pull.name for pull in self.design().pulls]

    def with_exposure(self, factor: float) -> Self:
        """The same experiment with ``factor`` times its events and backgrounds."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What a result records. Other files appear by their hashes."""
        raise NotImplementedError

    def to_stored(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """What toys and models hold: enough for ``stored_experiment`` to rebuild it without any file.

        Large numbers of values are added to ``arrays``, and the table names them.
        """
        return self.to_dict()

    def physics(self) -> dict[str, Any]:
        """All that decides its results, by field. Names and paths do not."""
        return {key: value for key, value in self.to_dict().items() if key not in ("name", "description")}

    def files(self) -> list[Path]:
        """The GLoBES file and all that it includes, if there is one."""
        return []

    def members(self) -> tuple["AnyExperiment", ...]:
        """The experiments of a joint analysis; otherwise itself alone."""
        return (self,)

    def fits_a_table(self) -> bool:
        """Whether the tabulated model can describe it."""
        return False

    def largest_dm32(self) -> float:
        """The size, in eV², up to which its design holds."""
        return math.inf

    def comparisons(self) -> int:
        """The number of terms in χ², apart from the penalties."""
        samples = self.design().samples
        return sum({"spectrum": int(each.kept.sum()), "total": 1, "none": 0}[each.use] for each in samples)

    def free_pulls(self) -> int:
        """The number of pulls without a penalty."""
        return sum(pull.sd == math.inf for pull in self.design().pulls)

    def depends_on(self) -> set[str]:
        """The oscillation parameters that move its counts. The survival of νe depends on neither δCP nor θ23."""
        design = self.design()
        parts = [part for sample in design.samples for each in sample.contributions for part in each.components]
        names = {"dm32", "theta12", "theta13", "dm21"} if parts else set()
        if any(part.initial or part.final for part in parts):
            names |= {"delta", "s23sq"}
        if any(design.beams[part.beam].potential and design.beams[part.beam].densities.any() for part in parts):
            names.add("density")
        return names

    def exact_detector(self) -> dict[str, Any]:
        """What has no uncertainty, of ``density``, ``energy_scale`` and the ``normalisation`` of each channel."""
        design, exact = self.design(), dict[str, Any]()
        if not (density := self.priors("NO").density).free:
            exact["density"] = density.true
        shifted = any(each.shifts for sample in design.samples for each in sample.contributions)
        if not (shifted or any(beam.scale for beam in design.beams)):
            exact["energy_scale"] = 0.0
        if names := [each.name for each in design.samples if not any(part.slopes for part in each.contributions)]:
            exact["normalisation"] = names
        return exact

    def free_oscillation(self) -> list[str]:
        """dm32, and every other oscillation parameter that is free under either ordering."""
        pairs = zip(OSCILLATION, *(self.priors(each) for each in ORDERINGS), strict=True)
        return [name for name, normal, inverted in pairs if name == "dm32" or normal.free or inverted.free]

    def varied(self) -> list[str]:
        """The entries of a model's point that are free, and dm32."""
        return self.free_oscillation() + self.pull_names()

    def only_dm32_varies(self) -> bool:
        """If so, a fit is about a hundred times faster."""
        return self.varied() == ["dm32"]

    def digest(self) -> str:
        """The SHA-256 of its content, with that of every included file."""
        return hashlib.sha256(json.dumps(self.physics(), sort_keys=True).encode()).hexdigest()

    def differences(self, other: "AnyExperiment") -> list[str]:
        """The fields that differ, apart from the name and description."""
        own, theirs = self.physics(), other.physics()
        return [name for name in own | theirs if own.get(name) != theirs.get(name)]

    def require_same(self, other: "AnyExperiment", what: str) -> None:
        """Refuse ``what``, which was made for ``other``, unless that is this experiment in all but name."""
        if fields := self.differences(other):
            difference = "binning" if self.bins() != other.bins() else ", ".join(fields)
            raise InputError(
                f"{what} was made for another experiment: '{other.name}' differs from '{self.name}' in its "
                f"{difference}. Make a new one for '{self.name}', or name '{other.name}' if that is what you mean to "
                "assume."
            )
