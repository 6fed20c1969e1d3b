"""CosmoSIS: one text file, whose comments hold the sampler's settings and copies of the values and priors files."""

import re
from dataclasses import replace

from mobayes.core.errors import InputError
from mobayes.formats.chains import theory
from mobayes.formats.chains.layout import Layout, Parameter, number
from mobayes.formats.chains.names import is_of_cosmosis, is_weight
from mobayes.formats.chains.options import MCMC, NESTED
from mobayes.formats.chains.rows import TextTable

_COSMOLOGY = "cosmological_parameters"
_ENSEMBLES = ("emcee", "zeus", "kombine")
_INDEPENDENT = ("multinest", "polychord", "dynesty", "nautilus", "pmc", "poco")  # weighted, and without burn-in
_NO_POSTERIOR = (
    "apriori",
    "fisher",
    "grid",
    "gridmax",
    "list",
    "maxlike",
    "minuit",
    "pmaxlike",
    "snake",
    "star",
    "test",
)


def wrote(table: TextTable) -> bool:
    """Its header is a comment that names each parameter as ``section--name``."""
    return any(map(is_of_cosmosis, table.header)) and "#" in table.layout.above[table.layout.header_line - 1]


def describe(tables: list[TextTable]) -> Layout:
    first = tables[0]
    values, priors = _embedded(first, "VALUES"), _embedded(first, "PRIORS")
    for other in tables[1:]:
        if (_embedded(other, "VALUES"), _embedded(other, "PRIORS")) != (values, priors):
            raise InputError(
                f"{first.path.name} and {other.path.name} are numbered as one chain, but have different values or "
                "priors. Put each run in a folder of its own."
            )
    settings = dict(re.findall(r"^#(\w+)=(\S*)", "\n".join(first.layout.above), re.MULTILINE))
    sampler = settings.get("sampler", "").casefold()
    if sampler in _NO_POSTERIOR:
        raise InputError(f"{first.path} is from CosmoSIS's '{sampler}' sampler, whose rows are not posterior samples.")

    layout = Layout("CosmoSIS", names=first.header)
    if not any(map(is_weight, layout.names)):
        layout.weights = ()
    if sampler in _INDEPENDENT:
        layout.sampler = NESTED
        layout.final_count_marker = "nsample="  # the rows above those may be earlier states of the same run
    elif sampler in (*_ENSEMBLES, "metropolis", "pymc"):
        layout.sampler = MCMC
    if sampler in _ENSEMBLES:
        layout.walkers = max(1, int(number(settings.get("walkers")) or 1))

    for key, value in (values or {}).items():
        if len(value.split()) == 1:
            layout.parameters[key] = Parameter(fixed=value)
    varied = number(settings.get("n_varied"))
    for place, name in enumerate(layout.names):
        key = name.casefold()
        if "--" in name and (name.isupper() if varied is None else place >= varied):
            layout.parameters.pop(key, None)
            layout.parameters[name] = Parameter(derived=True)
        elif "--" in name:
            prior = None if priors is None else _setting(priors, key)
            layout.parameters[name] = _sampled(_setting(values or {}, key), prior)
    if f"{_COSMOLOGY}--omega_nu" in layout.names:
        for name in layout.names:
            if layout.parameter(name).derived:
                layout.update(name, not_flat="is derived from omega_nu and h0")
    cosmology = {key.removeprefix(f"{_COSMOLOGY}--"): value for key, value in (values or {}).items()}
    layout.neutrinos = theory.of_camb(cosmology.get("num_massive_neutrinos", cosmology.get("massive_nu")))
    return layout


def _setting(settings: dict[str, str], key: str) -> str:
    """What stands under ``[DEFAULT]`` holds in every section."""
    return settings.get(key) or settings.get(f"default--{key.partition('--')[2]}", "")


def _sampled(value: str, prior: str | None) -> Parameter:
    """From ``low start high`` in the values file, and a line of the priors file, which is None if that is absent."""
    ends = value.split()
    parameter = Parameter(low=number(ends[0]), high=number(ends[2])) if len(ends) == 3 else Parameter()
    if not prior:
        return replace(parameter, flat=prior is not None)
    kind, *limits = prior.split()
    if not kind.casefold().startswith("uni"):
        return Parameter(not_flat=f"has the prior '{prior}'")
    low, high = (number(end) for end in [*limits, "", ""][:2])
    lows = [end for end in (low, parameter.low) if end is not None]
    highs = [end for end in (high, parameter.high) if end is not None]
    return Parameter(flat=True, low=max(lows, default=None), high=min(highs, default=None))


def _embedded(table: TextTable, which: str) -> dict[str, str] | None:
    """The settings of an embedded file by ``section--name``, or None if it is not there."""
    lines = [line.lstrip("#").strip() for line in table.layout.above]
    if f"START_OF_{which}_INI" not in lines:
        return None
    section, settings = _COSMOLOGY, {}
    for line in lines[lines.index(f"START_OF_{which}_INI") + 1 :]:
        if line == f"END_OF_{which}_INI":
            break
        if found := re.match(r"\[(.+)\]", line):
            section = found[1]
        elif found := re.match(r"(\w+)\s*[=:]([^;#]*)", line):
            settings[f"{section}--{found[1]}".casefold()] = " ".join(found[2].split())
    return settings
