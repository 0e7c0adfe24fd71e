"""Ops on the bits of integers."""

from collections.abc import Iterator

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
