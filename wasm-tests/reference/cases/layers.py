"""Keras's layers: outputs, gradients and updated weights, for the same weights and inputs.

Each case gives the arguments of defun's layer beside the Keras layer that it must match.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from keras import layers

from recorder import Array, Data, Entry, array, distinct, sample

IMAGES = distinct((2, 5, 4, 2)) / np.float32(4)
STEPS = sample((2, 4, 3))
PADDING = array([[True, True, False, False], [True, False, True, True]])


def run(layer: Any, x: Array, call: Any = None, **options: Any) -> dict[str, Any]:
    """`call(x)` calls the layer as Keras wants; `options` are those of defun's call."""
    call = call or (lambda x: layer(x, **options))
    inputs = tf.constant(x)
    call(inputs)
    for i, weight in enumerate(layer.weights):
        low = 0.5 if "variance" in weight.name else -1
        weight.assign(sample(weight.shape, low=low, high=1, seed=i + 1))
    before = [weight.numpy() for weight in layer.weights]
    sources = [weight.value for weight in layer.trainable_weights]
    with tf.GradientTape() as tape:
        if inputs.dtype.is_floating:
            tape.watch(inputs)
            sources.append(inputs)
        outputs = tf.nest.flatten(call(inputs))
        upstream = [sample(y.shape, seed=20 + i) for i, y in enumerate(outputs)]
        total = sum(tf.reduce_sum(y * u) for y, u in zip(outputs, upstream, strict=True))
    return {
        "input": x,
        "options": options,
        "weights": before,
        "outputs": outputs,
        "upstream": upstream,
        "gradients": [tf.convert_to_tensor(g) for g in tape.gradient(total, sources)],
        "statistics": [weight.numpy() for weight in layer.non_trainable_weights],
    }


def case(name: str, args: list[Any], results: dict[str, Any]) -> dict[str, Any]:
    return {"layer": name, "args": args, **results}


def feedforward() -> Iterator[dict[str, Any]]:
    yield case("Dense", [3], run(layers.Dense(3), sample((2, 4))))
    yield case("Dense", [2, {"useBias": False}], run(layers.Dense(2, use_bias=False), STEPS))
    for name in ("relu", "tanh", "sigmoid", "softmax", "elu", "selu", "softplus", "gelu", "silu"):
        yield case("Dense", [3, {"activation": name}], run(layers.Dense(3, name), sample((2, 2))))
    yield case("Embedding", [5, 2], run(layers.Embedding(5, 2), array([[4, 0, 4], [1, 4, 0]])))
    yield case("Flatten", [], run(layers.Flatten(), STEPS))


def images() -> Iterator[dict[str, Any]]:
    yield case("Conv2D", [3, 3], run(layers.Conv2D(3, 3), IMAGES))
    options = {"strides": 2, "padding": "same", "activation": "tanh"}
    yield case("Conv2D", [2, [3, 2], options], run(layers.Conv2D(2, (3, 2), **options), IMAGES))
    dilated = layers.Conv2D(1, 2, dilation_rate=(2, 1))
    yield case("Conv2D", [1, 2, {"dilations": [2, 1]}], run(dilated, IMAGES))
    for name in ("MaxPool2D", "AvgPool2D"):
        options = {"strides": [2, 1], "padding": "same"}
        yield case(name, [], run(getattr(layers, name)(2), IMAGES))
        yield case(name, [3, options], run(getattr(layers, name)(3, **options), IMAGES))
        yield case(f"Global{name}", [], run(getattr(layers, f"Global{name}")(), IMAGES))


def normalization() -> Iterator[dict[str, Any]]:
    for training in (False, True):
        yield case("BatchNorm", [], run(layers.BatchNormalization(), STEPS, training=training))
    options = {"momentum": 0.5, "epsilon": 0.1, "scale": False}
    batch_norm = layers.BatchNormalization(**options)
    yield case("BatchNorm", [options], run(batch_norm, sample((5, 2)), training=True))
    yield case("LayerNorm", [], run(layers.LayerNormalization(), STEPS))
    options = {"epsilon": 1e-5, "center": False}
    yield case("LayerNorm", [options], run(layers.LayerNormalization(**options), sample((2, 5))))


def recurrent(name: str) -> Iterator[dict[str, Any]]:
    kind = getattr(layers, name)
    yield case(name, [2], run(kind(2), STEPS))
    masked = kind(2, return_sequences=True)
    results = run(masked, STEPS, lambda x: masked(x, mask=tf.constant(PADDING)), mask=PADDING)
    yield case(name, [2, {"returnSequences": True}], results)
    layer = kind(2, return_sequences=True, return_state=True)
    states = [sample((2, 2), seed=30 + i) for i in range(2 if name == "LSTM" else 1)]
    results = run(
        layer,
        STEPS,
        lambda x: layer(x, initial_state=[tf.constant(state) for state in states]),
        initialState=states if name == "LSTM" else states[0],
    )
    yield case(name, [2, {"returnSequences": True, "returnState": True}], results)


def attention() -> Iterator[dict[str, Any]]:
    def attend(args: list[Any], settings: dict[str, Any], **options: Any) -> dict[str, Any]:
        layer = layers.MultiHeadAttention(*args[:2], **settings)
        tensors = {k: tf.constant(v) for k, v in options.items() if k != "causal"}

        def call(x: Any) -> Any:
            return layer(
                x,
                tensors.get("value", x),
                tensors.get("key"),
                attention_mask=tensors.get("mask"),
                use_causal_mask=options.get("causal", False),
            )

        return case("MultiHeadAttention", args, run(layer, STEPS, call, **options))

    yield attend([2, 2], {})
    yield attend([2, 2], {}, causal=True)
    mask = sample((2, 4, 3), "bool") | array([True, False, False])
    yield attend(
        [2, 1, {"valueSize": 2, "outputSize": 2, "useBias": False}],
        {"value_dim": 2, "output_shape": 2, "use_bias": False},
        value=sample((2, 3, 2), seed=30),
        key=sample((2, 3, 5), seed=31),
        mask=mask,
    )


def graph_convolution(units: int) -> dict[str, Any]:
    """Keras has none: this is the formula, on dense matrices. An edge repeats; a node has none."""
    senders, receivers = array([0, 1, 1, 2, 3, 0, 0]), array([1, 0, 2, 1, 1, 3, 3])
    adjacency = np.eye(5, dtype="float32")
    np.add.at(adjacency, (receivers, senders), 1)
    scale = np.diag(adjacency.sum(1) ** -0.5)
    dense = layers.Dense(units, "tanh")
    results = run(dense, sample((5, 3)), lambda x: dense(tf.matmul(scale @ adjacency @ scale, x)))
    edges = {"senders": senders, "receivers": receivers}
    return case("GraphConv", [units, {"activation": "tanh"}], results | {"edges": edges})


def cases() -> Iterator[Entry]:
    families = {
        "feedforward": feedforward(),
        "images": images(),
        "normalization": normalization(),
        "recurrent": [*recurrent("GRU"), *recurrent("LSTM")],
        "attention": attention(),
        "graph": map(graph_convolution, (2, 4)),
    }
    for name, family in families.items():
        yield Data(name, list(family), "nn/layers.test.js")
