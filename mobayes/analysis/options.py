"""The options that the analyses, the command line and job files share, and the model that they describe."""

from typing import Any, Self

import msgspec

from mobayes.engines import Engine, get_engine
from mobayes.errors import InputError, finite, match_name, pair, within
from mobayes.model.likelihood import Likelihood, Term
from mobayes.model.masses import Range
from mobayes.model.presets import likelihood
from mobayes.model.priors import Prior, get_prior
from mobayes.model.terms import DeltaChi2, SumGaussian

Data = str | Term | Likelihood

_SIGMAS_AT_95 = 1.959964


class ModelOptions(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """What changes the priors and adds to the data."""

    bounds: Range | None = None
    mu_range: Range | None = None
    sigma_range: Range | None = None
    delta_chi2: float | None = None
    sum_limit: float | None = None
    sum_gaussian: tuple[float, float] | None = None

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        return cls(**{match_name(key, cls.__struct_fields__, "option"): value for key, value in keywords.items()})

    def prior(self, param: str | Prior) -> Prior:
        return get_prior(param, bounds=self.bounds, mu_range=self.mu_range, sigma_range=self.sigma_range)

    def added_terms(self) -> Likelihood:
        """The terms that the options add to any data."""
        terms: list[Term] = []
        if self.sum_limit is not None:
            limit = within(self.sum_limit, "The limit on Σ", 1e-6, 1e6)
            terms.append(SumGaussian(name=f"sum-limit({limit:.12g})", mean=0.0, sd=limit / _SIGMAS_AT_95))
        if self.sum_gaussian is not None:
            mean, sd = (finite(x, "Each number of the Gaussian in Σ") for x in pair(self.sum_gaussian, "sum_gaussian"))
            terms.append(SumGaussian(name=f"sum-gaussian({mean:.12g}, {sd:.12g})", mean=mean, sd=sd))
        if self.delta_chi2 is not None:
            value = within(self.delta_chi2, "Δχ²", -1e6, 1e6)
            terms.append(DeltaChi2(name=f"delta-chi2({value:.12g})", value=value))
        return Likelihood(tuple(terms))

    def named_data(self, data: Data | None) -> Likelihood:
        """The terms that ``data`` names."""
        if data is None:
            raise InputError("No data were given, so there is no oscillation term. Name some, such as 'osc+cosmo09'.")
        return likelihood(data)


class Options(ModelOptions, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """The model's options, and how to compute its evidences."""

    engine: str = "quadrature"
    tolerance: float | None = None
    nlive: int | None = None
    repeats: int | None = None
    seed: int | None = None
    timeout: float = 3600.0

    def get_engine(self) -> Engine:
        return get_engine(self.engine, tolerance=self.tolerance, nlive=self.nlive)

    def idle_notes(self) -> tuple[str, ...]:
        """A remark for each option that was given but means nothing to the engine."""
        engine = self.get_engine()
        idle = ("tolerance",) if engine.stochastic else ("nlive", "repeats", "seed")
        given = [name for name in idle if getattr(self, name) is not None]
        return tuple(f"The option {name} has no effect on the {engine.name} engine." for name in given)
