"""What Keras 3 writes for `model.export()`."""

from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from models import Call, call, floats, rng


def export(model: keras.Model, folder: Path, *batches: np.ndarray) -> Iterator[Call]:
    model.export(str(folder), verbose=False)
    for batch in batches:
        yield {"path": "serve", "args": [batch], "result": model(batch)}


def scramble(model: keras.Model) -> keras.Model:
    """Fresh biases and statistics are zeros and ones, which would hide a mistake in their use."""
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(rng.uniform(0.2, 1, weight.shape))
    return model


def stack(shape: tuple, *steps: layers.Layer, dtype: str = "float32") -> keras.Model:
    return scramble(keras.Sequential([keras.Input(shape, dtype=dtype, name="x"), *steps]))


def keras_dense(folder: Path) -> Iterator[Call]:
    names = "relu gelu silu elu selu softplus softsign mish hard_sigmoid relu6 leaky_relu tanh"
    x = keras.Input((4,), name="x")
    h = layers.Concatenate()([layers.Dense(2, name)(x) for name in names.split()])
    h = layers.PReLU()(layers.Dropout(0.5)(layers.LayerNormalization()(h)))
    model = scramble(keras.Model(x, layers.Dense(3, "softmax")(h)))
    yield from export(model, folder, floats(1, 4), floats(5, 4))
    yield call(tf.saved_model.load(folder), "signatures.serving_default", x=floats(2, 4))


def keras_text(folder: Path) -> Iterator[Call]:
    words = layers.TextVectorization(vocabulary=["good", "film", "not"], output_sequence_length=4)
    model = stack((), words, layers.Embedding(5, 2), dtype="string")
    lines = tf.constant(["Not a GOOD film, really!", "", "good..."])
    yield from export(model, folder, lines, lines[1:2])


def keras_convolutions(folder: Path) -> Iterator[Call]:
    model = stack(
        (7, 10, 2),
        layers.Rescaling(0.5, 0.1),
        layers.Conv2D(4, 3, padding="same", use_bias=False),
        layers.BatchNormalization(),
        layers.ReLU(6),
        layers.ZeroPadding2D(((0, 1), (1, 2))),
        layers.SeparableConv2D(4, 3, strides=2, depth_multiplier=2),
        layers.Conv2D(4, 2, dilation_rate=2, padding="same"),
        layers.DepthwiseConv2D(2, dilation_rate=3, padding="same"),
        layers.Conv2DTranspose(4, 3, strides=2, padding="same"),
        layers.MaxPooling2D(),
        layers.UpSampling2D(),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.Cropping2D(1),
        layers.AveragePooling2D(3, padding="same"),
        layers.GroupNormalization(2),
        layers.GlobalAveragePooling2D(),
    )
    yield from export(model, folder, floats(2, 7, 10, 2))


def keras_sequences(folder: Path) -> Iterator[Call]:
    model = stack(
        (12, 2),
        layers.Conv1D(3, 3, padding="causal", dilation_rate=2, activation="relu"),
        layers.BatchNormalization(),
        layers.SeparableConv1D(3, 2),
        layers.MaxPooling1D(),
        layers.Conv1DTranspose(2, 3, strides=2),
        layers.UpSampling1D(),
        layers.AveragePooling1D(2),
        layers.SimpleRNN(2, return_sequences=True),
        layers.Flatten(),
        layers.Dense(2),
    )
    yield from export(model, folder, floats(2, 12, 2))


def keras_recurrent(folder: Path) -> Iterator[Call]:
    model = stack(
        (None,),
        layers.Embedding(9, 3, mask_zero=True, embeddings_initializer="he_normal"),
        layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
        layers.GRU(2),
        dtype="int32",
    )
    yield from export(model, folder, np.int32([[3, 8, 1, 0], [2, 0, 0, 0]]), np.int32([[5, 4]]))


def keras_attention(folder: Path) -> Iterator[Call]:
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(9, 4, mask_zero=True, embeddings_initializer="he_normal")(ids)
    attended = layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)
    x = layers.LayerNormalization()(x + attended)
    x = layers.Add()([x, layers.Dense(4)(layers.Dense(6, "gelu")(x))])
    x = layers.Attention()([x, x])
    outputs = {"tokens": x, "pooled": layers.GlobalAveragePooling1D()(x)}
    model = scramble(keras.Model(ids, outputs))
    yield from export(model, folder, np.int32([[3, 8, 1, 0], [2, 7, 0, 0]]), np.int32([[5]]))


def application(build: object, folder: Path) -> Iterator[Call]:
    model = build(weights=None, classifier_activation=None)
    # With random weights and no statistics, the image would fade out long before the last layer.
    for layer in scramble(model).layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0
    images = floats(2, 224, 224, 3)
    model(images, training=True)
    yield from export(model, folder, images[:1])


def mobilenet_v2(folder: Path) -> Iterator[Call]:
    return application(keras.applications.MobileNetV2, folder)


def resnet50(folder: Path) -> Iterator[Call]:
    return application(keras.applications.ResNet50, folder)


SMALL = [keras_dense, keras_text, keras_convolutions, keras_sequences, keras_recurrent, keras_attention]
LARGE = [mobilenet_v2, resnet50]
