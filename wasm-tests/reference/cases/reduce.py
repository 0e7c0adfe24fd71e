"""Reductions along axes, and softmax."""

import itertools
import math
from collections.abc import Iterator

from recorder import (
    FLOATS,
    NUMBERS,
    PLAIN,
    SIMD_SIZES,
    Entry,
    Tolerance,
    array,
    distinct,
    extremes,
    op,
    sample,
)

TOLERANCES = {
    "Sum": Tolerance(4, scale=4),
    "Mean": Tolerance(4, scale=1),
    "Prod": Tolerance(16),
    "Cumprod": Tolerance(4),
    "Softmax": Tolerance(8),
    "LogSoftmax": Tolerance(4, scale=1),
}

AXES = (0, -1, [1], [0, 1], [2, 0], [-3, 1, -1], array([], "int32"), array([0, -1], "int64"))
INF, NAN = math.inf, math.nan


def reductions(name: str, dtypes: tuple[str, ...]) -> Iterator[Entry]:
    usual = dtypes[0]
    for dtype in dtypes:
        yield op(name, sample([2, 3], dtype), 1)
        yield op(name, sample([17, 2], dtype), 0)
        yield op(name, sample([0, 2], dtype), 0).named("no elements")
    x = sample([2, 3, 2], "bool") if usual == "bool" else distinct([2, 3, 2])
    for axes in AXES:
        for keep_dims in (False, True):
            case = op(name, x, axes, keep_dims=keep_dims)
            yield case if usual == "bool" else case.smooth()
    for size in SIMD_SIZES:
        yield op(name, sample([2, size], usual), 0)
        yield op(name, sample([2, size], usual), 1)
    yield op(name, sample([], usual), array([], "int32"))
    yield op(name, sample([0, 2], usual), 1)
    yield op(name, sample([2, 0, 3], usual), [0, 2], keep_dims=True)
    yield op(name, x, 3).invalid("axis 3")
    yield op(name, x, [-4]).invalid("axis -4")
    yield op(name, x, [1, -2]).invalid("axis 1 .* twice")
    yield op(name, sample([], usual), 0).invalid("axis 0|cannot reduce 1 axes")


def running_products() -> Iterator[Entry]:
    with_zeros = array([[2, 0, 3, 0, 5], [1.5, 2, 0, -1, 3]])
    for exclusive, reverse in itertools.product((False, True), repeat=2):
        attrs = {"exclusive": exclusive, "reverse": reverse}
        yield op("Cumprod", distinct([2, 3, 2]), 1, **attrs).smooth()
        yield op("Cumprod", with_zeros, -1, **attrs).smooth().named("zeros among the factors")
    for dtype in NUMBERS:
        yield op("Cumprod", sample([4, 2], dtype), 0)
    yield op("Cumprod", sample([0, 2]), 0, reverse=True)
    yield op("Cumprod", sample([2]), 1).invalid("axis 1")


def positions(name: str) -> Iterator[Entry]:
    for dtype in PLAIN:
        for axis in (0, -1):
            yield op(name, sample([5, 6], dtype), axis)
    for dtype in ("int32", "int64", "uint8"):
        yield op(name, extremes(dtype), 0)
    for size in SIMD_SIZES:
        for axis in (0, 1):
            yield op(name, sample([2, size]), axis, output_type="int32")
    yield op(name, sample([2, 3, 2]), array(1, "int64"))
    yield op(name, sample([0, 2]), 1)
    for dtype in FLOATS:
        yield op(name, array([1, 3, 3, 0, 0], dtype), 0).named("the first of equals")
        yield op(name, array([[NAN, 1, 2], [2, NAN, 1], [NAN, NAN, NAN], [0, INF, -INF]], dtype), 1)
    yield op(name, sample([0, 2]), 0).invalid("empty")
    yield op(name, sample([2]), 1).invalid("axis 1")
    yield op(name, sample([]), 0).invalid("rank")


def softmaxes(name: str) -> Iterator[Entry]:
    for dtype in FLOATS:
        yield op(name, sample([2, 2, 3], dtype)).smooth()
        yield op(name, array([[1000, 1001], [-1000, -1001], [0, -INF]], dtype))
        yield op(name, array([[NAN, 1], [1, NAN], [INF, 1], [-INF, -INF]], dtype))
    for size in (*SIMD_SIZES, 31, 32, 37):
        yield op(name, sample([2, size]))
    yield op(name, sample([3])).smooth()
    yield op(name, sample([0, 3]))
    yield op(name, sample([3, 0]))
    yield op(name, sample([])).invalid("rank")
    yield op(name, sample([2], "int32")).invalid("cast")


def cases() -> Iterator[Entry]:
    for name in ("Sum", "Prod", "Mean", "Max", "Min"):
        yield from reductions(name, NUMBERS)
        for dtype in FLOATS:
            yield op(name, array([[NAN, 1], [1, NAN], [INF, 1], [INF, -INF], [0, INF]], dtype), 1)
        for dtype in ("int32", "int64", "uint8"):
            yield op(name, extremes(dtype)[-2:], 0)
    yield op("Mean", [[-7, 0], [7, 0]], 1).named("integers are truncated")
    with_zeros = array([[0, 2, 3], [0, 0, 5]], "float64")
    for axes in (1, [0, 1]):
        yield op("Prod", with_zeros, axes).smooth().named("zeros among the factors")
    yield op("Prod", with_zeros[:1], [1, 0]).smooth().named("one zero among the factors")
    yield from running_products()
    for name in ("All", "Any"):
        yield from reductions(name, ("bool",))
    for name in ("ArgMax", "ArgMin"):
        yield from positions(name)
    for name in ("Softmax", "LogSoftmax"):
        yield from softmaxes(name)
