"""Five steps of each of Keras's optimizers, losses with their gradients, metrics, and a fit."""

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

    # Keras takes the mean along the last axis, so each element gets an axis of its own.
    def elementwise(function: Any, **options: Any) -> Any:
        return lambda labels, x: function(labels[..., None], x[..., None], **options)

    wanted, outputs = sample((4, 3), seed=1), sample((4, 3)) * 3
    yield loss("meanAbsoluteError", elementwise(keras.losses.mean_absolute_error), wanted, outputs)
    yield loss("huber", elementwise(keras.losses.huber), wanted, outputs)
    shares, chances = (tf.nn.softmax(x).numpy() for x in (wanted, outputs))
    sparse = keras.losses.sparse_categorical_crossentropy
    yield loss("sparseCategoricalCrossEntropy", sparse, sample((4,), "int32", 0, 3), chances)
    yield loss("categoricalCrossEntropy", keras.losses.categorical_crossentropy, shares, chances)
    yield loss("binaryCrossEntropy", elementwise(keras.losses.binary_crossentropy), shares, chances)


def metrics() -> dict[str, Any]:
    logits = sample((60, 1)) * 2
    labels = (logits + 3 * sample((60, 1), seed=1) > 0).astype("float32")
    chances = tf.sigmoid(logits).numpy()
    chances[:4, 0] = [0, 1, 0.5, 0.75]
    weights = abs(sample((60, 1), seed=2))
    kinds = [
        ("Precision", {}, keras.metrics.Precision()),
        ("Precision", {"threshold": 0.75}, keras.metrics.Precision(0.75)),
        ("Recall", {}, keras.metrics.Recall()),
        ("Accuracy", {"threshold": 0.5}, keras.metrics.BinaryAccuracy()),
        ("AUC", {}, keras.metrics.AUC()),
        ("AUC", {"thresholds": 5}, keras.metrics.AUC(5)),
        ("AUC", {"curve": "pr"}, keras.metrics.AUC(curve="PR")),
        ("AUC", {"curve": "pr", "thresholds": 5}, keras.metrics.AUC(5, curve="PR")),
        ("AUC", {"fromLogits": True}, keras.metrics.AUC(from_logits=True)),
    ]
    runs = []
    for name, options, metric in kinds:
        outputs = logits if "fromLogits" in options else chances
        plain = float(metric(labels, outputs))
        weighted = float(metric(labels, outputs, sample_weight=weights))
        runs.append({"name": name, "options": options, "results": [plain, weighted]})
    return {"labels": labels, "logits": logits, "chances": chances, "weights": weights, "runs": runs}


def fit() -> dict[str, Any]:
    """Three epochs with a short last batch, a penalty, moving averages and a sigmoid at the end."""
    model = keras.Sequential(
        [
            keras.Input((3,)),
            keras.layers.Dense(4, "tanh", kernel_regularizer=keras.regularizers.L1L2(0.01, 0.02)),
            keras.layers.BatchNormalization(momentum=0.5),
            keras.layers.Dense(1, "sigmoid"),
        ]
    )
    for seed, weight in enumerate(model.trainable_weights):
        weight.assign(sample(tuple(weight.shape), seed=seed))
    initial = model.get_weights()
    x = sample((18, 3), seed=9)
    y = (x[:, :1] > x[:, 1:2]).astype("float32")
    named = [keras.metrics.BinaryAccuracy("accuracy"), keras.metrics.MeanAbsoluteError("error")]
    model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=named)
    options = {"epochs": 3, "batch_size": 4, "validation_split": 7 / 18, "shuffle": False}
    history = model.fit(x, y, verbose=0, **options).history
    return {"x": x, "y": y, "initial": initial, "history": history, "final": model.get_weights()}


def cases() -> Iterator[Entry]:
    test = "nn/optimizers.test.js"
    yield Data("problem", {"initial": INITIAL, "gradients": GRADIENTS}, test)
    runs = [{"name": n, "options": o, "steps": five_steps(n, o)} for n, o in OPTIMIZERS]
    yield Data("optimizers", runs, test)
    schedule = keras.optimizers.schedules.ExponentialDecay(0.1, decay_steps=2, decay_rate=0.5)
    yield Data("schedule", five_steps("Adam", {"learningRate": schedule}), test)
    yield Data("losses", list(losses()), "nn/losses.test.js")
    yield Data("metrics", metrics(), "nn/losses.test.js")
    yield Data("fit", fit(), "nn/fit.test.js")
