"""A cosmological chain as it lies on disk, turned into a likelihood of Σ. Nothing is written beside its files.

``locate`` finds the files, and ``formats`` hands them to the module of the sampler that wrote them. From what they say,
``mass``, ``prior``, ``weights`` and ``sampler`` each answer one question, or refuse. ``selection`` picks the rows.
"""

from dataclasses import replace

import numpy as np

from mobayes.core.files import PathLike, hashes
from mobayes.formats.chains.formats import open_chain
from mobayes.formats.chains.locate import locate
from mobayes.formats.chains.mass import find_mass
from mobayes.formats.chains.names import is_log_prior, is_mass, is_weight
from mobayes.formats.chains.options import NESTED, ChainOptions
from mobayes.formats.chains.parts import distinct, read_parts
from mobayes.formats.chains.prior import find_prior
from mobayes.formats.chains.sampler import find_sampler
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.chains.selection import listed, select
from mobayes.formats.chains.weights import find_weights
from mobayes.likelihoods.sum_chain import SumChain, sum_samples


def read_chain(
    source: PathLike,
    column: str | int | None = None,
    burn_in: float | None = None,
    scale: float | None = None,
    *,
    weights: str | int | None = None,
    sampler: str | None = None,
    flat_prior: bool | None = None,
) -> SumChain:
    """Read a chain from its root, its folder or one of its files. Its files settle whatever is not given here.

    Args:
        source: The root, the folder or a file.
        column: The column of the mass: a name, or a number counted from 1.
        burn_in: The share of each file's rows to drop.
        scale: The factor that turns that column into Σ in eV.
        weights: The column of the weights, or ``"none"``.
        sampler: ``"mcmc"`` or ``"nested"``.
        flat_prior: States that the prior on Σ is flat, where the files cannot show it.
    """
    return chain_term(source, ChainOptions(column, burn_in, scale, weights, sampler, flat_prior))


def chain_term(source: PathLike, options: ChainOptions) -> SumChain:
    options = options.checked()
    samples = open_chain(locate(source))
    samples.load(_likely_columns(samples, options))
    with np.errstate(over="ignore", invalid="ignore"):  # a column may hold anything until select has checked its rows
        mass = find_mass(samples, options)
        prior = find_prior(samples, mass, options)
        weights = find_weights(samples, mass.name, options)
        files = read_parts(samples, mass.name, weights)
        used = distinct(files)
        sampler = find_sampler(samples, used, options)
        rows = select(samples, used, sampler, options.burn_in)
    term = sum_samples(mass.factor * rows.mass, rows.weights, f"sum-chain({samples.name})", nested=sampler == NESTED)

    used_files = {part.file for part in used}
    unused = [part.label for part in files if part.file not in used_files]
    read = [part for part in used if part.label not in rows.stuck]
    facts = {
        "format": samples.layout.format,
        "column": mass.name,
        "scale": mass.factor,
        "mass_model": mass.model or None,
        "weights": str(weights),
        "sampler": sampler,
        "prior": "flat",
        "prior_known_from": prior.known_from,
        "prior_range": [prior.low, prior.high],
        "burn_in": rows.burn_in,
        "dropped": rows.dropped,
        "left_out": unused + rows.stuck,
    }
    times = "" if mass.factor == 1 else f" × {mass.factor:g}"
    model = f" (assuming {mass.model})" if mass.model else ""
    said = [
        f"{samples.layout.format}, {len(read)} file{'s' if len(read) > 1 else ''}, column {mass.name}{times}{model}",
        f"weights from column {weights}" if weights.names else "equal weights",
        f"prior {prior}",
        "nested sampling" if sampler == NESTED else "MCMC",
    ]
    if unused:
        said.append(f"left out {listed(unused)} as very short or repeated")
    if rows.stuck:
        said.append(f"left out {listed(rows.stuck)} as stuck far from the best fit")
    if rows.dropped:
        said.append(f"dropped the first {rows.burn_in:.0%} ({rows.dropped:,} rows) as burn-in")
    else:
        said.append("no burn-in dropped")
    paths = [samples.tables[part.file].path for part in used]
    return replace(
        term, description="; ".join(said), files=hashes(*paths, *samples.layout.files), facts=facts | term.facts
    )


def _likely_columns(samples: ChainSamples, options: ChainOptions) -> list[str]:
    """The columns that the four questions are likely to need, so that one pass over the files is enough."""
    masses = [name for name in samples.names if is_mass(name)]
    if options.column is not None:
        masses.append(samples.find(options.column, "column"))
    weights = [name for name in samples.names if is_weight(name)] or samples.names[:2]
    others = [samples.misfit_name() or "", "2", *filter(is_log_prior, samples.names)]
    return masses + weights + others
