"""What a term is shown of a posterior, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mobayes.physics.masses import Array, Ordering


@dataclass(frozen=True)
class SumPosterior:
    """The posterior of Σ under one ordering, as weighted nodes."""

    ordering: Ordering
    floor: float
    sums: Array
    shares: Array


SumPosteriors = Callable[[], Sequence[SumPosterior]]  # of NO and IO, computed only for a term that asks


@dataclass(frozen=True)
class Assessment:
    """What a term adds to the error of ln B, and what there is to say about it."""

    error: float = 0.0
    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
