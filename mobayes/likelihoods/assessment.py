"""How a term that is not exact states its own uncertainties, and what it says of the use that was made of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mobayes.physics.masses import Array, Masses, Real

MODEL = "the model"  # the uncertainty that a term states as its ``ln_b_error``
LARGEST_INPUT_ERROR = 0.2  # of ln B; a term may refuse a result that one of its uncertainties moves by more


@dataclass(frozen=True)
class Variation:
    """Another ln L that the term could as well have had.

    Any derived number is computed again with ``change`` added to ln L, and ``factor`` times its shift is one standard
    error. Of the variations with one ``uncertainty``, the largest counts. Different uncertainties add in quadrature.
    With a ``baseline``, the shift is counted from the number that this other change gives.
    """

    uncertainty: str
    change: Callable[[Masses], Real]
    factor: float = 1.0
    baseline: Callable[[Masses], Real] | None = None


def offset(uncertainty: str, error: float) -> Variation:
    """An uncertainty that leaves the masses alone, and moves ln B by ``error``."""
    return Variation(uncertainty, lambda masses: error if masses.ordering == "NO" else 0.0)


@dataclass(frozen=True)
class PosteriorNodes:
    """One ordering's posterior at the measured splittings, as nodes along the lightest mass."""

    masses: Masses
    shares: Array  # they sum to 1 along the last axis


@dataclass(frozen=True)
class Usage:
    """What one prior made of a term."""

    prior: str
    posteriors: Sequence[PosteriorNodes]  # of NO and IO; empty unless some term has variations
    errors: dict[str, float]  # of ln B, from each of the term's uncertainties


@dataclass(frozen=True)
class Assessment:
    """What there is to say about a term: lines for the reader, and values for the record."""

    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
