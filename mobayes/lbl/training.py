"""The recipe that trains the paper's network: how its inputs are scaled, where it starts, and its steps."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from mobayes.core.errors import ComputationError
from mobayes.core.progress import stage
from mobayes.lbl.keras_process import keras_process
from mobayes.lbl.network import HIDDEN, Network
from mobayes.physics.masses import Array

PILOT = 4000  # expected spectra that are enough for ``input_scaling``
_AHEAD = 20  # blocks that are drawn while TensorFlow loads
_FEWEST_STEPS = 1500  # in an epoch: a small sample has smaller batches
_DAMPING = 10.0  # of the Newton step, so that a unit that few toys reach cannot run away
_LEAST_INFORMATION = 20_000  # Σ p (1 − p) over the toys, below which that step would fit their noise
_NEGLIGIBLE = 1e-4  # the variance of ln L along a direction that an experiment of many bins can drop


class Recipe(NamedTuple):
    classify: bool  # whether the loss is the cross-entropy of a sigmoid, or else the squared error
    epochs: int
    batch: int
    first_rate: float  # of Adam, from which it falls to zero as a cosine
    input_sizes: Callable[[Array], Array]  # the standard deviation of each input, from the one that it has in ln L
    spread_bends: bool  # whether each unit of the first layer starts to bend at an example, or else at the mean


# At a higher rate many units die, and too few are left to draw the slight slope of ln B along dm32.
CLASSIFIER = Recipe(
    classify=True,
    epochs=2,
    batch=1024,
    first_rate=0.003,
    input_sizes=lambda sizes: np.minimum(sizes, 12),
    spread_bends=True,
)
# Its output must be good to a thousandth of its range, which takes small inputs and many steps.
REGRESSOR = Recipe(
    classify=False,
    epochs=5,
    batch=512,
    first_rate=0.01,
    input_sizes=lambda sizes: np.sqrt(sizes / sizes.max()),
    spread_bends=False,
)


@dataclass(frozen=True, eq=False)
class Scaling:
    """What turns counts into the network's inputs, of which the first says most about the parameters."""

    mean: Array  # [bin]
    matrix: Array  # [bin, input]

    def inputs(self, counts: Any) -> Any:
        return (counts.astype(np.float32) - self.mean.astype(np.float32)) @ self.matrix.astype(np.float32)


def input_scaling(expected: Array, recipe: Recipe, sums: Array | None = None) -> Scaling:
    """Inputs whose sizes follow what they say about the parameters, from expected spectra μ [draw, bin] of the priors.

    The Poisson likelihood depends on the counts n only through n · ln μ. So the inputs are the principal directions of
    √⟨μ⟩ ln μ, and along one of variance λ the Poisson noise is given the size √λ, which it has in ln L. Most directions
    hold only noise (16 of the paper's 22 have λ < 1e-5), and standardised they would blur what the network learns
    from the others. No label is used.

    Args:
        expected: Of both orderings together.
        recipe: Which may temper those sizes.
        sums: The matrix [bin, term], if the network may see only ``counts @ sums``.
    """
    terms = expected if sums is None else expected @ sums
    noise = np.sqrt(terms.mean(axis=0) + 1e-9)
    logs = noise * np.log(terms + 1e-3 * noise**2)  # which stays finite where a rate vanishes
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(logs, rowvar=False)))
    count = max(HIDDEN, int(np.sum(variances > _NEGLIGIBLE)))
    variances, directions = np.maximum(variances[::-1][:count], 0), directions[:, ::-1][:, :count] / noise[:, None]
    spread = np.sqrt(1 + np.var(terms @ directions, axis=0))  # the 1 is the Poisson noise
    matrix = directions / spread * recipe.input_sizes(np.sqrt(variances) * spread)
    return Scaling(expected.mean(axis=0), matrix if sums is None else sums @ matrix)


