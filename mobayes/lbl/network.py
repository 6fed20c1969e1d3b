"""The paper's network: two hidden layers of 64 ReLU units. Keras trains it; running it needs only NumPy."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from mobayes.physics.masses import Array

HIDDEN = 64
NO_TENSORFLOW = "Training a network needs TensorFlow. Install the extra 'nn': pip install '.[nn]' in a clone."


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
            hidden = self.hidden(flat[start : start + 4096])
            out[start : start + 4096] = hidden @ self.weights[-2][:, 0] + self.weights[-1]
        return out.reshape(counts.shape[:-1])

    def hidden(self, counts: Any) -> Array:
        """The second hidden layer [toy, unit], for counts [toy, bin]."""
        x = (counts - self.mean) / self.scale
        for kernel, bias in zip(self.weights[:-2:2], self.weights[1:-2:2], strict=True):
            x = np.maximum(x @ kernel + bias, 0)
        return x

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
