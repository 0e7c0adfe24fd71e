"""Five steps of each of Keras's optimizers, and TensorFlow's losses with their gradients."""

import re
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from recorder import Array, Data, Entry, array, sample

SHAPES = ((3, 2), (2,), ())
INITIAL = [sample(shape) for shape in SHAPES]
GRADIENTS = [[sample(shape, seed=step + 1) for shape in SHAPES] for step in range(5)]

OPTIMIZERS: list[tuple[str, dict[str, Any]]] = [
    ("SGD", {}),
    ("SGD", {"learningRate": 0.1, "momentum": 0.9}),
    ("SGD", {"learningRate": 0.1, "momentum": 0.8, "nesterov": True}),
    ("SGD", {"learningRate": 0.1, "weightDecay": 0.5}),
    ("SGD", {"learningRate": 0.1, "clipValue": 0.7}),
    ("SGD", {"learningRate": 0.1, "clipNorm": 1.5}),
    ("SGD", {"learningRate": 0.1, "globalClipNorm": 3.3}),
    ("RMSProp", {}),
    ("RMSProp", {"learningRate": 0.1, "rho": 0.7, "momentum": 0.5, "epsilon": 0.1}),
    ("RMSProp", {"learningRate": 0.1, "centered": True}),
    ("Adam", {}),
    ("Adam", {"learningRate": 0.1, "beta1": 0.7, "beta2": 0.9, "epsilon": 0.1}),
    ("AdamW", {"learningRate": 0.1}),
    ("AdamW", {"learningRate": 0.1, "weightDecay": 0.3, "globalClipNorm": 1}),
]


def keras_name(option: str) -> str:
    words = re.sub("([A-Z0-9])", r"_\1", option).lower()
    return words.replace("clip_", "clip")


def five_steps(name: str, options: dict[str, Any]) -> list[list[Array]]:
    kind = getattr(keras.optimizers, name.replace("RMSProp", "RMSprop"))
    optimizer = kind(**{keras_name(option): value for option, value in options.items()})
    variables = [keras.Variable(value) for value in INITIAL]
    steps = []
    for gradients in GRADIENTS:
        optimizer.apply([tf.constant(g) for g in gradients], variables)
        steps.append([variable.numpy() for variable in variables])
    return steps


def loss(name: str, function: Any, labels: Array, outputs: Array) -> dict[str, Any]:
    x = tf.constant(outputs)
    with tf.GradientTape() as tape:
        tape.watch(x)
        each = function(labels, x)
        mean = tf.reduce_mean(each)
    results = {"each": each, "mean": mean, "gradient": tape.gradient(mean, x)}
    return {"loss": name, "labels": labels, "outputs": outputs, **results}


def losses() -> Iterator[dict[str, Any]]:
    extreme = array([[1000.0, -1000.0, 0.0], [0.0, 0.0, 0.0], [-80.0, 90.0, 89.0]])
    for logits in (sample((3,)), sample((2, 2, 3)), extreme):
        shape = logits.shape
        classes = sample(shape[:-1], "int32", 0, 3, seed=1)
        shares = tf.nn.softmax(sample(shape, seed=1)).numpy()
        sparse = tf.nn.sparse_softmax_cross_entropy_with_logits
        yield loss("sparseSoftmaxCrossEntropy", sparse, classes, logits)
        yield loss("softmaxCrossEntropy", tf.nn.softmax_cross_entropy_with_logits, shares, logits)
        yield loss("sigmoidCrossEntropy", tf.nn.sigmoid_cross_entropy_with_logits, shares, logits)
        yield loss("meanSquaredError", tf.math.squared_difference, shares, logits)


def cases() -> Iterator[Entry]:
    test = "nn/optimizers.test.js"
    yield Data("problem", {"initial": INITIAL, "gradients": GRADIENTS}, test)
    runs = [{"name": n, "options": o, "steps": five_steps(n, o)} for n, o in OPTIMIZERS]
    yield Data("optimizers", runs, test)
    schedule = keras.optimizers.schedules.ExponentialDecay(0.1, decay_steps=2, decay_rate=0.5)
    yield Data("schedule", five_steps("Adam", {"learningRate": schedule}), test)
    yield Data("losses", list(losses()), "nn/losses.test.js")
