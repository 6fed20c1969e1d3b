"""Any oscillation experiment, as the numbers from which its counts and χ² follow.

GLoBES files, TOML files and public releases all compile to a :class:`Design`, and several designs join into one. A
sample predicts

    m = Σ over its contributions of  (1 + Σₖ xₖ · slopeₖ) × shifted(constant + Σ over components of response · P),

where P is a component's oscillation probability at the true energies of its beam, and x are the pulls. A point
holds the six oscillation parameters, the factor on the density, and then the pulls. Stored toys and models hold the
fields of these classes by name.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mobayes.experiments.parameters import PARAMETERS, Indices
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import PHASE

DENSITY = len(PARAMETERS)  # the column of the factor on the density, in a point of a design
FIRST_PULL = DENSITY + 1


@dataclass(frozen=True, eq=False)
class EnergyScale:
    """An exact energy scale s: the reconstructed energy is 1 + s times the true one.

    A beam that has one lists the scaled energies E, and its components' responses leave out the spectrum. In the place
    of P(E) they multiply P(E / (1 + s)) · spectrum(E / (1 + s)) / (1 + s).
    """

    pull: int  # the place of s in ``Design.pulls``
    spectrum: Callable[[Array], Array]  # the density of unoscillated events at true energies of any shape
    # For a spectrum with kinks: what to use for spectrum(E / (1 + s)) / (1 + s), as [E, 1 + s], to keep counts smooth.
    averaged: Callable[[Array, Array], Array] | None = None

    def scaled_spectrum(self, energies: Array, stretches: Array) -> Array:
        """As [E, 1 + s], for some of the beam's energies."""
        if self.averaged:
            return self.averaged(energies, stretches)
        return self.spectrum(energies[:, None] / stretches) / stretches


@dataclass(frozen=True, eq=False)
class Beam:
    """Neutrinos of some true energies, on one path from their source to a detector."""

    energies: Array  # GeV
    lengths: Array  # of each layer from the source on, in km
    densities: Array  # of each layer, in g/cm³
    potential: float  # 2 E V / (E ρ), in eV² per GeV and g/cm³, with the electron fraction included
    filter_width: float = 0.0  # GeV; it damps an interference term of phase φ by exp(−φ² width² / 2E²)
    scale: EnergyScale | None = None
    # What multiplies the densities: the parameter ``density``, nothing, or 1 + the pull at that place.
    density_factor: Literal["shared", "none"] | int = "shared"
    # Energy scales that act on P alone, as [energy] by the pull's place: P is read at E / (1 + Σ x · stretch).
    stretches: dict[int, Array] = field(default_factory=dict)
    is_reactor: bool = False  # if so, it has one layer, and only the survival of anti-νe. The rest is for reactors:
    is_averaged: bool = False  # whether the oscillation of the large splitting is too fast for the detector to see
    # (σ/E)² as [energy], by the place of a pull that makes the resolution 1 + x times what the responses hold.
    resolutions: dict[int, Array] = field(default_factory=dict)

    def pulls(self) -> set[int]:
        """Those that move its probabilities."""
        scale = [self.scale.pull] if self.scale else []
        density = [self.density_factor] if isinstance(self.density_factor, int) else []
        return {*scale, *density, *self.stretches, *self.resolutions}


@dataclass(frozen=True, eq=False)
class Component:
    """The counts from one oscillation channel."""

    beam: int  # its place in ``Design.beams``
    initial: int  # 0, 1 or 2 for e, μ or τ
    final: int
    antineutrino: bool
    response: Array  # [bin, true energy]: the counts if the probability were 1


@dataclass(frozen=True, eq=False)
class Contribution:
    """The part of a sample's counts that the same pulls move. Pulls are named by their place in ``Design.pulls``."""

    components: tuple[Component, ...]
    constant: Array  # [bin]: counts that do not oscillate
    slopes: dict[int, Array] = field(default_factory=dict)  # [bin]: the relative change for each unit of a pull
    shifts: tuple[int, ...] = ()  # pulls whose sum x moves the binned counts to (1 + x) times the energy
    is_signal: bool = True


@dataclass(frozen=True, eq=False)
class Sample:
    """One spectrum: a channel of the counts file."""

    name: str
    edges: Array  # of every bin, in its ``unit``
    kept: NDArray[np.bool_]  # the bins that are counted
    contributions: tuple[Contribution, ...]
    use: Literal["spectrum", "total", "none"] = "spectrum"  # whether χ² compares each kept bin, their sum, or nothing
    repeats: tuple[str, ...] = ()  # earlier samples whose events this one counts again, and is not independent of
    unit: Literal["GeV", "MeV"] = "GeV"
    bin_errors: Array | None = None  # [bin]: a relative error of the prediction that no two bins share


