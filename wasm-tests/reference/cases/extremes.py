"""Scatters that keep the largest or the smallest, and binary search."""

from collections.abc import Iterator
from math import inf, nan

import numpy as np

from recorder import FLOATS, NUMBERS, Entry, array, distinct, extremes, op, sample


def scatters(name: str) -> Iterator[Entry]:
    numbers = distinct([7, 2], "float64")
    yield op(name, numbers[:3], [[2], [0], [2], [2]], numbers[3:]).smooth()
    yield op(name, numbers[:2], array([[1, 1], [0, 1]], "int64"), numbers[2]).smooth()
    for dtype in NUMBERS:
        yield op(name, sample([4, 5], dtype), [[3], [1], [3]], sample([3, 5], dtype, seed=1))
        yield op(name, extremes(dtype)[-2:], [[0], [1], [0]], extremes(dtype)[1:4])
    yield op(name, sample([2]), np.zeros([0, 1], "int32"), sample([0]))
    yield op(name, sample([2]), [[2]], sample([1])).invalid("out of range")
    yield op(name, sample([2, 3]), [[1]], sample([1, 2])).invalid("updates")


def bounds(name: str) -> Iterator[Entry]:
    for dtype in NUMBERS:
        yield op(name, np.sort(sample([2, 9], dtype, 0, 5)), sample([2, 9], dtype, 0, 5))
        ends = extremes(dtype)[dtype in FLOATS :]
        yield op(name, np.sort(ends)[None], extremes(dtype)[None], out_type="int64")
    yield op(name, [[1, 2, nan, nan, nan]], [[0, 2, 3, inf, nan]])
    yield op(name, sample([2, 0]), sample([2, 3]))
    yield op(name, sample([2, 1]), sample([2, 0]))
    yield op(name, sample([2, 1]), sample([3, 1])).invalid("row of values")
    yield op(name, sample([2]), sample([2])).invalid("rank 2")


def cases() -> Iterator[Entry]:
    for name in ("TensorScatterMax", "TensorScatterMin"):
        yield from scatters(name)
    for name in ("LowerBound", "UpperBound"):
        yield from bounds(name)
