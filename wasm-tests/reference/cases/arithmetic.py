"""Elementwise arithmetic on two or more tensors."""

import math
from collections.abc import Iterator

import numpy as np
from recorder import (
    FLOATS,
    INDICES,
    NUMBERS,
    SIGNED,
    SIMD_SIZES,
    Entry,
    Tolerance,
    array,
    distinct,
    extremes,
    op,
    sample,
)

TOLERANCES = {"Pow": Tolerance(2), "Atan2": Tolerance(3), "AddN": Tolerance(2, scale=2)}

DTYPES = {
    "AddV2": NUMBERS,
    "Sub": NUMBERS,
    "Mul": NUMBERS,
    "RealDiv": FLOATS,
    "DivNoNan": FLOATS,
    "FloorDiv": NUMBERS,
    "FloorMod": NUMBERS,
    "Pow": SIGNED,
    "Maximum": NUMBERS,
    "Minimum": NUMBERS,
    "SquaredDifference": SIGNED,
    "Atan2": FLOATS,
}

BROADCASTS = (([], []), ([3], []), ([], [3]), ([2, 3], [3]), ([2, 1], [1, 3]), ([2, 1, 2], [3, 1]))


def operands(name: str, x_shape: list[int], y_shape: list[int], dtype: str = "float32") -> list:
    """Operands at which the op is defined and, if they are floats, smooth."""
    x = sample(x_shape, dtype, 1, 4) if name == "Pow" else distinct(x_shape, dtype)
    y = sample(y_shape, dtype, 1, 4, seed=1)
    return [x, array(y - 0.705, dtype) if dtype in FLOATS else y]


def awkward(name: str, dtype: str) -> Iterator[Entry]:
    """Every pair of awkward values."""
    if dtype in FLOATS:
        # TensorFlow flushes subnormal results to zero, so these stay clear of them.
        x = y = array([math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 2.5, -3], dtype)
        if name in ("Maximum", "Minimum"):
            y = y[y != 0]  # which of two zeros TensorFlow picks depends on its place in the tensor
    else:
        x = y = extremes(dtype)
        if name in ("FloorDiv", "FloorMod"):
            y = y[(y != 0) & (y != -1)]
        if name == "Pow":
            y = array([0, 1, 2, 31, 63, 64], dtype)
    yield op(name, x[:, None], y)


def integer_division() -> Iterator[Entry]:
    for dtype in INDICES:
        x, y = array([-7, 7, -7, 7, 6], dtype), array([2, -2, -2, 2, -3], dtype)
        least = array([np.iinfo(dtype).min, 5], dtype)
        for name in ("FloorDiv", "FloorMod"):
            yield op(name, x, y)
            yield op(name, x, array([1, 1, 1, 1, 0], dtype)).invalid("division by zero")
            yield op(name, x[:0], array(0, dtype)).named("nothing is divided by the zero")
        yield op("FloorDiv", least, array(-1, dtype))
        yield op("Pow", x, array(-1, dtype)).invalid("negative power -1")
    yield op("FloorDiv", array([1], "uint8"), array([0], "uint8")).invalid("division by zero")


def sums() -> Iterator[Entry]:
    for dtype in NUMBERS:
        for count in (1, 2, 5):
            yield op("AddN", [sample([5], dtype, seed=i) for i in range(count)]).smooth()
        yield op("BiasAdd", sample([2, 3], dtype), sample([3], dtype)).smooth()
    yield op("AddN", [1.5, 2.0])
    yield op("AddN", [sample([0, 2])] * 3)
    yield op("AddN", [sample([2]), sample([1])]).invalid(r"float32\[2\] and float32\[1\]")
    yield op("BiasAdd", sample([2, 1, 2, 5]), sample([5])).smooth()
    yield op("BiasAdd", sample([0, 3]), sample([3]))
    yield op("BiasAdd", sample([2, 3]), sample([1])).invalid("last axis")
    yield op("BiasAdd", sample([2, 3]), sample([1, 3])).invalid("rank 1")
    yield op("BiasAdd", sample([3]), sample([3])).invalid("rank at least 2")


def cases() -> Iterator[Entry]:
    for name, dtypes in DTYPES.items():
        for dtype in dtypes:
            yield op(name, *operands(name, [7], [7], dtype)).smooth()
            yield from awkward(name, dtype)
        for shapes in BROADCASTS:
            yield op(name, *operands(name, *shapes)).smooth()
        yield op(name, sample([0, 3]), sample([3]))
        yield op(name, sample([2]), sample([3])).invalid(r"float32\[2\] and float32\[3\]")
        yield op(name, sample([2], "bool"), sample([2], "bool")).invalid("bool")
    for size in SIMD_SIZES:
        for dtype in ("float32", "int64", "uint8"):
            yield op("Sub", sample([size], dtype), sample([size], dtype, seed=1))
        yield op("Sub", sample([2, size]), sample([size]))
        yield op("Sub", sample([2, 1]), sample([2, size]))
    yield op("Sub", sample([2, 0]), sample([2, 1]))
    yield op("Sub", sample([0]), sample([2])).invalid()
    yield op("Pow", distinct([4]), 3.0).smooth(0).named("a negative base")
    yield op("Pow", [0.0, 0.0, 0.0, 2.0], [0.0, 1.0, 2.0, 0.0]).named("a base or exponent of 0")
    yield op("Atan2", [1.0, -1.0, 0.5], [-2.0, -0.5, -0.1]).smooth()
    yield op("FloorMod", [1e30, -1e30, 16777216.0, 1.0], [7.0, 0.1, 3.0, 0.1])
    yield from integer_division()
    yield from sums()
