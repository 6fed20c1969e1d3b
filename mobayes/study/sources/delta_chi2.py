"""The oscillation data's own preference for an ordering."""

from mobayes.core.errors import within
from mobayes.likelihoods.term import DeltaChi2, Term
from mobayes.study.sources.base import Source
from mobayes.study.sources.oscillation import checked_probe


class DeltaChi2Source(Source, frozen=True, kw_only=True):
    """χ²(IO) − χ²(NO), for an oscillation term that holds none."""

    type = "delta-chi2"

    delta_chi2: float
    probe: str | None = None

    def load(self, name: str) -> Term:
        return DeltaChi2(name=name, value=within(self.delta_chi2, "Δχ²", -1e6, 1e6), probe=checked_probe(self.probe))

    def default_name(self) -> str:
        return f"delta-chi2({self.delta_chi2:.12g})"
