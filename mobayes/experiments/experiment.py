"""What every kind of experiment offers, so that no command needs to know the kind."""

import hashlib
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mobayes.core.errors import InputError
from mobayes.experiments.parameter_priors import OscillationPriors, ParameterPrior
from mobayes.experiments.rates.design import Design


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

    def priors(self) -> OscillationPriors:
        """The priors and true values of the oscillation parameters that its file gives, for a fit of it alone."""
        raise NotImplementedError

    def density_prior(self) -> ParameterPrior:
        """That of the factor on the density of its rock."""
        raise NotImplementedError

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

    def borrows(self) -> set[str]:
        """The parameters whose priors its file leaves open. In a joint analysis, another experiment's hold."""
        return set()

    def ln_b_error(self) -> float:
        """By how much its model may miss the ln B of real events."""
        return 0.0

    def observed(self, counts: Any) -> tuple[str, ...]:
        """The real experiments whose published events those counts are. Simulated counts have none."""
        return ()

    def is_plain(self) -> bool:
        """Whether it has one baseline, one oscillation in each channel, and no pull but a scale and normalisations."""
        return False

    def largest_dm32(self) -> float:
        """The size, in eV², up to which its design holds."""
        return math.inf

    def reaching(self, abs_dm32: float) -> Self:
        """The same experiment, with a design that holds up to that |dm32|."""
        return self

    def exact_detector(self) -> dict[str, Any]:
        """What has no uncertainty, of ``density``, ``energy_scale`` and the ``normalisation`` of each channel."""
        design, density = self.design(), self.density_prior()
        exact: dict[str, Any] = {}
        if not density.free:
            exact["density"] = density.true
        if not (design.energy_shifts() or any(beam.scale or beam.stretches for beam in design.beams)):
            exact["energy_scale"] = 0.0
        channels = [
            sample.name
            for sample in design.samples
            if not any(each.slopes for each in sample.contributions if each.is_signal)
        ]
        return exact | {"normalisation": channels} if channels else exact

    def identity(self) -> Any:
        """What stands for it in the settings of a job."""
        return self.digest()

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
