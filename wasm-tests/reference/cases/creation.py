"""Ops that make a tensor from sizes and scalars."""

import math
from collections.abc import Iterator

from recorder import (
    FLOATS,
    PLAIN,
    SIGNED,
    SIMD_SIZES,
    TENSORS,
    Entry,
    Tolerance,
    array,
    extremes,
    op,
    sample,
)

TOLERANCES = {"LinSpace": Tolerance(2, scale=1)}


def filling() -> Iterator[Entry]:
    for dtype in TENSORS:
        value = array("né" if dtype == "string" else 7, dtype)
        yield op("Fill", [2, 3], value).smooth()
        for size in SIMD_SIZES:
            yield op("Fill", [size], value)
    yield op("Fill", array([2, 1], "int64"), -0.0)
    yield op("Fill", array([], "int32"), 1.5).smooth()
    yield op("Fill", [3], math.nan)
    yield op("Fill", [2, 0], 1.5)
    yield op("Fill", [2, -1], 1.5).invalid("-1")
    yield op("Fill", [[2]], 1.5).invalid("rank 1")
    yield op("Fill", [2], [1.5, 2]).invalid("rank 0")

    for name, dtypes in (("ZerosLike", TENSORS), ("OnesLike", PLAIN)):
        for dtype in dtypes:
            yield op(name, sample([3, 7], dtype)).smooth()
        for x in (sample([]), sample([0, 2]), extremes()):
            yield op(name, x)


def ranges() -> Iterator[Entry]:
    def steps(dtype: str, *bounds: float) -> list[object]:
        return [array(bound, dtype) for bound in bounds]

    for dtype in SIGNED:
        for bounds in ((0, 5, 1), (3, 18, 3), (3, 19, 3), (4, -4, -3), (2, 2, 1), (2, 2, -1)):
            yield op("Range", *steps(dtype, *bounds))
        yield op("Range", *steps(dtype, 0, 5, 0)).invalid("step cannot be 0")
        yield op("Range", *steps(dtype, 5, 0, 1)).invalid("from 5 to 0")
        yield op("Range", *steps(dtype, 0, 5, -1)).invalid("steps of -1")
    for size in SIMD_SIZES:
        yield op("Range", 0.0, float(size), 1.0)
    for dtype in FLOATS:
        yield op("Range", *steps(dtype, 0.5, 2.1, 0.25)).smooth()
        for bounds in ((0, 1, 0.1), (0, 0.3, 0.1), (1, 1.3, 0.1), (0.1, 0.7, 0.2), (1, -1, -0.3)):
            yield op("Range", *steps(dtype, *bounds)).within(2, scale=1)
    yield op("Range", 2**31 - 4, 2**31 - 1, 2)
    yield op("Range", *steps("int64", 2**60, 2**60 + 3, 1)).named("past the integers of a double")
    yield op("Range", 0.0, math.inf, 1.0).invalid("inf")
    yield op("Range", 0.0, math.nan, 1.0).invalid("nan")
    yield op("Range", [0, 1], 5, 1).invalid("rank 0")

    for dtype in FLOATS:
        for count in (1, 2, 7):
            yield op("LinSpace", *steps(dtype, -0.3, 1.1), count).smooth()
    yield op("LinSpace", 1.0, -1.0, array(5, "int64"))
    yield op("LinSpace", 0.0, 1.0, 0).invalid("at least 1")
    yield op("LinSpace", [0.0], 1.0, 2).invalid("rank 0")


def cases() -> Iterator[Entry]:
    yield from filling()
    yield from ranges()
