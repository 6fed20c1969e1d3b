"""What an experiment takes as known. A verdict holds only if that is true, so every verdict states it."""

import math
from typing import Any

from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import SYMBOLS
from mobayes.physics.masses import ORDERINGS

_SYMBOLS = SYMBOLS._asdict() | {"s12sq": "s12²", "s13sq": "s13²", "density": "a factor on the density"}
_WORDS = {"density": "the density", "energy_scale": "the energy scale", "normalisation": "the normalisation"}


def known(experiment: AnyExperiment, splittings: bool = True) -> dict[str, Any]:
    """The value of each fixed parameter, by ordering where the experiment gives it so.

    ``normalisation`` lists the channels whose rate is exact. Without ``splittings``, dm21 and dm32 are left out.
    """
    values: dict[str, Any] = {}
    for name, pair in _by_ordering(experiment, splittings).items():
        fixed = {each: prior.true for each, prior in zip(ORDERINGS, pair, strict=True) if not prior.free}
        if name == "dm32" and "IO" in fixed:
            fixed["IO"] *= -1
        if fixed:
            values[name] = fixed
    priors = experiment.priors().NO
    for name, angle in (("s12sq", priors.theta12), ("s13sq", priors.theta13)):
        if not angle.free:
            values[name] = round(math.sin(angle.true) ** 2, 14)
    if splittings and not priors.dm21.free:
        values["dm21"] = priors.dm21.true
    return values | experiment.exact_detector()


def known_briefly(experiment: AnyExperiment) -> str:
    """The names alone, for a figure or a cell of a table."""
    return ", ".join((_SYMBOLS | _WORDS)[name] for name in known(experiment)) or "no parameter"


def statement(experiment: AnyExperiment, splittings: bool = True) -> str:
    """Two sentences: what is taken as known, and the priors of the oscillation parameters that move the counts."""
    values, pairs = known(experiment, splittings), _by_ordering(experiment, splittings)
    fixed, free = list[str](), list[str]()
    acting = experiment.design().depends_on()
    for name, (normal, inverted) in pairs.items():
        first, second = _describe(name, normal), _describe(name, inverted)
        text = first if first == second else f"{first} (NO) or {second.removeprefix('= ')} (IO)"
        if name in values:
            fixed.append(f"{_SYMBOLS[name]} {text}")
        elif name in acting:
            free.append(f"{_SYMBOLS[name]} {text}")
    for name, value in values.items():
        if name == "normalisation" and len(value) < len({channel for channel, _, _ in experiment.bins()}):
            fixed.append(f"{_WORDS[name]} of {', '.join(value)}")
        elif isinstance(value, list) and None in value:
            exact = [each.name for each, own in zip(experiment.members(), value, strict=True) if own is not None]
            fixed.append(f"{_WORDS[name]} of {', '.join(exact)}")
        elif name not in pairs:
            fixed.append(_WORDS.get(name) or f"{_SYMBOLS[name]} = {_number(name, value)}")
    priors = experiment.priors().NO._asdict() | {"density": experiment.density_prior()}
    for name in ("theta12", "theta13", "dm21", "density"):
        if priors[name].free and name in acting and (splittings or name != "dm21"):
            free.append(f"{_SYMBOLS[name]} {_describe(name, priors[name])}")
    sentence = f"Taken as known: {', '.join(fixed) or 'no parameter'}."
    return f"{sentence}\nPriors: {', '.join(free)}." if free else sentence


def _by_ordering(experiment: AnyExperiment, splittings: bool) -> dict[str, tuple[ParameterPrior, ParameterPrior]]:
    """dm32, δCP and s23², under NO and IO."""
    normal, inverted = experiment.priors()
    names = ("dm32", "delta", "s23sq") if splittings else ("delta", "s23sq")
    return {name: (getattr(normal, name), getattr(inverted, name)) for name in names}


def _describe(name: str, parameter: ParameterPrior) -> str:
    if not parameter.free:
        return f"= {_number(name, parameter.true)}"
    if parameter.periodic:
        return "anywhere"
    if parameter.sd:
        return f"= {_number(name, parameter.centre).removesuffix(' eV²')} ± {_number(name, parameter.sd)}"
    return f"from {_number(name, parameter.low).removesuffix(' eV²')} to {_number(name, parameter.high)}"


def _number(name: str, value: float) -> str:
    if name == "delta":
        return f"{value / math.pi:.3g}π"
    if name in ("theta12", "theta13"):
        return f"{math.degrees(value):.4g}°"
    return f"{value:.4g} eV²" if name in ("dm21", "dm32") else f"{value:g}"
