"""Reductions over the rows that share an id."""

import math
from collections.abc import Iterator

from recorder import (
    INDICES,
    NUMBERS,
    SIMD_SIZES,
    Entry,
    array,
    distinct,
    extremes,
    op,
    sample,
)


def cases() -> Iterator[Entry]:
    ids = [2, 0, 2, 3, 0]
    for name in (f"UnsortedSegment{how}" for how in ("Sum", "Max", "Min", "Prod")):
        if name.endswith("Prod"):
            zeros = [0.0, 2, 3, 0, 0, 5, 0, 0, 0, 4]
            yield op(name, zeros, [0, 0, 0, 1, 1, 1, 2, 2, 2, 3], 4).smooth().named("with zeros")
        for dtype in NUMBERS:
            yield op(name, distinct([5, 2], dtype), ids, 5).smooth()
            yield op(name, extremes(dtype)[-4:], [0, 1, 0, 1], 2)
        for dtype in INDICES:
            yield op(name, distinct([5]), array(ids, dtype), array(4, dtype)).smooth()
        for width in SIMD_SIZES:
            yield op(name, sample([3, width]), [1, 0, 1], 2)
        yield op(name, distinct([2, 2, 3]), [[1, 0], [1, 1]], 2).smooth()
        yield op(name, distinct([3]), 1, 2).smooth().named("one id for the whole tensor")
        yield op(name, distinct([4, 2]), [1, -1, 1, -7], 2).smooth().named("negative ids drop rows")
        yield op(name, sample([0, 2]), array([], "int32"), 2)
        yield op(name, sample([0, 2]), array([], "int32"), 0)
        yield op(name, sample([2]), [-1, -1], 0).smooth()
        yield op(name, sample([2, 0]), [0, 1], 2)
        yield op(name, sample([2]), [0, 2], 2).invalid(r"2.*\[0, 2\)")
        yield op(name, sample([2]), [0, 1, 1], 2).invalid(r"int32\[3\]")
        yield op(name, sample([2]), [[0], [1]], 2).invalid()
        yield op(name, sample([2]), [0, 1], -1).invalid("-1")
        yield op(name, sample([2]), [0, 1], [2, 2]).invalid()
        yield op(name, sample([2], "bool"), [0, 1], 2).invalid("bool")
    yield op("UnsortedSegmentSum", [math.nan, 1, math.inf, -math.inf, -0.0], [0, 0, 1, 1, 2], 3)
    yield op("UnsortedSegmentMax", [math.inf, 1, -math.inf], [0, 0, 1], 2)
    yield op("UnsortedSegmentMin", [-math.inf, 1, math.inf], [0, 0, 1], 2)
    passes_nan = "NaN passes through max; TensorFlow keeps it only in a segment's last row"
    yield op("UnsortedSegmentMax", [math.nan, 1], [0, 0], 1).differs(passes_nan, [math.nan])
    yield op("UnsortedSegmentMax", [1, math.nan], [0, 0], 1)
