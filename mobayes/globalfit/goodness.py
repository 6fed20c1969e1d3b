"""Whether spectra fit at all."""

from collections.abc import Sequence

from scipy.special import chdtrc

from mobayes.core.errors import InputError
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


def check_fit(
    spectra: Sequence[Spectra], priors: OscillationPriors, chi2: float, whose: str = "", where: str = ""
) -> None:
    """Refuse counts whose better ordering has that χ², if it is hopeless. ``whose`` and ``where`` go in the message."""
    freedom = degrees_of_freedom(spectra, priors)
    if chdtrc(freedom, max(chi2, 0)) < WORST_P_VALUE:
        raise InputError(
            f"The counts{whose} fit neither ordering of {' and '.join(each.name for each in spectra)}{where}: "
            f"χ² = {chi2:.1f} for {freedom} degrees of freedom. Check the experiment."
        )
