"""Named data sets: the entries of a presets file, and the built-in ones in ``presets.toml``."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.gaussian import BetaDecay, SumGaussian, ThirdOfSum
from mobayes.likelihoods.oscillation import CONVENTIONS, GaussianOscillation, Measurement
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import DEFAULT_MIXING, Ordering

_Share = Annotated[float, Meta(ge=0, le=1)]


class Entry(msgspec.Struct, kw_only=True):
    type: str
    description: str = ""
    source: str = ""

    def term(self, name: str) -> Term:
        raise NotImplementedError


class _Gaussian(Entry, kw_only=True):
    mean: float
    sd: float

    def term(self, name: str) -> Term:
        kind = _GAUSSIANS[self.type]
        return kind(name=name, description=self.description, source=self.source, mean=self.mean, sd=self.sd)


class _Values(msgspec.Struct, kw_only=True):
    """What one ordering does not share with the other."""

    dm21: tuple[float, float] | None = None
    splitting: tuple[float, float] | None = None
    s12sq: _Share | None = None
    s13sq: _Share | None = None


class _Fit(Entry, kw_only=True):
    convention: str
    delta_chi2: Annotated[float, Meta(ge=-1e6, le=1e6)] | None = None
    dm21: tuple[float, float] | None = None
    splitting: tuple[float, float] | None = None
    s12sq: _Share | None = None
    s13sq: _Share | None = None
    NO: _Values = msgspec.field(default_factory=_Values)
    IO: _Values = msgspec.field(default_factory=_Values)

    def term(self, name: str) -> Term:
        return GaussianOscillation(
            name=name,
            description=self.description,
            source=self.source,
            delta_chi2=self.delta_chi2,
            NO=self._measurement("NO"),
            IO=self._measurement("IO"),
        )

    def _measurement(self, ordering: Ordering) -> Measurement:
        def value(field: str, default: float | None = None) -> Any:
            for found in (getattr(getattr(self, ordering), field), getattr(self, field), default):
                if found is not None:
                    return found
            raise InputError(f"`{field}` is missing for {ordering}. Give its mean and width in eV².")

        def gaussian(field: str, sign: int, lowest: float, highest: float) -> tuple[float, float]:
            mean, width = value(field)
            mean = within(sign * mean, f"The size of `{field}` for {ordering}, in eV²,", lowest, highest)
            return mean, within(width, f"The width of `{field}` for {ordering}, in eV²,", 1e-6 * mean, mean)

        sign = -1 if ordering == "IO" and value("splitting")[0] < 0 else 1
        shift = CONVENTIONS[match_name(self.convention, CONVENTIONS, "convention")][ordering == "IO"]
        mixing = value("s12sq", DEFAULT_MIXING[ordering][0]), value("s13sq", DEFAULT_MIXING[ordering][1])
        return Measurement(gaussian("dm21", 1, 1e-6, 5e-4), gaussian("splitting", sign, 1e-3, 1e-2), shift, mixing)


_GAUSSIANS: dict[str, type[SumGaussian | ThirdOfSum]] = {
    "sum-gaussian": SumGaussian,
    "beta-decay": BetaDecay,
    "third-of-sum": ThirdOfSum,
}
SCHEMAS: dict[str, type[Entry]] = {"oscillation": _Fit} | dict.fromkeys(_GAUSSIANS, _Gaussian)


@cache
def presets() -> dict[str, Term]:
    """Every built-in data set, by name."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: msgspec.convert(entry, SCHEMAS[entry["type"]]).term(name) for name, entry in entries.items()}


def likelihood(data: str | Term | Likelihood, own: Mapping[str, Term] | None = None) -> Likelihood:
    """The likelihood that presets joined by ``+`` name. ``own`` holds the user's presets.

    >>> likelihood("OSC + cosmo09").name
    'osc+cosmo09'
    """
    if isinstance(data, Term | Likelihood):
        return Likelihood(()) + data
    if not isinstance(data, str):
        raise InputError(f"The data must be preset names joined by '+' or a likelihood, not {data!r}.")
    known = {**presets(), **(own or {})}
    return Likelihood(tuple(known[match_name(name, known, "data set")] for name in data.split("+")))