def train_network(
    blocks: Callable[[], Iterator[tuple[Any, Any]]], examples: int, scaling: Scaling, recipe: Recipe, seed: int
) -> Network:
    """Train the network with Adam.

    Args:
        blocks: Gives one epoch, as counts [example, bin] and targets. Neighbours in a block share a batch.
        examples: The number in an epoch.
        scaling: Of the inputs. It ends up in the first layer, so the network that is returned takes plain counts.
        recipe: The loss and the steps.
        seed: Of the starting weights.
    """
    batch = min(recipe.batch, max(8, examples // _FEWEST_STEPS))
    total = recipe.epochs * examples
    with keras_process() as keras:
        with stage("Loading TensorFlow"):
            (first_counts, _), *_ = islice(blocks(), _AHEAD)
            keras.send((_starting_weights(scaling.inputs(first_counts), recipe, seed), recipe.classify))
            keras.receive()
        with stage("Training on toys", total) as progress:
            for counts, targets in chain.from_iterable(blocks() for _ in range(recipe.epochs)):
                steps = math.ceil(len(counts) / batch)
                used = len(counts) // steps * steps
                inputs = scaling.inputs(counts[:used])
                shares = np.linspace(progress.done, progress.done + len(counts), steps, endpoint=False) / total
                rates = recipe.first_rate * (1 + np.cos(np.pi * shares)) / 2
                by_step = inputs.reshape(steps, -1, inputs.shape[1]), targets[:used].reshape(steps, -1), rates
                keras.send([each.astype(np.float32, copy=False) for each in by_step])
                progress.done += len(counts)
        keras.send(None)
        kernel, *others = (each.astype(float) for each in keras.receive())
    weights = (scaling.matrix @ kernel, *others)
    if not all(np.isfinite(each).all() for each in weights):
        raise ComputationError("The network's training diverged. Try another seed.")
    return Network(scaling.mean, np.ones_like(scaling.mean), weights)


def with_newton_step(network: Network, blocks: Iterable[tuple[Any, Any]]) -> Network:
    """A classifier after one Newton step of its output layer, on the cross-entropy of all the toys at once.

    That layer is a logistic regression on the hidden units h, with gradient Σ (p − label) h and curvature
    Σ p (1 − p) h hᵀ. The step removes most of the scatter that Adam's batches leave between seeds.
    """
    *layers, kernel, bias = network.weights
    single: list[Any] = [each.astype(np.float32) for each in (network.mean, network.scale, *network.weights)]
    quick, last = Network(single[0], single[1], tuple(single[2:])), np.append(kernel, bias).astype(np.float32)
    gradient, curvature = np.zeros(HIDDEN + 1), _DAMPING * np.eye(HIDDEN + 1)
    with stage("Finishing the output layer"):
        for counts, labels in blocks:
            for start in range(0, len(counts), 4096):
                hidden = quick.hidden(counts[start : start + 4096])
                hidden = np.column_stack([hidden, np.ones_like(hidden[:, 0])])
                p = expit(hidden @ last)
                gradient += (p - labels[start : start + 4096]) @ hidden
                hidden *= np.sqrt(p * (1 - p))[:, None]
                curvature += hidden.T @ hidden
    if curvature[-1, -1] < _LEAST_INFORMATION:
        return network
    step = np.linalg.solve(curvature, gradient)
    return replace(network, weights=(*layers, kernel - step[:-1, None], bias - step[-1]))


def _starting_weights(inputs: Any, recipe: Recipe, seed: int) -> list[Array]:
    """Glorot's uniform kernels, for examples like ``inputs``."""
    rng, weights = np.random.default_rng(seed), []
    for before, after in pairwise((inputs.shape[1], HIDDEN, HIDDEN, 1)):
        limit = math.sqrt(6 / (before + after))
        weights += [rng.uniform(-limit, limit, (before, after)), np.zeros(after)]
    if recipe.spread_bends:
        weights[1] = -np.sum(rng.choice(inputs, HIDDEN) * weights[0].T, axis=1)
    return weights
