"""The child process that holds the Keras model and takes Adam's steps. ``keras_process`` starts it.

For each network it receives the starting weights and whether to classify, and answers ``None`` when it is ready. It
then receives any number of (inputs [step, example, input], targets [step, example], learning rates [step]) and a
``None``, and answers with the trained weights.
"""

import gc
import sys
from typing import Any, NoReturn

from mobayes.core.child_process import answer, receive

# Keras and TensorFlow import these if they are installed, which costs time and address space.
_UNUSED = ("pandas", "sklearn", "scipy", "matplotlib", "jax", "torch")


def train_networks() -> NoReturn:
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    gc.disable()  # which would take a quarter of the time of the import
    import tensorflow  # noqa: F401

    gc.freeze()
    gc.enable()
    while True:
        _train()


def _train() -> None:
    """One network. A classifier's sigmoid is part of its loss, which is the stable way to compute the two."""
    import tensorflow as tf
    from tensorflow import keras

    keras.backend.clear_session()
    start, classify = receive()
    inputs, hidden = start[0].shape
    layers = [keras.layers.Dense(hidden, "relu"), keras.layers.Dense(hidden, "relu"), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input((inputs,)), *layers])
    model.set_weights(start)
    loss = keras.losses.BinaryCrossentropy(from_logits=True) if classify else keras.losses.MeanSquaredError()
    optimizer = keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)

    def take_steps(examples: Any, targets: Any, rates: Any) -> None:
        def step(index: Any) -> list[Any]:
            with tf.GradientTape() as tape:
                value = loss(targets[index][:, None], model(examples[index]))
            optimizer.learning_rate.assign(rates[index])
            optimizer.apply(tape.gradient(value, model.trainable_variables))
            return [index + 1]

        tf.while_loop(lambda index: index < tf.size(rates), step, [0], parallel_iterations=1)

    shapes = [tf.TensorSpec(shape) for shape in ([None, None, inputs], [None, None], [None])]
    compiled = tf.function(take_steps, input_signature=shapes, autograph=False)
    answer(None)
    for batches in iter(receive, None):
        compiled(*batches)
    answer(model.get_weights())
