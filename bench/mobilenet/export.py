"""Writes MobileNetV2, with random weights, for the benchmark.

export.py FOLDER   model/ is Keras's export; folded.json and folded.bin are the same network with
                   batch norm folded into the convolutions, for TensorFlow.js;
                   image.bin and logits.bin are an input, and TensorFlow's result for it
"""

import json
import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers


def build(images: np.ndarray) -> keras.Model:
    model = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    # With no statistics, the image would fade out long before the last layer.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0
    model(images, training=True)
    return model


def fold(model: keras.Model) -> list[dict]:
    steps = []
    for layer in model.layers:
        if isinstance(layer, layers.Conv2D | layers.DepthwiseConv2D):
            depthwise = isinstance(layer, layers.DepthwiseConv2D)
            kernel = layer.kernel.numpy()
            steps.append({"depthwise": depthwise, "strides": layer.strides[0], "kernel": kernel})
        elif isinstance(layer, layers.BatchNormalization):
            gamma, beta, mean, variance = layer.get_weights()
            scale = gamma / np.sqrt(variance + layer.epsilon)
            steps[-1]["kernel"] *= scale[:, None] if steps[-1]["depthwise"] else scale
            steps[-1]["bias"] = beta - mean * scale
        elif isinstance(layer, layers.ReLU):
            steps[-1]["activation"] = "relu6"
        elif isinstance(layer, layers.Add):
            steps[-1]["residual"] = True
        elif isinstance(layer, layers.Dense):
            steps.append({"kernel": layer.kernel.numpy(), "bias": layer.bias.numpy()})
    return steps


def main(folder: Path) -> None:
    keras.utils.set_random_seed(7)
    images = np.random.default_rng(7).normal(size=(2, 224, 224, 3)).astype(np.float32)
    model = build(images)
    model.export(str(folder / "model"), verbose=False)
    with (folder / "folded.bin").open("wb") as weights:

        def store(array: np.ndarray) -> dict:
            offset = weights.tell()
            weights.write(array.astype(np.float32).tobytes())
            return {"shape": array.shape, "offset": offset}

        (folder / "folded.json").write_text(json.dumps(fold(model), default=store))
    images[0].tofile(folder / "image.bin")
    model(images[:1]).numpy().tofile(folder / "logits.bin")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
