"""What a cosmological chain says of all its parameters, under a prior on the masses and each ordering."""

from typing import Unpack

import numpy as np

from mobayes.analyses.sum_densities import density_of
from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.chains import ChainRows, read_rows
from mobayes.formats.chains.names import INDEX, is_parameter, is_weight
from mobayes.formats.chains.options import NESTED
from mobayes.inference.reweighting import moments, new_weights
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Array
from mobayes.priors import Prior
from mobayes.results.getdist_files import Column, Weighting, checked_files
from mobayes.results.reweighted import Moments, Reweighted
from mobayes.study.analysis import Analysis, Data
from mobayes.study.executor import only_result
from mobayes.study.options import ModelOptions, model_options
from mobayes.study.sources.sum_chain import SumChainSource
from mobayes.study.study import ASSUMPTIONS, Study

FEWEST_EFFECTIVE = 30  # samples under each ordering


def reweight(
    param: str | Prior, data: Data | None = None, *, output: PathLike | None = None, **options: Unpack[ModelOptions]
) -> Reweighted:
    """Replace a chain's flat prior on Σ by the density of :func:`sum_density`.

    Args:
        param: The prior on the masses, as for :func:`evidence`.
        data: Oscillation data and any others. The chain is among them as a preset, or else is ``sum_chain``.
        output: A root under which to save the samples for GetDist.
        options: Those of :func:`evidence` that change the priors or add to the data.
    """
    if output is not None:
        checked_files(output)
    study = Study.of_one(param, data, **model_options(options, "reweight"))
    chains = study.chains()
    if len(chains) != 1:
        raise InputError(f"Give one chain to reweight, with --sum-chain or as a preset in --data, not {len(chains)}.")
    (source,) = chains
    rows = read_rows(source.chain(), source.chain_options(), every_column=True)
    study.presets.remember(source, rows.term)
    (analysis,) = study.analyses
    (name,) = (name for name, each in analysis.sources.items() if isinstance(each, SumChainSource))
    result = only_result(study)
    others = Analysis(Likelihood(tuple(term for term in analysis.likelihood.terms if term.name != name)))
    density = density_of(Study.of_one(study.priors[0], others, **study.given(*ASSUMPTIONS)))

    weights, floors = dict[str, Array](), dict[str, float]()
    for ordering, prior in density.densities.items():
        weights[ordering], floors[ordering] = (
            new_weights(rows.sums, rows.weights, rows.term, prior),
            density.floors[ordering],
        )
    weights["combined"] = np.sum([result.probability(each) * weights[each] for each in density.densities], axis=0)
    floors["combined"] = min(floors.values())
    columns = _columns(rows)
    varied = [
        each for each in columns if is_parameter(each.name) and np.isfinite(each.values).all() and np.ptp(each.values)
    ]
    after = {which: _moments(varied, own, rows) for which, own in weights.items()}
    effective = {which: _effective_samples(own, after[which]) for which, own in weights.items()}
    fewest = min(effective, key=effective.__getitem__)
    if effective[fewest] < FEWEST_EFFECTIVE:
        raise InputError(
            f"Too few samples are left under prior {result.prior_label} and {fewest}: {effective[fewest]:.0f} "
            f"effective, and {FEWEST_EFFECTIVE} are needed. Run the chain for longer, or with mobayes.cobaya.SumPrior."
        )
    sets = {which: _weighting(rows, columns, own, floors[which]) for which, own in weights.items()}
    before = _moments(varied, rows.weights / rows.weights.sum(), rows)
    found = Reweighted(result, columns, sets, before, after, effective, rows.sampler)
    if output is not None:
        found.save(output)
    return found


def _columns(rows: ChainRows) -> tuple[Column, ...]:
    """All that hold numbers, but for the weights and GetDist's second column, which are made anew."""
    samples, columns = rows.samples, []
    for name in dict.fromkeys(samples.names):
        is_replaced = is_weight(name) or name in (*rows.weight_names, INDEX, "minuslogpost")
        if not is_replaced and not any(name in each.faults for each in samples.files):
            parameter = samples.layout.parameter(name)
            columns.append(Column(name, parameter.label, samples.take(name, rows.places), parameter.derived))
    return tuple(columns)


def _moments(columns: list[Column], weights: Array, rows: ChainRows) -> dict[str, Moments]:
    """A nested run's rows are independent, but their sorting would pass for autocorrelation."""
    order = np.random.default_rng(0).permutation(len(weights)) if rows.sampler == NESTED else slice(None)
    return {each.name: Moments(*moments(each.values[order], weights[order])) for each in columns}


def _effective_samples(weights: Array, found: dict[str, Moments]) -> float:
    """Kish's number, or fewer if the chain's memory makes the typical mean less precise than that."""
    by_errors = [(each.sd / each.error) ** 2 for each in found.values() if each.error > 0]
    return min(1 / float(weights @ weights), float(np.median(by_errors or [0.0])))


def _weighting(rows: ChainRows, columns: tuple[Column, ...], weights: Array, floor: float) -> Weighting:
    layout = rows.samples.layout
    ranges = {each.name: (layout.parameter(each.name).low, layout.parameter(each.name).high) for each in columns}
    lowest = max(min(floor, rows.sums[weights > 0].min()), floor - 0.002)
    ranges[rows.mass.name] = lowest / rows.mass.factor, ranges[rows.mass.name][1]
    with np.errstate(divide="ignore", invalid="ignore"):
        misfit = rows.misfit - np.log(weights / rows.weights * rows.weights.sum())
    return Weighting(weights, misfit, {name: ends for name, ends in ranges.items() if ends != (None, None)})
