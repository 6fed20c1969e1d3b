"""Any oscillation experiment, as the numbers from which its counts and χ² follow.

GLoBES files and TOML files both compile to a :class:`Design`, and several designs join into one. A sample predicts

    m = Σ over its contributions of  (1 + Σₖ xₖ · slopeₖ) × shifted(constant + Σ over components of response · P),

where P is a component's oscillation probability at the true energies of its beam, and x are the pulls.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mobayes.experiments.parameters import Parameter
from mobayes.physics.masses import Array, Ordering

T = TypeVar("T")


class ByOscillation(NamedTuple, Generic[T]):
    """One thing for each parameter that the probabilities depend on, in the order of a parameter vector."""

    dm32: T  # its size, in eV²
    delta: T  # radians
    s23sq: T
    theta12: T  # radians
    theta13: T
    dm21: T  # eV²
    density: T  # a factor on the density of every layer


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
    edges: Array  # of every bin, in GeV
    kept: NDArray[np.bool_]  # the bins that are counted
    contributions: tuple[Contribution, ...]
    use: Literal["spectrum", "total", "none"] = "spectrum"  # whether χ² compares each kept bin, their sum, or nothing
    repeats: tuple[str, ...] = ()  # earlier samples whose events this one counts again, and is not independent of


@dataclass(frozen=True)
class Pull:
    """A nuisance parameter x around 0. A normal one adds (x/sd)² to χ², and a gamma one 2 (x − ln(1 + x)) / sd²."""

    name: str
    sd: float  # infinite if it is free
    prior: Literal["normal", "gamma"] = "normal"


@dataclass(frozen=True, eq=False)
class Design:
    """An array of counts holds the kept bins of each sample in turn."""

    beams: tuple[Beam, ...]
    samples: tuple[Sample, ...]
    pulls: tuple[Pull, ...]
    priors: dict[Ordering, ByOscillation[Parameter]]
