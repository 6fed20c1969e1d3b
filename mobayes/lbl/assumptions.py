"""What an experiment takes as known. A verdict holds only if that is true, so every verdict states it."""

import math
from typing import Any

from mobayes.lbl.experiment import Experiment
from mobayes.lbl.parameters import Parameter
from mobayes.physics.masses import ORDERINGS

_SYMBOLS = {"dm32": "|dm32|", "delta": "δCP", "s23sq": "s23²", "s12sq": "s12²", "s13sq": "s13²", "dm21": "dm21"}
_WORDS = {"density": "the density", "energy_scale": "the energy scale", "normalisation": "the normalisation"}


def known(experiment: Experiment, splittings: bool = True) -> dict[str, Any]:
    """The value of each fixed parameter, by ordering where the experiment gives it so.

    ``normalisation`` lists the channels whose rate is exact. Without ``splittings``, dm21 and dm32 are left out.
    """
    values: dict[str, Any] = {}
    for name, pair in _by_ordering(experiment, splittings).items():
        fixed = [ordering for ordering, parameter in zip(ORDERINGS, pair, strict=True) if not parameter.free]
        if fixed:
            values[name] = {each: getattr(getattr(experiment, each), name) for each in fixed}
    values |= {"s12sq": experiment.s12sq, "s13sq": experiment.s13sq}
    if splittings:
        values["dm21"] = experiment.dm21
    values["density"] = experiment.density
    if not experiment.energy_scale:
        values["energy_scale"] = 0.0
    scaled = {name.casefold() for each in experiment.normalisations for name in each.channels}
    if exact := [channel.name for channel in experiment.channels if channel.name.casefold() not in scaled]:
        values["normalisation"] = exact
    return values


def known_briefly(experiment: Experiment) -> str:
    """The names alone, for a figure or a cell of a table."""
    return ", ".join((_SYMBOLS | _WORDS)[name] for name in known(experiment))


def statement(experiment: Experiment, splittings: bool = True) -> str:
    """Two sentences: what is taken as known, and the priors of the oscillation parameters that are not."""
    values, pairs = known(experiment, splittings), _by_ordering(experiment, splittings)
    fixed, free = list[str](), list[str]()
    for name, (normal, inverted) in pairs.items():
        first, second = _describe(name, normal), _describe(name, inverted)
        text = first if first == second else f"{first} (NO) or {second.removeprefix('= ')} (IO)"
        (fixed if name in values else free).append(f"{_SYMBOLS[name]} {text}")
    for name, value in values.items():
        if name == "normalisation" and experiment.normalisations:
            fixed.append(f"{_WORDS[name]} of {', '.join(value)}")
        elif name not in pairs:
            fixed.append(_WORDS.get(name) or f"{_SYMBOLS[name]} = {_number(name, value)}")
    sentence = f"Taken as known: {', '.join(fixed)}."
    return f"{sentence}\nPriors: {', '.join(free)}." if free else sentence


def _by_ordering(experiment: Experiment, splittings: bool) -> dict[str, tuple[Parameter, Parameter]]:
    """dm32, δCP and s23², under NO and IO."""
    normal, inverted = (experiment.parameters(each) for each in ORDERINGS)
    names = ("dm32", "delta", "s23sq") if splittings else ("delta", "s23sq")
    return {name: (getattr(normal, name), getattr(inverted, name)) for name in names}


def _describe(name: str, parameter: Parameter) -> str:
    if not parameter.free:
        return f"= {_number(name, parameter.true)}"
    if parameter.periodic:
        return "anywhere"
    if parameter.sd:
        return f"= {_number(name, parameter.centre)} ± {_number(name, parameter.sd)}"
    return f"from {_number(name, parameter.low).removesuffix(' eV²')} to {_number(name, parameter.high)}"


def _number(name: str, value: float) -> str:
    if name == "delta":
        return f"{value / math.pi:.3g}π"
    return f"{value:.4g} eV²" if name in ("dm21", "dm32") else f"{value:g}"
