"""The separate runs within a chain: its files, or the walkers of an ensemble."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.formats.chains.layout import number
from mobayes.formats.chains.names import misfit_factor
from mobayes.formats.chains.relations import is_nearly_sorted
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.chains.weights import Weights
from mobayes.physics.masses import Array

_STUB = 0.02  # a file this much shorter than the longest is a trial run, or has barely started
_START = 20  # rows, which tell nearly all files apart
_ROUNDING = 2e-3  # of a sum of weights
_RESTART = 3.0  # a fall of ln L from one row to the next, which a nested run has only where it starts again


@dataclass(frozen=True)
class ChainPart:
    label: str
    file: int  # its place among the chain's tables
    mass: Array
    weights: Array
    misfit: Array | None  # −ln L or −ln posterior
    places: NDArray[np.intp]  # of its rows, among those of all the files end to end
    adapting: int = 0  # rows at its start during which the sampler still changed its proposal

    def __len__(self) -> int:
        return len(self.mass)

    def rows(self, which: slice | NDArray[Any]) -> "ChainPart":
        misfit = None if self.misfit is None else self.misfit[which]
        return replace(
            self, mass=self.mass[which], weights=self.weights[which], misfit=misfit, places=self.places[which]
        )


def misfit_of(samples: ChainSamples, file: int) -> Array | None:
    """−ln L or −ln posterior of each row of one file, if it has that. A failed row fits worst."""
    name, columns = samples.misfit_name(), samples.files[file]
    if name is None or name in columns.faults:
        return None
    return np.clip(np.nan_to_num((misfit_factor(name) or 1) * columns.values[name], nan=np.inf), -1e100, 1e100)


def read_parts(samples: ChainSamples, mass: str, weights: Weights) -> list[ChainPart]:
    """A part for each file."""
    layout, parts = samples.layout, []
    first = 0
    for file, (values, weight) in enumerate(zip(samples.by_file(mass), weights.by_file(samples, mass), strict=True)):
        columns, misfit = samples.files[file], misfit_of(samples, file)
        part = ChainPart(samples.tables[file].path.name, file, values, weight, misfit, first + np.arange(len(values)))
        first += len(values)
        final = None
        for row, text in columns.comments:
            if layout.adaptation_marker and layout.adaptation_marker in text:
                part = replace(part, adapting=row)
            if layout.final_count_marker and text.startswith(layout.final_count_marker):
                final = number(text.removeprefix(layout.final_count_marker).partition("#")[0])
        parts.append(_last_state(part, int(final)) if final and 0 < final < len(part) else part)
    return parts


def _last_state(part: ChainPart, count: int) -> ChainPart:
    """The last ``count`` rows, if they bear out that they are a whole run and those above are its earlier states.

    CosmoSIS 3.13 to 3.20 put the count of the unboosted run below a boosted one, all of whose rows belong to it.
    """
    last, weights = part.rows(slice(-count, None)), np.nan_to_num(part.weights)
    if np.isclose(weights.sum(), 1, rtol=_ROUNDING):
        return part
    if np.isclose(weights[-count:].sum(), 1, rtol=_ROUNDING):
        return last
    if part.misfit is not None:
        before, after = part.misfit[:-count][-_START:], part.misfit[-count:][:_START]
        if np.median(after) > np.median(before) + _RESTART:
            return last
        if is_nearly_sorted(part.misfit):
            return part
    raise InputError(
        f"{part.label} says nsample={count}, but has {len(part):,} rows, and they do not show whether those above the "
        f"last {count:,} belong to the run. Delete that comment if they do, or else delete those rows."
    )


def distinct(parts: list[ChainPart]) -> list[ChainPart]:
    """Without stubs, or files that another begins with: a packed copy, or the chain that a restart continues."""
    longest = max(map(len, parts))
    by_start = defaultdict[tuple[float, ...], list[ChainPart]](
        list
    )  # so that thousands of files are not compared in pairs
    long_enough = sorted((part for part in parts if len(part) >= _STUB * longest), key=len, reverse=True)
    shortest = len(long_enough[-1])
    for part in long_enough:
        alike = by_start[tuple(part.mass[: min(shortest, _START)].tolist())]
        if not any(np.array_equal(part.mass, other.mass[: len(part)]) for other in alike):
            alike.append(part)
    return sorted((part for alike in by_start.values() for part in alike), key=lambda part: part.file)


def by_walker(parts: list[ChainPart], walkers: int) -> list[ChainPart]:
    """An ensemble writes a row for each of its walkers in turn."""
    if walkers == 1:
        return parts
    return [
        replace(part.rows(slice(walker, None, walkers)), label=f"walker {walker + 1} of {part.label}")
        for part in parts
        for walker in range(min(walkers, len(part)))
    ]


def checked(part: ChainPart) -> ChainPart:
    """Without rows that failed and have no weight. Any other row that is not a sample is refused."""
    part = part.rows(np.isfinite(part.mass) | (part.weights != 0))
    if not (np.isfinite(part.mass).all() and np.isfinite(part.weights).all()):
        raise InputError(f"After its burn-in, {part.label} has a mass or a weight that is NaN or infinite.")
    if (part.weights < 0).any():
        raise InputError(f"{part.label} has a negative weight. Check which column holds the weights.")
    return part


def pooled(parts: list[ChainPart]) -> ChainPart:
    """The parts end to end."""
    mass, weights = np.concatenate([part.mass for part in parts]), np.concatenate([part.weights for part in parts])
    return ChainPart("all", parts[0].file, mass, weights, None, np.concatenate([part.places for part in parts]))