@dataclass(frozen=True)
class Pull:
    """A nuisance parameter x. A normal one adds ((x − centre)/sd)² to χ², and a gamma one 2 (x − ln(1 + x))/sd²."""

    name: str
    sd: float  # infinite if it is free
    prior: Literal["normal", "gamma"] = "normal"
    centre: float = 0.0


@dataclass(frozen=True, eq=False)
class Design:
    """An array of counts holds the kept bins of each sample in turn."""

    beams: tuple[Beam, ...]
    samples: tuple[Sample, ...]
    pulls: tuple[Pull, ...]

    @property
    def bins(self) -> int:
        return sum(int(sample.kept.sum()) for sample in self.samples)

    def contributions(self) -> Iterator[Contribution]:
        for sample in self.samples:
            yield from sample.contributions

    def term_of_each_bin(self) -> Indices:
        """The term of χ² that each bin goes into, or −1 for none."""
        terms: list[int] = []
        for sample in self.samples:
            first, size = max(terms, default=-1) + 1, int(sample.kept.sum())
            if sample.use == "spectrum":
                terms += range(first, first + size)
            else:
                terms += [first if sample.use == "total" else -1] * size
        return np.array(terms, dtype=int)

    def degrees_of_freedom(self) -> int:
        """The terms of χ², less the pulls that have no penalty."""
        return int(self.term_of_each_bin().max()) + 1 - sum(math.isinf(pull.sd) for pull in self.pulls)

    def depends_on(self) -> set[str]:
        """What moves its counts, of the six parameters and ``density``."""
        components = [component for each in self.contributions() for component in each.components]
        names = {"dm32", "theta12", "theta13", "dm21"} if components else set()
        if any(each.initial or each.final for each in components):  # it is not only the survival of νe
            names |= {"delta", "s23sq"}
        beams = [self.beams[place] for place in {each.beam for each in components}]
        if any(beam.potential and beam.densities.any() for beam in beams):
            names.add("density")
        return names

    def energy_shifts(self) -> set[int]:
        """The pulls that move binned counts in energy. χ² has kinks along them."""
        return {pull for each in self.contributions() for pull in each.shifts}

    def pulls_in_probabilities(self) -> set[int]:
        return {pull for beam in self.beams for pull in beam.pulls()}

    def bin_errors(self) -> Array | None:
        """For each count, the relative error of its prediction that no other shares; or None if there are none."""
        if all(sample.bin_errors is None for sample in self.samples):
            return None
        errors = [np.zeros(len(each.kept)) if each.bin_errors is None else each.bin_errors for each in self.samples]
        return np.concatenate([own[sample.kept] for own, sample in zip(errors, self.samples, strict=True)])

    def fastest_phase(self) -> float:
        """L/2E in radians per eV², leaving out the twentieth of each sample's events for which it is largest."""
        fastest = 1.0
        for sample in self.samples:
            phases, events = [], []
            for component in (component for each in sample.contributions for component in each.components):
                beam = self.beams[component.beam]
                if beam.is_averaged:
                    continue
                phases.append(2 * PHASE * beam.lengths.sum() / beam.energies)
                spectrum = beam.scale.spectrum(beam.energies) if beam.scale else 1.0
                events.append(np.abs(component.response[sample.kept]).sum(axis=0) * spectrum)
            if any(each.any() for each in events):
                phase = np.quantile(np.concatenate(phases), 0.95, weights=np.concatenate(events), method="inverted_cdf")
                fastest = max(fastest, float(phase))
        return fastest

    def why_no_likelihood(self) -> str | None:
        """The reason, if its χ² serves for fits but is no likelihood with priors, and so has no Bayes factor."""
        for sample in self.samples:
            if sample.repeats:
                return (
                    f"There is no Bayes factor, because '{sample.name}' counts the events of '{sample.repeats[0]}' "
                    "again, so that χ² is not that of a likelihood. Use a file that counts each event once."
                )
        for sample in self.samples:
            if sample.use != "none" and self._largest_uncertainty(sample) > 1:
                return (
                    f"There is no Bayes factor, because the rate of '{sample.name}' is free or uncertain by more "
                    "than 100%, and such a prior allows negative rates. Give the rate its real uncertainty."
                )
        return None

    def _largest_uncertainty(self, sample: Sample) -> float:
        """The relative change of a contribution, for one standard deviation of one pull."""
        largest = 0.0
        for contribution in sample.contributions:
            for pull, slope in contribution.slopes.items():
                if slope[sample.kept].any():
                    largest = max(largest, self.pulls[pull].sd * np.abs(slope[sample.kept]).max())
        return largest
