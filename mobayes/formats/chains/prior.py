"""Whether a chain's prior on Σ is flat, so that its samples follow the likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.layout import Parameter
from mobayes.formats.chains.log_priors import Dependence, dependence_on_mass
from mobayes.formats.chains.mass import Mass
from mobayes.formats.chains.names import (
    is_log_posterior,
    is_log_prior,
    is_mass,
    is_other_mass_variable,
    is_parameter,
    is_state_mass,
    misfit_factor,
)
from mobayes.formats.chains.options import ChainOptions
from mobayes.formats.chains.relations import is_function_of, straight_line
from mobayes.formats.chains.samples import ChainSamples

FILES, USER, ASSUMED = "files", "user", "assumed"
_TOGETHER = 0.9  # the least correlation of masses that follow from Σ and the splittings


@dataclass(frozen=True)
class FlatPrior:
    known_from: str  # FILES, USER or ASSUMED
    low: float | None  # in eV
    high: float | None

    def __str__(self) -> str:
        ends = ""
        if self.low is not None:
            ends += f" from {self.low:.4g}"
        if self.high is not None:
            ends += f" {'to' if ends else 'up to'} {self.high:.4g}"
        source = {FILES: "", USER: ", as you stated", ASSUMED: " (assumed: the files do not show its shape)"}
        return f"flat{ends}{' eV' if ends else ''}{source[self.known_from]}"


def find_prior(samples: ChainSamples, mass: Mass, options: ChainOptions) -> FlatPrior:
    """The user's word settles only what the files leave open."""
    parameter = samples.layout.parameter(mass.name)
    if parameter.derived and not parameter.not_flat:
        parameter = _inherited(samples, mass.name)
    if not parameter.not_flat:
        parameter = _judged_by_log_priors(samples, mass.name, parameter)
    if not (parameter.flat or parameter.not_flat):
        parameter = _judged_by_other_masses(samples, mass.name, parameter)
    if parameter.not_flat:
        raise InputError(
            f"In the chain '{samples.name}', {mass.name} {parameter.not_flat}, so its samples do not follow the "
            "likelihood of Σ. Use a run with a flat prior on Σ."
        )
    if parameter.why_unknown and not options.flat_prior:
        raise InputError(
            f"In the chain '{samples.name}', {mass.name} {parameter.why_unknown}. Only a flat prior on Σ gives its "
            "likelihood, and the files cannot show that this one is flat. If you know that it is, give --flat-prior."
        )
    if parameter.flat and not parameter.why_unknown:
        known_from = FILES
    elif options.flat_prior:
        known_from = USER
    else:
        known_from = ASSUMED
    low, high = (None if end is None else end * mass.factor for end in (parameter.low, parameter.high))
    return FlatPrior(known_from, low, high)


def _judged_by_log_priors(samples: ChainSamples, name: str, parameter: Parameter) -> Parameter:
    """No column of log-priors may change with the mass, whatever the settings say."""
    finite = {
        each: np.nan_to_num(samples.column(each), posinf=0, neginf=0) for each in filter(is_log_prior, samples.names)
    }
    varying = [each for each, values in finite.items() if len(values) and np.ptp(values) > 0]
    implied = None if finite or parameter.flat else _posterior_and_likelihood(samples)
    if not (varying or implied):
        return parameter
    columns = samples.preview()
    others = [columns[each] for each in _sampled(samples) if not is_mass(each) and each != name]
    others = [values for values in others if np.isfinite(values).any() and not is_function_of(columns[name], values)]
    if implied:
        posterior, likelihood = ((misfit_factor(each) or 1.0) * columns[each] for each in implied)
        if dependence_on_mass(likelihood - posterior, columns[name], others) == Dependence.CERTAIN:
            return replace(
                parameter, not_flat=f"has a prior that changes with it, by the columns {' and '.join(implied)}"
            )
    for log_prior in varying:
        dependence = dependence_on_mass(columns[log_prior], columns[name], others)
        if dependence == Dependence.CERTAIN:
            return replace(parameter, not_flat=f"has a prior that changes with it, in the column {log_prior}")
        if dependence == Dependence.POSSIBLE:
            parameter = replace(parameter, why_unknown=f"seems to enter the prior in the column {log_prior}")
    return parameter


def _posterior_and_likelihood(samples: ChainSamples) -> tuple[str, str] | None:
    """The two columns whose difference is the log-prior, if the chain has one of each."""
    misfits = [name for name in samples.names if misfit_factor(name) is not None]
    posteriors = [name for name in misfits if is_log_posterior(name)]
    likelihoods = [name for name in misfits if not is_log_posterior(name)]
    return (posteriors[0], likelihoods[0]) if len(posteriors) == len(likelihoods) == 1 else None


def _judged_by_other_masses(samples: ChainSamples, name: str, parameter: Parameter) -> Parameter:
    """Where no settings show the prior, a column of another mass variable can speak against it."""
    states = [each for each in filter(is_state_mass, _sampled(samples)) if np.ptp(samples.column(each)) > 0]
    if len(states) > 1 and np.corrcoef([samples.column(each) for each in states]).min() < _TOGETHER:
        return replace(parameter, why_unknown=f"seems to come from {' and '.join(states)}, which vary separately")
    for other in filter(is_other_mass_variable, _sampled(samples)):
        pair = samples.column(other), samples.column(name)
        if other != name and is_function_of(*pair) and not straight_line(*pair):
            return replace(parameter, why_unknown=f"may have been derived from {other}, in which it is not linear")
    return parameter


def _sampled(samples: ChainSamples) -> list[str]:
    return [name for name in samples.names if is_parameter(name) and not samples.layout.parameter(name).derived]


def _inherited(samples: ChainSamples, name: str) -> Parameter:
    """A derived mass has a flat prior if it is linear in a sampled parameter that has one."""
    columns = samples.preview()
    sampled = _sampled(samples)
    for other in sampled:
        if line := straight_line(columns[other], columns[name]):
            source = samples.layout.parameter(other)
            ends = [None if end is None else line(end) for end in (source.low, source.high)]
            low, high = ends if line.slope > 0 else ends[::-1]
            return Parameter(
                flat=source.flat,
                not_flat=source.not_flat and f"follows {other}, which {source.not_flat}",
                why_unknown=source.why_unknown and f"follows {other}, which {source.why_unknown}",
                low=low,
                high=high,
            )
    for other in sampled:
        if is_function_of(columns[other], columns[name]):
            if samples.layout.parameter(other).not_flat:  # the two curves may cancel
                return Parameter(why_unknown=f"is derived from {other}, whose own prior is not flat")
            return Parameter(not_flat=f"is derived from {other}, and is not linear in it")
    if samples.layout.format == "Cobaya":  # whose chains hold every sampled parameter
        return Parameter(not_flat="is derived from several parameters")
    return Parameter(why_unknown="is derived from other parameters, which seldom leaves its prior flat")
