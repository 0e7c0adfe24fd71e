"""Writes fixtures/custom.zip: models with code of a user's, each with what Keras computes."""

import json
import pathlib
import shutil
import tempfile

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from record import convert, flat, randomize

IDS = np.array([[1, 2, 3, 0], [0, 4, 0, 5]], "float32")


def models(K):
    L = K.layers

    class Block(L.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.dense = L.Dense(4)

        def call(self, x):
            return self.dense(x)

    class Twice(L.Layer):
        def __init__(self, passes=True, **options):
            super().__init__(**options)
            self.supports_masking = passes

        def call(self, x):
            return x * 2

    class LayerNormalization(L.Layer):
        def build(self, shape):
            self.gamma = self.add_weight(name="gamma", shape=shape[-1:])
            self.beta = self.add_weight(name="beta", shape=shape[-1:])

        def call(self, x):
            return x * self.gamma + self.beta

    class Attention(LayerNormalization):
        pass

    def chain(*layers):
        return K.Sequential([K.Input((4,)), *layers])

    def masked(layer):
        return chain(L.Embedding(6, 2, mask_zero=True), layer, L.GlobalAveragePooling1D())

    yield "block", chain(L.Dense(4, name="base"), Block(name="mine"), L.Dense(2))
    yield "inner_block", chain(chain(Block(), L.Dense(2)))
    yield "norm", chain(LayerNormalization())
    yield "attention", chain(Attention())
    yield "passes_mask", masked(Twice())
    yield "ends_mask", masked(Twice(False))
    yield "masked_lambda", masked(L.Lambda(lambda x: x * 2))
    yield "scaled", chain(L.Lambda(lambda x: x / 4, name="scale"), L.Dense(2))
    yield "narrowed", chain(L.Lambda(lambda x: x[:, :3], name="narrow"), L.Dense(2))
    if K is tf_keras:
        x = K.Input((4,))
        hidden = L.Dense(3, name="hidden")(x)
        model = K.Model(x, L.Dense(2)(hidden))
        model.add_loss(tf.math.reduce_std(L.Dense(2)(hidden)))
        model.add_metric(hidden, name="mean")
        yield "add_loss", model


with tempfile.TemporaryDirectory() as name:
    folder, expected = pathlib.Path(name), {"inputs": flat(IDS)}
    for version, module in (2, tf_keras), (3, keras):
        module.utils.set_random_seed(1)
        for name, model in models(module):
            name = f"{name}_{version}"
            randomize(model, np.random.default_rng(1), 0.5)
            expected[name] = flat(model(IDS))
            if name.startswith("block"):
                expected[f"base_{version}"] = flat(model.get_layer("base")(IDS))
            for format in "keras", "h5":
                model.save(folder / f"{name}.{format}")
            if "block" in name:
                convert(folder / f"{name}.h5", folder / name)
    (folder / "expected.json").write_text(json.dumps(expected))
    shutil.make_archive(pathlib.Path(__file__).parent / "fixtures/custom", "zip", folder)
