"""A design as plain data and arrays, so that toys and models outlive the files that it was compiled from."""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from mobayes.experiments.parameter_priors import OscillationPriors, ParameterPrior
from mobayes.experiments.parameters import ByParameter
from mobayes.experiments.rates.design import Design
from mobayes.physics.masses import ORDERINGS, Ordering

_ROUNDING = 1e-9  # relative; the same files give designs that differ by less on another machine


@dataclass(frozen=True, eq=False)
class _StoredDesign(Design):
    priors: dict[Ordering, tuple[ParameterPrior, ...]]  # of the six parameters, and then of the density


def pack(design: Design, priors: OscillationPriors, density: ParameterPrior, arrays: dict[str, Any]) -> dict[str, Any]:
    """The design as a table for JSON. Each of its arrays is added to ``arrays``, and the table holds the name."""

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"A design with {value!r} cannot be stored.")
        name = f"design_{len(arrays)}"
        arrays[name] = value
        return name

    by_ordering: dict[Ordering, tuple[ParameterPrior, ...]] = {
        each: (*priors.under(each), density) for each in ORDERINGS
    }
    stored = _StoredDesign(design.beams, design.samples, design.pulls, by_ordering)
    return msgspec.to_builtins(stored, enc_hook=set_aside, str_keys=True)


def unpack(table: Any, arrays: dict[str, Any]) -> tuple[Design, OscillationPriors, ParameterPrior]:
    """What ``pack`` was given. Raises ``ValueError`` or ``LookupError`` if the parts do not fit together."""

    def look_up(_: Any, name: Any) -> Any:
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
        return arrays[name]

    stored = msgspec.convert(table, _StoredDesign, dec_hook=look_up, str_keys=True)
    if not _consistent(stored):
        raise ValueError("the parts of its experiment do not fit together")
    (*normal, density), (*inverted, _) = stored.priors["NO"], stored.priors["IO"]
    priors = OscillationPriors(ByParameter._make(normal), ByParameter._make(inverted))
    return Design(stored.beams, stored.samples, stored.pulls), priors, density


def _consistent(design: Design) -> bool:
    checks = []
    for beam in design.beams:
        checks.append(beam.energies.ndim == beam.lengths.ndim == 1 and beam.lengths.shape == beam.densities.shape)
        checks += [each.shape == beam.energies.shape for each in (*beam.stretches.values(), *beam.resolutions.values())]
        checks += [0 <= pull < len(design.pulls) for pull in beam.pulls()]
    for sample in design.samples:
        bins = len(sample.edges) - 1
        checks.append(sample.kept.dtype == bool and sample.kept.shape == (bins,))
        checks.append(sample.bin_errors is None or sample.bin_errors.shape == (bins,))
        for contribution in sample.contributions:
            checks += [each.shape == (bins,) for each in (contribution.constant, *contribution.slopes.values())]
            checks += [0 <= pull < len(design.pulls) for pull in (*contribution.slopes, *contribution.shifts)]
            for part in contribution.components:
                checks.append(part.response.shape == (bins, len(design.beams[part.beam].energies)))
                checks.append(part.beam >= 0 and {part.initial, part.final} <= {0, 1, 2})
    return all(checks)


def same_numbers(first: Any, second: Any) -> bool:
    """Whether two designs, or two like parts of them, are equal up to rounding."""
    if is_dataclass(first) and type(first) is type(second):
        return all(same_numbers(getattr(first, each.name), getattr(second, each.name)) for each in fields(first))
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same_numbers(first[key], second[key]) for key in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same_numbers, first, second))
    if isinstance(first, np.ndarray):
        floor = 1e-15 * np.abs(first).max(initial=0)
        return first.shape == second.shape and np.allclose(first, second, rtol=_ROUNDING, atol=floor)
    if isinstance(first, float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=_ROUNDING)
    return bool(first == second)
