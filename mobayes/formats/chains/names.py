"""What the name of a column says about it, in a chain."""

import re

from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.formats.tables.vocabulary import compact, read_name, spelt_out

INDEX = "index"  # in place of the name of the row numbers that pandas writes first
_TO_MINUS_LOG_L = {Q.CHI2: 0.5, Q.NLL: 1.0, Q.LOG_L: -1.0, Q.LIKE_OR_POST: -1.0}


def plain(name: str) -> str:
    r"""A name without its letter case, markup, underscores or CosmoSIS section.

    >>> plain(r"{\sum}m_nu"), plain("COSMOLOGICAL_PARAMETERS--MNU")
    ('summnu', 'mnu')
    """
    return compact(spelt_out(name))


def _is(name: str, *quantities: Q) -> bool:
    """A second column of one name has its count added, as in ``prior #2``."""
    found = read_name(name.partition(" #")[0])
    return found.quantity in quantities and not found.logarithm


def is_sum(name: str) -> bool:
    return _is(name, Q.SUM)


def is_one_species(name: str) -> bool:
    """CLASS's mass of one species. MontePython numbers them as ``m_ncdm__1`` if there are several."""
    return _is(name, Q.SPECIES_MASS)


def is_density(name: str) -> bool:
    """Ω_ν h², which is proportional to Σ."""
    return _is(name, Q.OMEGA_NU_H2)


def is_mass(name: str) -> bool:
    return _is(name, Q.SUM, Q.SPECIES_MASS, Q.OMEGA_NU_H2)


def is_state_mass(name: str) -> bool:
    return _is(name, Q.STATE_MASS)


def is_other_mass_variable(name: str) -> bool:
    """What a run may have sampled in place of Σ: its logarithm, or the mass of one state."""
    found = read_name(name)
    return bool(found.logarithm) or found.quantity in (Q.LIGHTEST, Q.STATE_MASS)


def is_weight(name: str) -> bool:
    return _is(name, Q.WEIGHT, Q.LOG_WEIGHT)


def is_log_weight(name: str) -> bool:
    return _is(name, Q.LOG_WEIGHT)


def is_log_prior(name: str) -> bool:
    """Whatever its base, sign or factor. Only its dependence on the mass is used."""
    return "prior" in plain(name) or plain(name) in ("logpi", "lnpi")


def is_log_posterior(name: str) -> bool:
    return misfit_factor(name) is not None and ("post" in plain(name) or "prob" in plain(name))


def misfit_factor(name: str) -> float | None:
    """The factor that turns a column into −ln L or −ln posterior, if it is one of their kind."""
    return _TO_MINUS_LOG_L.get(read_name(name).quantity)


def is_parameter(name: str) -> bool:
    """As opposed to a sampler's bookkeeping."""
    bookkeeping = is_weight(name) or misfit_factor(name) is not None or is_log_prior(name)
    return not bookkeeping and not re.match(r"chi2_|loglike_|old_(post|like)|(like|post) #", name)


def is_known(name: str) -> bool:
    """Whether a line with this word is a header, as opposed to a title or a remark."""
    return is_mass(name) or is_weight(name) or misfit_factor(name) is not None or is_of_cosmosis(name)


def is_of_cosmosis(name: str) -> bool:
    return re.match(r"\w+--\w", name) is not None
