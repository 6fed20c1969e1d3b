"""Toys for training a classifier. Each is an ordinary toy from the priors, but together they scatter far less.

The orderings' spectra are so alike that chance differences between independent samples of a million toys still bend
the network. Two standard means of variance reduction remove most of them:

- Each uniform prior is stratified: a block of n toys has one value in each nth of its range.
- An NO toy and an IO toy with similar expected counts a and b share their noise. Their counts in a bin have a common
  Poisson part of mean min(a, b), and the larger has a further one of mean |a − b|. Poisson numbers add, so each toy
  keeps its exact distribution.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mobayes.experiments.experiment import AnyExperiment
from mobayes.lbl.toys import TRAINING, draw_expected
from mobayes.physics.masses import ORDERINGS, Array

_BLOCK = 1_100_000  # counts of each ordering at a time
_KEPT = 300_000_000  # bytes of toys that are kept between epochs. Later blocks are drawn again from their seeds
PILOT_PART, TRAINING_PART, CALIBRATION_PART = range(3)
_NOISE = 2  # the use of a generator, after 0 and 1 for the parameters of NO and IO

Key = tuple[int, int, int]  # the part, the block and the seed


class _Stratified(np.random.Generator):
    """Its uniform numbers form a Latin hypercube."""

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + (high - low) * (self.permutation(size) + self.random(size)) / size


def _generator(use: int, key: Key) -> np.random.Generator:
    return _Stratified(np.random.PCG64([TRAINING, use, *key]))


def expected_spectra(experiment: AnyExperiment, sizes: tuple[int, int], key: Key) -> list[Array]:
    """Of NO and of IO, at points from the priors."""
    return [
        draw_expected(experiment, ordering, size, _generator(side, key))
        for side, (ordering, size) in enumerate(zip(ORDERINGS, sizes, strict=True))
    ]


class PairedToys:
    """A sample that is read in shuffled blocks, each with the whole sample's share of NO.

    Args:
        experiment: Whose priors are drawn from.
        sizes: The numbers of NO and IO toys.
        direction: [bin]. Toys are partners if their expected counts agree along it.
        part: Keeps apart the samples of one seed.
        seed: The same seed gives the same toys.
    """

    def __init__(self, experiment: AnyExperiment, sizes: tuple[int, int], direction: Array, part: int, seed: int):
        self._experiment, self._sizes, self._direction = experiment, sizes, direction
        self._part, self._seed = part, seed
        self._count = min(math.ceil(max(sizes) * len(direction) / _BLOCK), min(sizes))
        self._kept: dict[int, tuple[Any, Any]] = {}

    def __len__(self) -> int:
        return sum(self._sizes)

    def blocks(self) -> Iterator[tuple[Any, Any]]:
        """Counts [toy, bin], and whether each toy is NO. Partners are neighbours."""
        for index in range(self._count):
            block = self._kept.get(index) or self._draw(index)
            if (index + 1) * block[0].nbytes <= _KEPT:
                self._kept[index] = block
            yield block

    def _draw(self, index: int) -> tuple[Any, Any]:
        sizes = [size * (index + 1) // self._count - size * index // self._count for size in self._sizes]
        pairs, key = min(sizes), (self._part, index, self._seed)
        rng = _generator(_NOISE, key)
        normal, inverted = expected_spectra(self._experiment, (pairs, pairs), key)
        counts = [_with_shared_noise(*_as_partners(normal, inverted, self._direction), rng)]
        is_no, places = [np.tile([True, False], pairs)], [np.repeat(rng.random(pairs), 2)]
        if spare := max(sizes) - pairs:
            side = int(np.argmax(sizes))
            counts.append(rng.poisson(draw_expected(self._experiment, ORDERINGS[side], spare, rng)))
            is_no.append(np.full(spare, side == 0))
            places.append(rng.random(spare))
        order, joined = np.argsort(np.concatenate(places), kind="stable"), np.concatenate(counts)
        return joined.astype(np.min_scalar_type(joined.max()))[order], np.concatenate(is_no)[order]


def _as_partners(first: Array, second: Array, direction: Array) -> tuple[Array, Array]:
    """Both sets of spectra in order along ``direction``, with the second rolled until they agree in the middle."""
    along_first, along_second = first @ direction, second @ direction
    middle = np.median([along_first, along_second])
    lag = np.count_nonzero(along_first < middle) - np.count_nonzero(along_second < middle)
    return first[np.argsort(along_first)], second[np.roll(np.argsort(along_second), lag)]


def _with_shared_noise(first: Array, second: Array, rng: np.random.Generator) -> Any:
    """Poisson counts of each spectrum of ``first``, followed by those of its partner in ``second``."""
    common, further = rng.poisson(np.minimum(first, second)), rng.poisson(np.abs(first - second))
    of_first = further * (first > second)
    return np.stack([common + of_first, common + further - of_first], axis=1).reshape(-1, first.shape[1])
