"""The settings that a scan can vary, and the case at each value."""

from dataclasses import dataclass

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Masses, match_ordering
from mobayes.priors import Prior, get_prior
from mobayes.study.additions import additions
from mobayes.study.case import Case

_EDGES = {"bounds": "the box", "mu": "the range of μ [eV]", "sigma": "the range of σ"}
LABELS = {
    "sum-limit": "95% upper limit on Σ [eV]",
    "delta-chi2": "Oscillation Δχ²",
    **{
        f"{name}-{end}": f"{word} edge of {what}"
        for name, what in _EDGES.items()
        for end, word in (("lo", "Lower"), ("hi", "Upper"))
    },
    "sum-error": "Error of a future measurement of Σ [eV]",
}


@dataclass(frozen=True)
class Axis:
    name: str
    true_sum: float | None = None  # of a forecast

    @classmethod
    def named(cls, over: str, likelihood: Likelihood, true_ordering: str | None, true_lightest: float | None) -> "Axis":
        name = match_name(over.replace("_", "-"), LABELS, "setting to scan")
        if name != "sum-error":
            if (true_ordering, true_lightest) != (None, None):
                raise InputError("A true ordering and lightest mass belong to a forecast: scan over sum-error.")
            return cls(name)
        if true_ordering is None:
            raise InputError("A forecast needs --true-ordering NO or IO, and takes --true-lightest (default 0).")
        ordering = match_ordering(true_ordering)
        lightest = within(true_lightest or 0.0, "The true lightest mass", 0, 100)
        return cls(name, Masses.from_lightest(ordering, lightest, *likelihood.oscillation.best_fit(ordering)).total)

    @property
    def label(self) -> str:
        return LABELS[self.name] + ("" if self.true_sum is None else f", centred on {self.true_sum:.4f} eV")

    @property
    def logarithmic(self) -> bool:
        return self.name not in ("sum-limit", "delta-chi2")

    def model(self, case: Case, value: float) -> tuple[Prior, Likelihood]:
        """The case's prior and likelihood with the setting at ``value``. A prior without that range is unchanged."""
        if self.true_sum is not None:
            return case.prior, case.likelihood + _added("sum_gaussian", (self.true_sum, value))
        if not self.logarithmic:
            added = _added(self.name.replace("-", "_"), value)
            return case.prior, case.likelihood + added
        what, end = self.name.split("-")
        field = what if what == "bounds" else f"{what}_range"
        if not hasattr(case.prior, field):
            return case.prior, case.likelihood
        low, high = getattr(case.prior, field)
        return get_prior(case.prior, **{field: (value, high) if end == "lo" else (low, value)}), case.likelihood


def _added(option: str, value: object) -> Likelihood:
    return Likelihood(tuple(each.source.load(each.source.default_name()) for each in additions({option: value})))
