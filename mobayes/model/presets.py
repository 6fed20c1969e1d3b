"""The named data sets, read from ``presets.toml``."""

import tomllib
from functools import cache
from pathlib import Path

import msgspec

from mobayes.errors import InputError, match_name
from mobayes.model.likelihood import Likelihood, Term
from mobayes.model.terms import GaussianOscillation, SumGaussian, ThirdOfSum

_TYPES: dict[str, type[Term]] = {
    "oscillation": GaussianOscillation,
    "sum-gaussian": SumGaussian,
    "third-of-sum": ThirdOfSum,
}


@cache
def presets() -> dict[str, Term]:
    """Every built-in data set, by name."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: msgspec.convert(entry | {"name": name}, _TYPES[entry["type"]]) for name, entry in entries.items()}


def likelihood(data: str | Term | Likelihood) -> Likelihood:
    """The likelihood that presets joined by ``+`` name.

    >>> likelihood("OSC + cosmo09").name
    'osc+cosmo09'
    """
    if isinstance(data, Term | Likelihood):
        return Likelihood(()) + data
    if not isinstance(data, str):
        raise InputError(f"The data must be preset names joined by '+' or a likelihood, not {data!r}.")
    known = presets()
    return Likelihood(tuple(known[match_name(name, known, "data set")] for name in data.split("+")))
