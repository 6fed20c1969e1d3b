"""The options that the analyses, the command line and job files share, and the model that they describe."""

import os
from collections.abc import Iterable
from typing import Any, Self

import msgspec

from mobayes.core.errors import InputError, finite, match_name, pair, within
from mobayes.core.files import PathLike
from mobayes.inference.engines import Engine, get_engine
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.term import DeltaChi2, Likelihood, Term
from mobayes.physics.masses import Range
from mobayes.priors import Prior, get_prior
from mobayes.study.presets import likelihood

Data = str | Term | Likelihood

FILE_OPTIONS = ("presets", "osc_table", "sum_chain", "sum_table", "spectra", "experiment")
_QUALIFIERS = {
    "sum_column": ("sum_chain",),
    "sum_weights": ("sum_chain",),
    "sampler": ("sum_chain",),
    "flat_prior": ("sum_chain",),
    "burn_in": ("sum_chain",),
    "sum_scale": ("sum_chain", "sum_table"),
    "table_kind": ("sum_table",),
    "experiment": ("spectra",),
}
_SIGMAS_AT_95 = 1.959964
_TABULATED_TOLERANCE = 1e-3  # a table or a chain is not smooth or exact enough to be worth more


class ModelOptions(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """What changes the priors and adds to the data."""

    bounds: Range | None = None
    mu_range: Range | None = None
    sigma_range: Range | None = None
    delta_chi2: float | None = None
    sum_limit: float | None = None
    sum_gaussian: tuple[float, float] | None = None
    sum_chain: str | None = None
    sum_column: str | int | None = None
    sum_weights: str | int | None = None
    sampler: str | None = None
    flat_prior: bool | None = None
    burn_in: float | None = None
    sum_scale: float | None = None
    sum_table: str | None = None
    table_kind: str | None = None
    osc_table: tuple[str, str] | None = None
    presets: str | None = None
    spectra: str | None = None
    experiment: str | None = None

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        return cls(**{match_name(key, cls.__struct_fields__, "option"): value for key, value in keywords.items()})

    def prior(self, param: str | Prior) -> Prior:
        return get_prior(param, bounds=self.bounds, mu_range=self.mu_range, sigma_range=self.sigma_range)

    def added_terms(self) -> Likelihood:
        """The terms that the options add to any data. This reads their files."""
        terms = self._file_terms()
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

    def named_data(self, data: Iterable[Data | None]) -> list[Likelihood]:
        """The terms that each item of ``data`` names."""
        from mobayes.study.preset_files import read_presets

        own = None if self.presets is None else read_presets(_path(self.presets))
        return [Likelihood(()) if each is None else likelihood(each, own) for each in data]

    def _file_terms(self) -> list[Term]:

        for option, needs in _QUALIFIERS.items():
            if getattr(self, option) is not None and all(getattr(self, each) is None for each in needs):
                hint = " To choose how the evidences are computed, give --engine." if option == "sampler" else ""
                raise InputError(f"The option {_flag(option)} needs {' or '.join(map(_flag, needs))}.{hint}")
        terms: list[Term] = []
        if self.osc_table is not None:
            from mobayes.formats.nufit import read_osc_table

            terms.append(read_osc_table(*map(_path, pair(self.osc_table, "osc_table", "files"))))
        if self.spectra is not None:
            from mobayes.lbl.term import spectra_term

            terms.append(spectra_term(self.spectra, self.experiment))
        if self.sum_chain is not None:
            from mobayes.formats.chains import read_chain

            chain = read_chain(
                _path(self.sum_chain),
                column=self.sum_column,
                burn_in=self.burn_in,
                scale=self.sum_scale,
                weights=self.sum_weights,
                sampler=self.sampler,
                flat_prior=self.flat_prior,
            )
            terms.append(chain)
        if self.sum_table is not None:
            if self.table_kind is None:
                raise InputError("Say what the table's second column is, with --table-kind chi2, nll or density.")
            from mobayes.formats.sum_table import read_sum_table

            terms.append(read_sum_table(_path(self.sum_table), self.table_kind, self.sum_scale))
        return terms


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _path(value: Any) -> PathLike:
    if not isinstance(value, str | os.PathLike):
        raise InputError(
            f"Expected a file's path, not a {type(value).__name__}. For arrays, add mobayes.sum_samples(...) or "
            "mobayes.sum_table(...) to the data."
        )
    return value


class Options(ModelOptions, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """The model's options, and how to compute its evidences."""

    engine: str = "quadrature"
    tolerance: float | None = None
    nlive: int | None = None
    repeats: int | None = None
    seed: int | None = None
    timeout: float = 3600.0

    def get_engine(self, tabulated: bool = False) -> Engine:
        tolerance = _TABULATED_TOLERANCE if tabulated and self.tolerance is None else self.tolerance
        return get_engine(self.engine, tolerance=tolerance, nlive=self.nlive)

    def idle_notes(self) -> tuple[str, ...]:
        """A remark for each option that was given but means nothing to the engine."""
        engine = self.get_engine()
        idle = ("tolerance",) if engine.stochastic else ("nlive", "repeats", "seed")
        given = [name for name in idle if getattr(self, name) is not None]
        return tuple(f"The option {name} has no effect on the {engine.name} engine." for name in given)
