"""How a chain's rows were drawn: as a Markov chain, or independently and then sorted, as by a nested sampler."""

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.convergence import BURN_IN
from mobayes.formats.chains.options import MCMC, NESTED, ChainOptions
from mobayes.formats.chains.parts import ChainPart
from mobayes.formats.chains.relations import is_nearly_sorted, is_sorted, is_whole
from mobayes.formats.chains.samples import ChainSamples
from mobayes.physics.masses import Array


def find_sampler(samples: ChainSamples, parts: list[ChainPart], options: ChainOptions) -> str:
    """Rows that show no sign of nesting are MCMC. That is safe for independent ones too, which lose only a burn-in."""
    stated, part = samples.layout.sampler, max(parts, key=len)
    if options.sampler and stated and options.sampler != stated:
        raise InputError(
            f"The files of the chain '{samples.name}' say that its sampler was {stated}, not {options.sampler}. Leave "
            "out --sampler."
        )
    if stated:
        return stated
    if options.sampler == NESTED:
        return NESTED
    multiplicities = is_whole(part.weights) and np.ptp(part.weights) > 0
    if _is_sorted_by_likelihood(samples, part):
        if options.sampler == MCMC or multiplicities:
            raise InputError(
                f"The rows of the chain '{samples.name}' are sorted by likelihood. A Markov chain must have converged, "
                "and be in the order in which it was drawn, or its errors cannot be known. Only if the rows are from "
                "a nested sampler, give --sampler nested."
            )
        return NESTED
    if options.sampler is None and not multiplicities and _starts_weightless(part.weights):
        raise InputError(
            f"The first rows of the chain '{samples.name}' have almost no weight, as in a nested run, but nothing "
            "says how they were drawn. Give --sampler nested or --sampler mcmc."
        )
    if options.sampler is None and np.ptp(part.weights) == 0 and _drifts(part):
        raise InputError(
            f"The rows of the chain '{samples.name}' drift to their end. If they are a nested run's, drawn again to "
            "have equal weights, give --sampler nested. If they are a Markov chain's, check that it has converged, "
            "and then give --sampler mcmc."
        )
    return MCMC


def _is_sorted_by_likelihood(samples: ChainSamples, part: ChainPart) -> bool:
    """A nested run's weights show it too: at first they rise with the likelihood, by many orders of magnitude."""
    weighted = not is_whole(part.weights)
    if weighted and is_sorted(part.weights[: np.argmax(part.weights) // 2]) and _starts_weightless(part.weights):
        return True
    misfit = part.misfit
    if misfit is None and weighted and samples.names[:2] == ["1", "2"]:  # GetDist's layout without its names
        misfit = samples.files[part.file].values.get("2")
        return misfit is not None and not is_whole(misfit) and is_sorted(misfit) and _starts_weightless(part.weights)
    if misfit is None:
        return False
    return is_sorted(misfit) or (is_nearly_sorted(misfit) and _starts_weightless(part.weights))


def _drifts(part: ChainPart) -> bool:
    """Whether the rows after a burn-in still change from their first half to their second, as from shell to shell.

    The mass's rank, or that rank's distance from the middle, must move by a good share of its spread, and by far more
    than the correlation between neighbouring rows explains.
    """
    late = part.rows(slice(int(BURN_IN * len(part)), None))
    if late.misfit is not None:
        return is_nearly_sorted(late.misfit)
    if len(late) < 200 or np.ptp(late.mass) == 0:
        return False
    ranks = np.searchsorted(np.sort(late.mass), late.mass) / len(late)
    for values in (ranks, np.abs(ranks - 0.5)):
        first, second = np.array_split(values, 2)
        gap = abs(first.mean() - second.mean()) / values.std()
        memory = min(float(np.corrcoef(values[1:], values[:-1])[0, 1]), 0.999)
        if gap > max(0.2, 5 * np.sqrt(4 / len(late) * (1 + memory) / (1 - memory))):
            return True
    return is_nearly_sorted(late.mass)


def _starts_weightless(weights: Array) -> bool:
    return bool(0 <= weights[: 1 + len(weights) // 50].mean() < 0.02 * weights.mean())
