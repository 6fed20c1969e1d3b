"""The paper's network: two hidden layers of 64 ReLU units. Keras trains it; running it needs only NumPy."""

import math
import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from mobayes.core.errors import ComputationError, InputError
from mobayes.core.memory import memory_cap
from mobayes.lbl.startup import quiet_startup
from mobayes.physics.masses import Array

HIDDEN = 64
_ADDRESS_SPACE = 3e9  # bytes
NO_TENSORFLOW = "Training a network needs TensorFlow. Install the extra 'nn': pip install '.[nn]' in a clone."
_STEPS_AT_ONCE = 50


def can_train() -> bool:
    try:
        return all(find_spec(name) for name in ("tensorflow", "keras"))
    except ImportError:
        return False


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    mean: Array  # subtracted from the counts,
    scale: Array  # which are then divided by this
    weights: tuple[Array, ...]  # kernel and bias of each layer

    def __call__(self, counts: Any) -> Array:
        """The output before any sigmoid, for counts [..., bin]."""
        flat = counts.reshape(-1, counts.shape[-1])
        out = np.empty(len(flat))
        for start in range(0, len(flat), 4096):
            x = (flat[start : start + 4096] - self.mean) / self.scale
            for kernel, bias in zip(self.weights[:-2:2], self.weights[1:-2:2], strict=True):
                x = np.maximum(x @ kernel + bias, 0)
            out[start : start + 4096] = x @ self.weights[-2][:, 0] + self.weights[-1]
        return out.reshape(counts.shape[:-1])

    def on_sums(self, sums: Array) -> "Network":
        """The same function of the counts, for a network that was trained on ``counts @ sums``."""
        kernel, bias, *others = self.weights
        kernel = kernel / self.scale[:, None]
        return Network(np.zeros(len(sums)), np.ones(len(sums)), (sums @ kernel, bias - self.mean @ kernel, *others))

    def arrays(self) -> dict[str, Array]:
        return {"mean": self.mean, "scale": self.scale} | {f"weights_{i}": each for i, each in enumerate(self.weights)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], bins: int) -> "Network":
        mean, scale = arrays["mean"], arrays["scale"]
        shapes = [(bins, HIDDEN), (HIDDEN,), (HIDDEN, HIDDEN), (HIDDEN,), (HIDDEN, 1), (1,)]
        weights = tuple(arrays[f"weights_{index}"] for index in range(len(shapes)))
        right_shapes = mean.shape == scale.shape == (bins,) and [each.shape for each in weights] == shapes
        if not (right_shapes and all(np.isfinite(each).all() for each in (mean, scale, *weights)) and scale.min() > 0):
            raise ValueError("its weights have the wrong shape or are not finite")
        return cls(mean, scale, weights)


def _check_address_space() -> None:
    """Under a low cap TensorFlow fails to load, or aborts the process."""
    cap = memory_cap()
    if cap < _ADDRESS_SPACE:
        raise InputError(
            f"Training needs {_ADDRESS_SPACE / 1e9:g} GB of address space for TensorFlow, and this process may use "
            f"{cap / 1e9:.1f} GB. Raise that limit (ulimit -v), or give a model that was trained elsewhere."
        )


def train_network(counts: Any, targets: Array, classify: bool, epochs: int, batch: int, seed: int) -> Network:
    """Adam with a cosine decay from 0.01: cross-entropy of a sigmoid if ``classify``, else squared error."""
    _check_address_space()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        with quiet_startup():
            import tensorflow as tf
            from tensorflow import keras

            tf.config.list_logical_devices()  # the search for a GPU has lines of its own
    except ImportError:
        raise InputError(NO_TENSORFLOW) from None

    rng = np.random.default_rng(seed)
    batch = min(batch, max(16, len(counts) // 100))  # a small sample still gets 100 steps an epoch
    batches = len(counts) // batch
    inputs = counts[order := rng.permutation(len(counts))[: batches * batch]].astype(np.float32)
    mean, scale = inputs.mean(axis=0, dtype=float), np.maximum(inputs[:200_000].std(axis=0, dtype=float), 0.1)
    inputs -= mean
    inputs /= scale
    data = (inputs.reshape(batches, batch, -1), targets[order].astype(np.float32).reshape(batches, batch, 1))

    def layer(units: int, activation: str | None) -> Any:
        start = keras.initializers.GlorotUniform(seed=int(rng.integers(1, 2**31)))
        return keras.layers.Dense(units, activation, kernel_initializer=start)

    last = layer(1, "sigmoid" if classify else None)
    model = keras.Sequential([keras.Input((inputs.shape[1],)), layer(HIDDEN, "relu"), layer(HIDDEN, "relu"), last])
    steps = _STEPS_AT_ONCE * math.ceil(epochs * batches / _STEPS_AT_ONCE)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, steps))
    model.compile(optimizer, "binary_crossentropy" if classify else "mse", steps_per_execution=_STEPS_AT_ONCE)
    dataset = tf.data.Dataset.from_tensor_slices(data).repeat()
    model.fit(dataset, steps_per_epoch=steps, shuffle=False, verbose=0)
    weights = tuple(each.astype(float) for each in model.get_weights())
    if not all(np.isfinite(each).all() for each in weights):
        raise ComputationError("The network's training diverged. Try another seed.")
    return Network(mean, scale, weights)
