"""Samples of an oscillation posterior."""

import math
from pathlib import Path

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import hashes
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source
from mobayes.study.sources.oscillation import checked_probe


class OscSamplesSource(Source, frozen=True, kw_only=True):
    """``path`` is a table, or a ROOT file in the format of NuMCMCTools.

    ``priors`` gives, by parameter, those with which it was sampled, where the file does not. ``empirical_priors`` says
    whether to apply those that the file marks.
    """

    type = "osc-samples"
    path_fields = ("path",)

    path: str
    columns: str | tuple[str, ...] | None = None
    convention: str | None = None
    probe: str | None = None
    priors: dict[str, str] | None = None
    empirical_priors: bool | None = None

    def load(self, name: str) -> Term:
        from mobayes.experiments.samples import PosteriorSamples
        from mobayes.formats.osc_samples import read_samples
        from mobayes.formats.oscillation_columns import NAMED_SPLITTINGS
        from mobayes.globalfit.term.oscillation import OscillationData

        convention = None if self.convention is None else match_name(self.convention, NAMED_SPLITTINGS, "convention")
        file = read_samples(self.path, self.columns, convention, self.priors, self.empirical_priors)
        samples = PosteriorSamples(Path(self.path).name, file)
        weights = samples.weights(measured_elsewhere=())
        normal, inverted = (weights[rows].sum(dtype=float) for rows in (samples.is_normal, ~samples.is_normal))
        if not min(normal, inverted) > 0:
            raise InputError(f"The samples of one ordering in {self.path} have no weight.")
        remark = f"{len(samples):,} samples, with their priors divided out."
        if file.empirical_priors:
            remark += f" They are weighted by {', '.join(each.name for each in file.empirical_priors)}."
        return OscillationData.of(
            samples=samples,
            name=name or self.default_name(),
            description=file.citation,
            files=hashes(self.path),
            delta_chi2=2 * math.log(normal / inverted),  # what stands for it, as samples have no χ²
            probe=checked_probe(self.probe),
            remarks=(remark,),
        )

    def default_name(self) -> str:
        return f"osc-samples({Path(self.path).name})"
