"""A cosmological chain as it lies on disk, turned into a likelihood of Σ. Nothing is written beside its files.

``locate`` finds the files, and ``formats`` hands them to the module of the sampler that wrote them. From what they say,
``mass``, ``prior``, ``weights`` and ``sampler`` each answer one question, or refuse. ``selection`` picks the rows.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mobayes.core.files import PathLike, hashes
from mobayes.formats.chains.formats import open_chain
from mobayes.formats.chains.layout import holds_sum_prior
from mobayes.formats.chains.locate import locate
from mobayes.formats.chains.mass import Mass, find_mass
from mobayes.formats.chains.memory import ChainInMemory
from mobayes.formats.chains.names import is_log_prior, is_mass, is_weight
from mobayes.formats.chains.options import NESTED, ChainOptions
from mobayes.formats.chains.parts import distinct, misfit_of, read_parts
from mobayes.formats.chains.prior import find_prior
from mobayes.formats.chains.sampler import find_sampler
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.chains.selection import listed, select
from mobayes.formats.chains.weights import find_weights
from mobayes.likelihoods.sum_chain import SumChain, sum_samples
from mobayes.physics.masses import Array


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
    return read_rows(source, ChainOptions(column, burn_in, scale, weights, sampler, flat_prior)).term


@dataclass(frozen=True)
class ChainRows:
    """The rows of a chain that count, and the likelihood that they give."""

    term: SumChain
    samples: ChainSamples
    places: NDArray[np.intp]  # among the rows of all the files end to end
    mass: Mass
    sums: Array  # in eV
    weights: Array
    weight_names: tuple[str, ...]
    misfit: Array  # −ln of the posterior or the likelihood; or zeros, if the chain has neither
    sampler: str


def read_rows(source: PathLike | ChainInMemory, options: ChainOptions, every_column: bool = False) -> ChainRows:
    """``every_column`` reads in the same pass the columns that a likelihood of Σ does not need."""
    options = options.checked()
    samples = source.open() if isinstance(source, ChainInMemory) else open_chain(locate(source))
    if own := [name for name in samples.names if "mobayes" in name]:
        raise holds_sum_prior(f"The column {own[0]}")
    samples.load(samples.names if every_column else _likely_columns(samples, options))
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
    count = "" if isinstance(source, ChainInMemory) else f", {len(read)} file{'s' if len(read) > 1 else ''}"
    said = [
        f"{samples.layout.format}{count}, column {mass.name}{times}{model}",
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
    paths = [] if isinstance(source, ChainInMemory) else [samples.tables[part.file].path for part in used]
    term = replace(
        term, description="; ".join(said), files=hashes(*paths, *samples.layout.files), facts=facts | term.facts
    )
    by_file = [misfit_of(samples, file) for file in range(len(samples.files))]
    misfit = np.zeros(len(rows.places))
    if all(each is not None for each in by_file):
        misfit = np.concatenate([each for each in by_file if each is not None])[rows.places]
    sums = mass.factor * rows.mass
    return ChainRows(term, samples, rows.places, mass, sums, rows.weights, weights.names, misfit, sampler)


def _likely_columns(samples: ChainSamples, options: ChainOptions) -> list[str]:
    """The columns that the four questions are likely to need, so that one pass over the files is enough."""
    masses = [name for name in samples.names if is_mass(name)]
    if options.column is not None:
        masses.append(samples.find(options.column, "column"))
    weights = [name for name in samples.names if is_weight(name)] or samples.names[:2]
    others = [samples.misfit_name() or "", "2", *filter(is_log_prior, samples.names)]
    return masses + weights + others
