"""Which columns of a chain, if any, weight its rows."""

import re
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.names import INDEX, is_known, is_log_weight, is_mass, is_weight, misfit_factor, plain
from mobayes.formats.chains.options import MCMC, ChainOptions
from mobayes.formats.chains.relations import is_nearly_sorted, is_sorted, is_whole, straight_line
from mobayes.formats.chains.samples import ChainSamples
from mobayes.physics.masses import Array

_MAY_BE_WEIGHT = re.compile(r".*weight.*|wts?|wgts?|mult|counts?|prob|probability")
_FACTORS = ({"aweight", "fweight"}, {"oldweight", "logweight"}, {"oldlogweight", "logweight"})  # to be multiplied
_ADVICE = "Name the column of weights with --sum-weights, or give --sum-weights none if all rows count equally."


@dataclass(frozen=True)
class Weights:
    """The product of these columns. With none, the rows count equally."""

    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " × ".join(f"exp({name})" if is_log_weight(name) else name for name in self.names) or "none"

    def by_file(self, samples: ChainSamples, mass: str) -> list[Array]:
        weights = [np.ones_like(values) for values in samples.by_file(mass)]
        for name in self.names:
            factors = samples.by_file(name)
            if is_log_weight(name):
                logs = [np.where(np.isnan(each), -np.inf, each) for each in factors]  # NaN is a row that failed
                peak = max(each[np.isfinite(each)].max(initial=-1e300) for each in logs)
                factors = [np.exp(each - peak) for each in logs]
            weights = [weight * factor for weight, factor in zip(weights, factors, strict=True)]
        return weights


def find_weights(samples: ChainSamples, mass: str, options: ChainOptions) -> Weights:
    if options.weights is None:
        names = samples.layout.weights
        weights = Weights(_from_table(samples, mass) if names is None else names)
        if not weights.names and samples.layout.sampler != MCMC:
            _check_not_dead_points(samples, mass)
    elif str(options.weights).strip().casefold() == "none":
        weights = Weights()
    else:
        weights = Weights((samples.find(options.weights, "column of weights"),))
    if mass in weights.names:
        raise InputError(
            f"In the chain '{samples.name}', column {mass} cannot be both the mass and the weight. Check --sum-column, "
            "which counts from 1, and --sum-weights."
        )
    return weights


def _from_table(samples: ChainSamples, mass: str) -> tuple[str, ...]:
    named = [name for name in samples.names if is_weight(name)]
    # Importance sampling by CosmoSIS keeps the columns of each earlier run, and adds one for the change of weight.
    is_repeated = len({name.partition(" #")[0] for name in named}) == 1
    are_changes = (is_repeated or samples.layout.format == "CosmoSIS") and all(map(is_log_weight, named[1:]))
    if len(named) == 1 or set(map(plain, named)) in _FACTORS or (named and are_changes):
        return tuple(named)
    if named:
        one, *others = (np.concatenate(Weights((name,)).by_file(samples, mass)) for name in named)
        if all(straight_line(one, other) or np.ptp(other) == 0 for other in others):
            return (named[0],)
        raise InputError(f"The chain '{samples.name}' has the columns {' and '.join(named)}, which differ. {_ADVICE}")
    for name in samples.names:
        suspect = _MAY_BE_WEIGHT.fullmatch(plain(name)) or (plain(name) == "w" and name != samples.names[0])
        if suspect and ("log" in plain(name) or (samples.column(name) >= 0).all()):  # w of dark energy is negative
            raise InputError(f"In the chain '{samples.name}', the column {name} may hold weights. {_ADVICE}")
    first = next(name for name in [*samples.names, mass] if name != INDEX)
    if first == mass or is_mass(first) or misfit_factor(first):
        return ()
    values = samples.column(first)
    if not (values >= 0).all() or not values.any() or _counts_rows(values):
        return ()
    if plain(first) == "w":
        return (first,)
    if not first.isdecimal() and any(map(is_known, samples.names)):  # a header that names no weights
        if _are_surely_weights(samples, first) and np.ptp(values) > 0 and _shifts_mass(samples.column(mass), values):
            raise InputError(f"In the chain '{samples.name}', the column {first} may hold weights. {_ADVICE}")
        return ()
    return _from_bare_numbers(samples, first, mass)


def _from_bare_numbers(samples: ChainSamples, first: str, mass: str) -> tuple[str, ...]:
    """Samplers put the weight first, but an array of parameters starts with one of those."""
    values = samples.column(first)
    if _are_surely_weights(samples, first):
        return (first,)
    spread = values.std() / values.mean()
    if spread < 0.05:  # a measured parameter, such as H0
        return ()
    if spread > 0.5 and all(re.search(r"[._]\d+\.txt", table.path.name) for table in samples.tables):
        return (first,)  # reweighted multiplicities, in files that are numbered as a sampler's
    if _shifts_mass(samples.column(mass), values):
        raise InputError(
            f"Nothing says whether column {first} of the chain '{samples.name}' holds weights or a parameter, and it "
            f"changes the result. Give --sum-weights {first} or --sum-weights none."
        )
    return (first,) if spread > 0.3 else ()  # either choice gives the same likelihood, within its noise


def _are_surely_weights(samples: ChainSamples, name: str) -> bool:
    """Multiplicities, or a nested run's weights, which add up to 1 or peak at 1."""
    values = samples.column(name)
    if np.ptp(values) == 0 or (is_whole(values) and values.min() >= 1):
        return True
    totals = [columns.values[name].sum() for columns in samples.files]
    return bool(np.allclose(totals, 1, rtol=2e-3) or (values.max() == 1 and values.min() < 1e-3))


def _counts_rows(values: Array) -> bool:
    """The number of a row, a step or a walker."""
    steps = np.diff(values)
    if not is_whole(values) or not steps.any():
        return False
    return bool((steps >= 0).all() or (steps == 1).mean() > 0.7)


def _shifts_mass(mass: Array, weights: Array) -> bool:
    """Whether weights move the mean or the spread of the mass by more than unrelated ones would."""
    ranks = np.argsort(np.argsort(mass)) / len(mass)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.corrcoef([weights, ranks, np.abs(ranks - 0.5)])[0, 1:]
    return bool((np.abs(correlations) > 3 / np.sqrt(len(mass))).any())


def _check_not_dead_points(samples: ChainSamples, mass: str) -> None:
    """A nested run's rows without their weights follow the prior more than the likelihood.

    Over a posterior, ln L has a variance of about half the number of parameters. Over dead points it is far larger.
    """
    name = samples.misfit_name()
    if name is not None:
        candidates = [(misfit_factor(name) or 1) * samples.column(name)]
    elif mass.isdecimal() and len(samples.names) > 1:
        candidates = [values for other, values in samples.preview().items() if other != mass and not is_whole(values)]
    else:
        return
    for values in candidates:
        values = np.clip(values[np.isfinite(values)], -1e100, 1e100)
        if (is_sorted(values) or is_nearly_sorted(values)) and values[len(values) // 20 :].var() > len(samples.names):
            raise InputError(
                f"The rows of the chain '{samples.name}' are sorted by likelihood and have no weights, like the dead "
                "points of a nested run, which are not samples of the posterior. Use the sampler's file of weighted "
                "samples. If the rows were drawn again to have equal weights, give --sum-weights none."
            )
