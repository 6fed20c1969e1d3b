"""The program that holds the Keras model and takes Adam's steps. ``keras_process`` runs it; nothing imports it.

It needs only NumPy and TensorFlow. For each network it reads from standard input the starting weights and whether to
classify, and answers ``None`` when it is ready. It then reads any number of (inputs [step, example, input], targets
[step, example], learning rates [step]) and a ``None``, and answers with the trained weights.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any

# Keras and TensorFlow import these if they are installed, which costs time and address space.
_UNUSED = ("pandas", "sklearn", "scipy", "matplotlib", "jax", "torch")


def train(receive: Callable[[], Any], answer: Callable[[Any], None]) -> None:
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


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for an answer

    def answer(message: Any) -> None:
        pickle.dump(message, answers)
        answers.flush()

    try:
        while True:
            train(lambda: pickle.load(sys.stdin.buffer), answer)
    except EOFError:  # the parent has gone, and TensorFlow takes long to shut down
        os._exit(0)


if __name__ == "__main__":
    main()
