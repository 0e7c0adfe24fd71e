"""Pipelines of tf.data. Those of the same names in data/stages.test.js must give the same."""

import tensorflow as tf
from recorder import Data

Dataset = tf.data.Dataset


def count(*bounds):
    return Dataset.range(*bounds, output_type=tf.int32)


def pipelines():
    rows = {"word": ["a", "", "é"], "x": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]}
    return {
        "range with a step": count(7, -3, -4),
        "an empty range": count(3, 3).repeat(),
        "one element": Dataset.from_tensors(rows),
        "slices": Dataset.from_tensor_slices(rows),
        "batches of structures": Dataset.from_tensor_slices(rows).batch(2),
        "batches without the remainder": count(7).batch(3, drop_remainder=True),
        "batches of batches": count(8).batch(2).batch(3),
        "batches across repeats": count(3).repeat(3).batch(4),
        "repeats of batches": count(3).batch(2).repeat(2),
        "map and filter": count(10).map(lambda x: x * x).filter(lambda x: x % 3 == 1),
        "skip and take": count(4).repeat().skip(3).take(6),
        "past the end": count(3).take(10).repeat(2).skip(5),
        "zip to the shorter": Dataset.zip((count(5), count(10, 13).batch(2))),
        "zip of an object": Dataset.zip({"b": count(2), "a": count(5, 9)}),
        "unique": count(20).map(lambda x: x * x % 7).unique(),
        "unique strings": Dataset.from_tensor_slices(["b", "", "b", "a", ""]).unique(),
        "prefetch": count(6).prefetch(2).batch(4).prefetch(1),
    }


def cases():
    for name, dataset in pipelines().items():
        yield Data(name, list(dataset), "data/stages.test.js")
