"""The dtypes that defun lacks, and TensorFlow's casts. Every result here must agree exactly."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from models import Call, call

INTEGERS = [tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
HALVES = [tf.float16, tf.bfloat16]
ALL = [*INTEGERS, *HALVES, tf.int32, tf.int64, tf.float32, tf.float64]


def carried(x: Any) -> Any:
    """As it crosses a signature in defun."""
    if not tf.is_tensor(x):
        return x
    if x.dtype in HALVES:
        return tf.cast(x, tf.float32)
    if x.dtype in (tf.uint32, tf.uint64):
        return tf.cast(x, tf.int64)
    return tf.cast(x, tf.int32) if x.dtype in (tf.int8, tf.int16, tf.uint16) else x


def extremes(dtype: tf.DType) -> tf.Tensor:
    if dtype.is_floating:
        return tf.constant([65504, 0.1, -1 / 3, 1, 2049, -17.3, 3e-6, 3], dtype)
    most = int(dtype.max)
    second = int(dtype.min) or most // 2 + 1
    return tf.constant(np.array([most, second, most - 9, 1, 100, 16, 7, 3], dtype.as_numpy_dtype))


def arithmetic(x: tf.Tensor) -> list[tf.Tensor]:
    y = x[:, None]
    results = [x + y, x - y, x * y, x // y, x % y, x < y, x == y, tf.maximum(x, y)]
    results += [tf.reduce_max(x), tf.argmax(x), *tf.math.top_k(x, 3)]
    results += [tf.math.unsorted_segment_max(x, tf.range(8) % 3, 4)]
    if x.dtype.is_floating:
        return [*results, x / y, tf.sqrt(x)]
    results += [tf.reduce_sum(x), tf.reduce_prod(x), tf.reduce_mean(x), tf.cumsum(x)]
    results += [tf.reduce_min(x[:0]), tf.as_string(x), tf.bitwise.invert(x)]
    return [*results, tf.bitwise.left_shift(x, y), tf.bitwise.right_shift(x, y)]


def conversions(x: tf.Tensor) -> list[tf.Tensor]:
    def read_as(dtype: tf.DType) -> tf.Tensor:
        ratio = dtype.size // x.dtype.size
        return tf.bitcast(tf.reshape(x, [-1, ratio]) if ratio > 1 else x, dtype)

    return [tf.cast(x, dtype) for dtype in ALL] + [read_as(dtype) for dtype in ALL]


def stateful(variable: tf.Variable) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    constant = extremes(variable.dtype)[::-1]

    def body(x: tf.Tensor) -> list[tf.Tensor]:
        variable.assign_add(x * constant + tf.fill([8], x.dtype.as_numpy_dtype(x.dtype.max)))
        _, power = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * x), (0, x))
        return [variable.read_value(), power, tf.map_fn(lambda y: y + y, x)]

    return body


def out_of_range(x: tf.Tensor) -> list[tf.Tensor]:
    """TensorFlow's own answers for uint32 and from float64 to int64 depend on the length."""
    types = [tf.int8, tf.uint8, tf.uint16, tf.int32, tf.uint64, *HALVES]
    results = [tf.cast(y, dtype) for y in (x, tf.cast(x, tf.float64)) for dtype in types]
    truncated = [tf.raw_ops.Cast(x=x, DstT=dtype, Truncate=True) for dtype in HALVES]
    return [*results, *truncated, tf.cast(x, tf.int64)]


def narrow_dtypes(folder: Path) -> Iterator[Call]:
    floats = [-2.7, 300.5, 65519.9, 65520, 2049, 2051, 1.00390625, 1.01171875, 2**-25, 3 * 2**-25]
    floats += [-0.0, 3e9, -3e9, 1e19, 3.4e38, np.inf, -np.inf, np.nan]
    cases = {"out_of_range": (out_of_range, tf.constant(floats))}
    root = tf.Module()
    root.state = {dtype.name: tf.Variable(extremes(dtype)) for dtype in INTEGERS + HALVES}
    for dtype in ALL:
        x = extremes(dtype)
        cases[f"{dtype.name}_conversions"] = (conversions, x)
        if dtype.name in root.state:
            cases[f"{dtype.name}_arithmetic"] = (arithmetic, x)
            cases[f"{dtype.name}_state"] = (stateful(root.state[dtype.name]), x)
    for name, (body, x) in cases.items():
        setattr(root, name, tf.function(body, [tf.TensorSpec([None], x.dtype)], autograph=False))
    tf.saved_model.save(root, folder, signatures=root.float16_arithmetic)
    for name, (_, x) in cases.items():
        yield tf.nest.map_structure(carried, call(root, name, x))
