"""Convolution of volumes."""

from collections.abc import Iterator

import tensorflow as tf

from recorder import Entry, Tolerance, array, op, sample

NAMES = ("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
TOLERANCES = dict.fromkeys(NAMES, Tolerance(16, 8))


def trio(shape: list[int], taps: list[int], dtype: str, **attrs: object) -> list:
    x, w = sample(shape, dtype), sample(taps, dtype, seed=1)
    y = sample(tf.raw_ops.Conv3D(input=x, filter=w, **attrs).shape, dtype, seed=2)
    operands = ([x, w], [array(shape), w, y], [x, array(taps), y])
    return [op(name, *inputs, **attrs) for name, inputs in zip(NAMES, operands, strict=True)]


def cases() -> Iterator[Entry]:
    unit = {"strides": [1] * 5, "padding": "VALID"}
    for case in trio([1, 3, 2, 3, 1], [2, 2, 2, 1, 2], "float64", strides=[1, 2, 1, 2, 1], padding="SAME"):
        yield case.smooth()
    for padding in ("VALID", "SAME"):
        for strides in ([1, 1, 1, 1, 1], [1, 2, 3, 2, 1]):
            yield from trio([2, 4, 4, 3, 2], [3, 2, 2, 2, 3], "float32", strides=strides, padding=padding)
    yield from trio([1, 2, 1, 1, 5], [5, 1, 1, 5, 9], "float32", strides=[1] * 5, padding="SAME")
    x, w = sample([1, 2, 2, 2, 2]), sample([1, 1, 1, 2, 1])
    yield op("Conv3D", x[:0], w, **unit)
    yield op("Conv3D", x[0], w, **unit).invalid("rank 5")
    yield op("Conv3D", x, sample([1, 1, 1, 3, 1]), **unit).invalid("2 channels")
    yield op("Conv3D", x, sample([4, 1, 1, 2, 1]), **unit).invalid("depth 4")
    yield op("Conv3D", x, w, strides=[1, 0, 1, 1, 1], padding="SAME").invalid("strides")
    yield op("Conv3DBackpropInputV2", [1, 3, 2, 2, 2], w, x[..., :1], **unit).invalid("out_backprop")
