"""Running sums and products."""

import math
from collections.abc import Iterator
from itertools import product

from recorder import NUMBERS, SIMD_SIZES, Entry, Tolerance, array, distinct, extremes, op, sample

# We carry float32 in double precision.
TOLERANCES = {
    "Cumsum": Tolerance(2, scale=2),
    "Cumprod": Tolerance(2),
    "CumulativeLogsumexp": Tolerance(4, scale=1),
}


def logsumexps() -> Iterator[Entry]:
    name = "CumulativeLogsumexp"
    for exclusive, reverse in product((False, True), repeat=2):
        how = {"exclusive": exclusive, "reverse": reverse}
        for dtype, axis in product(("float32", "float64"), (0, 1, -1)):
            case = op(name, distinct([2, 3, 4], dtype), axis, **how)
            # The first of an exclusive scan is -infinity, which has no finite differences.
            yield case.smooth() if not exclusive and (dtype, axis) == ("float64", 1) else case
        yield op(name, [-math.inf, -math.inf, -1000, 3, 1000, 1000, math.inf], 0, **how)
    yield op(name, [1, math.nan, 2], 0)
    yield op(name, sample([0, 3]), 1)
    yield op(name, sample([2]), 1).invalid("axis 1")


def cases() -> Iterator[Entry]:
    yield from logsumexps()
    for name in ("Cumsum", "Cumprod"):
        for exclusive, reverse in product((False, True), repeat=2):
            how = {"exclusive": exclusive, "reverse": reverse}
            for dtype in NUMBERS:
                yield op(name, sample([5], dtype), 0, **how)
            for axis in (0, 1, -1):
                yield op(name, distinct([2, 3, 4]), axis, **how).smooth()
        for dtype in NUMBERS:
            yield op(name, sample([3, 19], dtype), array(-2, "int64"))
        for dtype in ("int32", "int64", "uint8"):
            yield op(name, extremes(dtype), 0, reverse=True).named("integers wrap")
        for width in (*SIMD_SIZES, 257):
            yield op(name, sample([2, width]), 0)
        yield op(name, [1, math.inf, 0, -math.inf, 1], 0, exclusive=True)
        for axis in (0, 1):
            yield op(name, sample([0, 3]), axis, reverse=True)
        yield op(name, sample([2]), 1).invalid("axis 1")
        yield op(name, sample([2]), -2).invalid("axis -2")
        yield op(name, sample([2]), [0]).invalid("axis")
        yield op(name, 1.0, 0).invalid("rank")
        yield op(name, [True], 0).invalid("bool")
