"""Pooling and resizing, with the ops of their gradients."""

import math
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from recorder import FLOATS, NUMBERS, Entry, Tolerance, array, distinct, op, sample
from recorder.registry import call

TOLERANCES = dict.fromkeys(
    ("MaxPoolGrad", "AvgPool", "AvgPoolGrad", "ResizeBilinear", "ResizeBilinearGrad", "ResizeNearestNeighborGrad"),
    Tolerance(4, scale=4),
)

# ResizeBilinearGrad computes in float32, whatever the dtype of its result.
FLOAT32_EPSILON_IN_FLOAT64 = 2**29


def window(size: list[int], strides: list[int], padding: str | list[int]) -> dict[str, Any]:
    attrs = {"ksize": [1, *size, 1], "strides": [1, *strides, 1], "padding": padding}
    if isinstance(padding, str):
        return attrs
    return attrs | {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *padding, 0, 0]}


def pools(x: Any, attrs: dict[str, Any], *, smooth: bool = False) -> Iterator[Entry]:
    y = call("MaxPool", [tf.constant(x)], attrs)[0].numpy()
    upstream = sample(y.shape, x.dtype.name, seed=1)
    made = [(op("MaxPool", x, **attrs), 0), (op("MaxPoolGrad", x, y, upstream, **attrs), 2)]
    if attrs["padding"] != "EXPLICIT":
        made += [
            (op("MaxPoolGradGrad", x, y, sample(x.shape, x.dtype.name), **attrs), 2),
            (op("AvgPool", x, **attrs), 0),
            (op("AvgPoolGrad", x.shape, upstream, **attrs), 1),
        ]
    yield from (case.smooth(varied) if smooth else case for case, varied in made)


def pooling() -> Iterator[Entry]:
    halve = window([2, 2], [2, 2], "VALID")
    for attrs in (
        halve,
        window([3, 3], [2, 2], "SAME"),
        window([2, 3], [1, 1], "SAME"),
        window([1, 2], [3, 1], "VALID"),
        window([3, 2], [1, 2], [2, 1, 0, 1]),
    ):
        yield from pools(distinct([1, 4, 5, 2]), attrs, smooth=True)
    yield from pools(distinct([2, 3, 3, 3], "float64"), window([2, 2], [1, 1], "SAME"))
    for channels in (1, 4, 7, 17):
        yield from pools(distinct([1, 2, 4, channels]), halve)
    yield from pools(distinct([1, 2, 2, 1]), window([5, 5], [1, 1], "SAME"))
    yield from pools(array([1.0] * 8).reshape([1, 2, 4, 1]), halve)  # ties go to the first
    for dtype in NUMBERS:
        yield op("MaxPool", sample([1, 3, 3, 2], dtype), **window([2, 2], [2, 2], "SAME"))

    x = sample([1, 2, 4, 1])
    special = array([math.inf, 1, -math.inf, -math.inf, 2, 3, -math.inf, -5]).reshape(x.shape)
    for name in ("MaxPool", "AvgPool"):
        yield op(name, special, **halve)
        yield op(name, sample([0, 2, 2, 1]), **halve)
        yield op(name, x[0], **halve).invalid("rank 4")
        yield op(name, x, **window([5, 2], [1, 1], "VALID")).invalid("height 5 does not fit")
        yield op(name, x, **window([0, 2], [1, 1], "SAME")).invalid("ksize must be from 1")
    yield op("MaxPoolGrad", x, x, x, **halve).invalid("orig_output")
    yield op("AvgPoolGrad", x.shape, x, **halve).invalid("grad")


def resizing() -> Iterator[Entry]:
    for attrs in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        for shape, size in (([2, 2, 3, 1], [5, 4]), ([1, 5, 4, 3], [2, 3]), ([1, 1, 3, 5], [2, 1])):
            x, upstream = sample(shape), sample([shape[0], *size, shape[3]], seed=1)
            yield op("ResizeBilinear", x, size, **attrs).smooth()
            yield op("ResizeBilinearGrad", upstream, x, **attrs).smooth(0)
            yield op("ResizeNearestNeighbor", x, size, **attrs).smooth()
            yield op("ResizeNearestNeighborGrad", upstream, shape[1:3], **attrs).smooth()
    for dtype in FLOATS:
        yield op("ResizeNearestNeighborGrad", sample([1, 4, 4, 2], dtype), [2, 3])
    yield op("ResizeBilinearGrad", sample([1, 3, 3, 1]), sample([1, 2, 2, 1], "float64")).within(
        4 * FLOAT32_EPSILON_IN_FLOAT64, scale=4
    )

    x = sample([1, 2, 2, 1])
    for name in ("ResizeBilinear", "ResizeNearestNeighbor"):
        for dtype in NUMBERS:
            yield op(name, sample([1, 2, 2, 7], dtype), [1, 3], half_pixel_centers=True)
        yield op(name, array([math.inf, math.nan, 1, 2]).reshape(x.shape), [2, 2])
        yield op(name, sample([0, 2, 2, 1]), [3, 3])
        yield op(name, x, [0, 2]).invalid("positive")
        yield op(name, x, [-2, 2]).invalid("-2")
        yield op(name, x, [2]).invalid(r"\[height, width\]")
        yield op(name, x[0], [2, 2]).invalid("rank 4")
        yield op(name, sample([1, 0, 2, 1]), [2, 2]).invalid("at least one pixel")
        yield op(name, x, [3, 3], align_corners=True, half_pixel_centers=True).invalid("both")


def cases() -> Iterator[Entry]:
    yield from pooling()
    yield from resizing()
