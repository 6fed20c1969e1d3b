"""Which rows of a chain count."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.formats.chains.convergence import BURN_IN, ConvergedLevel, automatic_burn_in, check_agreement
from mobayes.formats.chains.options import NESTED
from mobayes.formats.chains.parts import ChainPart, by_walker, checked, pooled
from mobayes.formats.chains.samples import ChainSamples
from mobayes.physics.masses import Array


@dataclass(frozen=True)
class Selection:
    mass: Array
    weights: Array
    places: NDArray[np.intp]  # among the rows of all the files end to end
    burn_in: float  # the share of the rows that was dropped
    dropped: int
    stuck: list[str]  # the parts that were left out


def select(samples: ChainSamples, files: list[ChainPart], sampler: str, burn_in: float | None) -> Selection:
    """The rows after the burn-in. A share that the user gives takes the place of every rule for it."""
    layout = samples.layout
    parts = by_walker(files, layout.walkers)
    fit = None if sampler == NESTED else ConvergedLevel.of(parts)
    if sampler == NESTED and burn_in:
        raise InputError(
            f"The chain '{samples.name}' is a nested run, whose first rows are the tails of the posterior and not a "
            "burn-in. Leave out --burn-in."
        )
    if burn_in is None and sampler != NESTED and not layout.burn_in_removed:
        share, cuts = BURN_IN, [automatic_burn_in(part, fit) for part in parts]
    else:
        share = burn_in or 0.0
        cuts = [int(share * len(part)) for part in parts]
    if cuts != [int(share * len(part)) for part in parts]:
        share = sum(cuts) / sum(map(len, parts))
    parts = [checked(part.rows(slice(cut, None))) for part, cut in zip(parts, cuts, strict=True)]

    stuck = [part.label for part in parts if fit is not None and fit.is_stuck(part)]
    may_leave_out = (layout.leaves_out_stuck or layout.walkers > 1) and 2 * len(stuck) <= len(parts)
    if stuck and not may_leave_out:
        raise InputError(
            f"In the chain '{samples.name}', the likelihood stays far below its best in {listed(stuck)}. The run is "
            "stuck there, or that is another analysis. Take it out, or run the chain for longer."
        )
    parts = [part for part in parts if part.label not in stuck]
    check_agreement(samples.name, parts, independent=sampler == NESTED)
    rows = pooled(parts)
    return Selection(rows.mass, rows.weights, rows.places, share, sum(cuts), stuck)


def listed(labels: list[str]) -> str:
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    return ", ".join(labels[:5]) + more
