"""Random ops that have a seed, and so a state of their own."""

from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

from models import Call, call, floats


def seeded_ops(folder: Path) -> Iterator[Call]:
    logits = floats(2, 5)
    logits[0, 1] = float("-inf")
    inner = tf.function(lambda n: tf.random.uniform([n], seed=4))

    def looped(n: tf.Tensor) -> tf.Tensor:
        """Steps that run in parallel would draw in any order."""
        return tf.map_fn(lambda _: tf.random.uniform([], seed=5), tf.zeros([n]), parallel_iterations=1)

    def graph_seeded(n: tf.Tensor) -> list:
        return [tf.random.uniform([n]), tf.random.uniform([n])]

    def others(n: tf.Tensor) -> list:
        bounded = tf.raw_ops.ParameterizedTruncatedNormal(
            shape=[1, n], means=0.0, stdevs=1.0, minvals=-1.0, maxvals=1.0, seed=1
        )
        box = tf.image.sample_distorted_bounding_box([900, 900, 3], [[[0.0, 0, 1, 1]]], seed=1)
        return [tf.random.gamma([n], 2.0, seed=1), tf.random.poisson([n], 99.0, seed=1), bounded, box[0]]

    wide = (tf.float32, tf.float64)
    bodies = {
        "uniform": lambda n: tf.random.uniform([n], seed=1),
        "doubles": lambda n: tf.random.uniform([n, 2], dtype=tf.float64, seed=-3),
        "halves": lambda n: [
            tf.cast(tf.random.uniform([n], dtype=t, seed=1), tf.float32) for t in (tf.float16, tf.bfloat16)
        ],
        "integers": lambda n: [tf.random.uniform([n], -5, 1000, t, seed=2) for t in (tf.int32, tf.int64)],
        "normal": lambda n: [tf.random.normal([n], dtype=t, seed=2) for t in wide],
        "truncated": lambda n: [tf.random.truncated_normal([n, 3], dtype=t, seed=2) for t in wide],
        "shuffle": lambda n: tf.random.shuffle(tf.reshape(tf.range(2 * n), [n, 2]), seed=3),
        "categorical": lambda n: tf.random.categorical(logits, n, seed=3),
        "dropout": lambda n: tf.nn.dropout(tf.ones([n, 4]), 0.5, seed=3),
        "twice": lambda n: [inner(n), inner(n)],
        "elsewhere": inner,
        "looped": looped,
        "graph_seeded": graph_seeded,
    }
    root = tf.Module()
    for name, body in {**bodies, "others": others}.items():
        setattr(root, name, tf.function(body, [tf.TensorSpec([], tf.int32)], autograph=False))
    tf.saved_model.save(root, folder)
    loaded = tf.saved_model.load(folder)
    for name in bodies:
        for n in (3, 6, 0, 1, 5):
            yield call(loaded, name, tf.constant(n))
