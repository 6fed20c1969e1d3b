"""Whether spectra fit at all."""

from collections.abc import Sequence

from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.spectra import Spectra

WORST_P_VALUE = 1e-6  # of the better ordering's χ², below which counts get no verdict


def degrees_of_freedom(spectra: Sequence[Spectra], priors: OscillationPriors) -> int:
    """The terms of χ², less the free parameters that move the counts and have no penalty."""
    unconstrained = {
        name
        for each in spectra
        for name, prior in (priors.NO._asdict() | {"density": each.nuisances["density"]}).items()
        if prior.is_flat and name in each.design.depends_on()
    }
    return max(1, sum(each.design.degrees_of_freedom() for each in spectra) - len(unconstrained))
