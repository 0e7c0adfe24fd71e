"""Ops on the bits of integers."""

from collections.abc import Iterator

import numpy as np

from recorder import SIMD_SIZES, Entry, array, extremes, op, sample

INTEGERS = ("int32", "int64", "uint8")
COUNTS = [0, 1, 7, 8, 31, 32, 33, 63, 64, 200]


def cases() -> Iterator[Entry]:
    for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"):
        for dtype in INTEGERS:
            values = extremes(dtype)
            yield op(name, values[:, None], values)
            if name.endswith("Shift"):
                yield op(name, values[:, None], array(COUNTS, dtype))
        for size in SIMD_SIZES:
            counts = sample([size], "int32", 0, 31, seed=1)
            yield op(name, sample([size], "int32", -999, 999), counts)
        yield op(name, sample([0, 2], "int32"), sample([2], "int32"))
        yield op(name, sample([2], "int32"), sample([3], "int32")).invalid(r"\[2\] and .*\[3\]")
        yield op(name, sample([2]), sample([2])).invalid("float32")
    yield from bitcasts()


def bitcasts() -> Iterator[Entry]:
    for source in (*INTEGERS, "float32", "float64"):
        for target in (*INTEGERS, "float32", "float64"):
            ratio = max(np.dtype(target).itemsize // np.dtype(source).itemsize, 1)
            shape = [3, ratio] if ratio > 1 else [3]
            yield op("Bitcast", sample(shape, source, 1, 99), type=target)
    yield op("Bitcast", sample([0, 4], "uint8"), type="int32")
    yield op("Bitcast", sample([3], "uint8"), type="int32").invalid("must have size 4")
    yield op("Bitcast", 1, type="int64").invalid("must have size 2")
