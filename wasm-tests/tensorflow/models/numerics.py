"""The rewrites for searches, segments, volumes and random numbers, with extreme values."""

from collections.abc import Iterator
from math import inf, nan
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, each_op, floats

raw = tf.raw_ops


def searches(x: tf.Tensor) -> list:
    table = tf.constant([-inf, 0, 1, 1, inf])
    return [
        *(tf.searchsorted(table, x, side) for side in ("left", "right")),
        raw.Bucketize(input=x, boundaries=[0, 1, 1]),
        raw.Bucketize(input=tf.constant([2**24 + 3, -1]), boundaries=[0, 2**24 + 4]),
    ]


def rolls(x: tf.Tensor, shift: tf.Tensor) -> list:
    return [tf.roll(x, shift, -1), tf.roll(x, [shift, 1, -shift - 4], [0, 1, 1]), tf.roll(x[:0], 1, 0)]


def segments(x: tf.Tensor) -> list:
    ids = [0, 0, 2, 3, 3]
    reductions = [getattr(tf.math, f"segment_{how}") for how in ("max", "min", "mean", "prod", "sum")]
    return [f(x, ids) for f in reductions]


def pooling_gradients(x: tf.Tensor) -> list:
    results = []
    for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d):
        (first,) = tf.gradients(pool(x, [2, 3, 2], [2, 1, 2], "SAME") ** 2, x)
        results += [first, *tf.gradients(first**2, x)]
    return results


def pooling_ties(x: tf.Tensor) -> list:
    pools = (tf.nn.max_pool3d(x, [2, 3, 2], [2, 1, 2], "SAME"), tf.nn.max_pool3d(x, 2, 1, "VALID"))
    return [tf.gradients((y + 1) ** 2, x)[0] for y in pools]


def stateless(seed: tf.Tensor) -> list:
    draw = tf.random.stateless_uniform
    return [
        tf.random.stateless_normal([3], seed, alg="philox"),
        tf.random.stateless_gamma([2, 2], seed, [0.5, 3.0]),
        tf.random.experimental.stateless_shuffle(tf.range(6), seed),
        tf.random.fold_in(tf.random.split(seed)[1], 5),
        *(tf.cast(draw([5], seed, None, None, dtype), tf.int64) for dtype in (tf.uint32, tf.uint64)),
        *(tf.cast(draw([5], seed, dtype=dtype), tf.float32) for dtype in (tf.float16, tf.bfloat16)),
    ]


def stateful(x: tf.Tensor) -> list:
    """Draws from hidden state cannot agree, so these are their shapes and their rounded means."""
    bounded = raw.ParameterizedTruncatedNormal(
        shape=[2, 4000], means=x, stdevs=1.0, minvals=x - 1, maxvals=x + 1
    )
    draws = (tf.random.gamma([4000], x), tf.random.poisson([4000], x), tf.transpose(bounded))
    return [[tf.shape(each), tf.round(tf.reduce_mean(each, 0))] for each in draws]


def numeric_ops(folder: Path) -> Iterator[Call]:
    cases = {
        "searches": (searches, np.float32([nan, -inf, 1, 0.5, inf])),
        "rolls": (rolls, floats(3, 5), np.int64(2**40 + 1)),
        "segments": (segments, np.float32([[-inf, 1], [-inf, 2], [inf, -inf], [inf, 3], [inf, 4]])),
        "integer_segments": (segments, np.int32([-1, -2, 5, 3, 4])),
        "nan_segments": (lambda x: tf.math.unsorted_segment_min(x, [0, 0, 1, 1], 3), np.float32([nan, 1, 1, nan])),
        "counts": (lambda x: raw.Bincount(arr=x, size=3, weights=tf.zeros([0])), np.int32([[2, 0], [9, 2]])),
        "in_top_k": (lambda x: tf.math.in_top_k(x, tf.eye(4, 3), 1), np.int64([0, -1, 2**32 + 2, 3])),
        "bessel": (lambda x: [tf.math.bessel_i0(x), tf.math.bessel_i1(x)], floats(4)),
        "pooling_gradients": (pooling_gradients, np.float32(np.arange(36) * 7 % 36).reshape(1, 3, 3, 2, 2)),
        "pooling_ties": (pooling_ties, np.float32(np.arange(36) * 7 % 5 // 2).reshape(1, 3, 3, 2, 2)),
        "stateless": (stateless, np.int32([-3, 9])),
        "stateful": (stateful, np.float32([2, 7])),
    }
    yield from each_op(cases, folder)


def generator(folder: Path) -> Iterator[Call]:
    """Its counter is about to carry."""
    root = tf.Module()
    g = root.generator = tf.random.Generator.from_state([-700, 4, -9], "philox")
    root.draw = tf.function(
        lambda n: [g.normal([n]), g.uniform([n], 0, 9, tf.int32), g.truncated_normal([2]), g.make_seeds()],
        [tf.TensorSpec([], tf.int32)],
    )
    tf.saved_model.save(root, folder)
    for n in (2, 5):
        yield call(root, "draw", np.int32(n))
