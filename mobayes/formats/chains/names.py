"""What the name of a column says about it."""

import re

_SUM = r"(sum_?m_?nus?|m_?nu(_?(sum|tot|total|eff|camb))?|m_?tot|m_?ncdm_?tot|neutrino_mass_sum|sum_m_?nu_eff)"
_WEIGHT = r"weights?|multiplicity|[af]weight|old_weight"
_LOG_WEIGHT = r"(old_)?(log|ln)_?(w|wt|weights?)"
_LIKELIHOODS = ("l", "lkl", "like", "likelihood", "p", "post", "posterior", "prob")


def plain(name: str) -> str:
    r"""A name without its letter case, TeX, unit of eV or CosmoSIS section.

    >>> plain(r"{\sum}m_nu"), plain(r"$\Sigma m_\nu$ [eV]"), plain("COSMOLOGICAL_PARAMETERS--MNU"), plain("-log L")
    ('summ_nu', 'sum_m_nu', 'mnu', 'minuslog_l')
    """
    text = name.rpartition("--")[2].strip().replace("\\Sigma", "sum").replace("Σ", "sum").replace("ν", "nu").casefold()
    text = re.sub(r"[ _]*[\[(/]ev[\])]?$|(_in)?_ev$|\\rm|\\mathrm|[\\{}$*]", "", text)
    return re.sub(r"[\s_-]+", "_", re.sub(r"^[-−]", "minus", text.strip()))


def is_sum(name: str) -> bool:
    """Σ itself. MontePython's ``_NH`` and ``_IH`` name the ordering by which it was split."""
    return re.fullmatch(_SUM + r"(_[ni][ho])?", plain(name)) is not None


def is_one_species(name: str) -> bool:
    """CLASS's mass of one species. MontePython numbers them as ``m_ncdm__1`` if there are several."""
    return re.fullmatch(r"m_?ncdm(_?\d)?", plain(name)) is not None


def is_density(name: str) -> bool:
    """Ω_ν h², which is proportional to Σ."""
    return re.fullmatch(r"om(ega)?_?nu_?h2", plain(name)) is not None


def is_mass(name: str) -> bool:
    return is_sum(name) or is_one_species(name) or is_density(name)


def is_other_mass_variable(name: str) -> bool:
    """What a run may have sampled in place of Σ: its logarithm, or the lightest mass."""
    text = re.sub(r"^(log|ln)(10)?_?", "", plain(name))
    return (text != plain(name) and is_mass(text)) or re.fullmatch(
        r"m_?(nu_?)?(l|light|lightest|min|0|1|3)", text
    ) is not None


def is_weight(name: str) -> bool:
    return re.fullmatch(_WEIGHT, plain(name)) is not None or is_log_weight(name)


def is_log_weight(name: str) -> bool:
    return re.fullmatch(_LOG_WEIGHT, plain(name)) is not None


def is_log_prior(name: str) -> bool:
    return re.fullmatch(r"(minus_?)?((log|ln)_?)?prior(_0)?", plain(name)) is not None


def misfit_factor(name: str) -> float | None:
    """The factor that turns a column into −ln L or −ln posterior, if it is one of their kind."""
    text = plain(name).replace("_", "")
    if text == "chi2":
        return 0.5
    if text in ("like", "post"):  # CosmoSIS's, which are logarithms
        return -1.0
    if (found := re.fullmatch(r"(minus|neg)?(?:log|ln)(\w+)", text)) and found[2] in _LIKELIHOODS:
        return 1.0 if found[1] else -1.0
    return None


def is_parameter(name: str) -> bool:
    """As opposed to a sampler's bookkeeping."""
    bookkeeping = is_weight(name) or misfit_factor(name) is not None or is_log_prior(name)
    return not bookkeeping and not re.match(r"chi2_|minuslogprior_", name)


def is_known(name: str) -> bool:
    """Whether a line with this word is a header, as opposed to a title or a remark."""
    return is_mass(name) or is_weight(name) or misfit_factor(name) is not None
