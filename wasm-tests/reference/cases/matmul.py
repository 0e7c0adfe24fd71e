"""Matrix products."""

import itertools
import math
from collections.abc import Iterator

from recorder import SIGNED, Entry, Tolerance, array, op, sample

TOLERANCES = dict.fromkeys(("MatMul", "BatchMatMulV2"), Tolerance(4, scale=10))

FLAGS = {"MatMul": ("transpose_a", "transpose_b"), "BatchMatMulV2": ("adj_x", "adj_y")}


def stored(shape: list[int], transposed: bool) -> list[int]:
    return [*shape[:-2], shape[-1], shape[-2]] if transposed else shape


def products(name: str, a: list[int], b: list[int], dtype: str = "float32") -> Iterator[Entry]:
    """The product, with each operand transposed and not."""
    for flags in itertools.product((False, True), repeat=2):
        x, y = sample(stored(a, flags[0]), dtype), sample(stored(b, flags[1]), dtype, seed=1)
        case = op(name, x, y, **dict(zip(FLAGS[name], flags, strict=True)))
        yield case.smooth() if x.size + y.size < 60 else case


def cases() -> Iterator[Entry]:
    for dtype in SIGNED:
        yield from products("MatMul", [2, 3], [3, 4], dtype)
        yield from products("BatchMatMulV2", [2, 2, 3], [2, 3, 1], dtype)
    for m, k, n in ((1, 9, 33), (9, 17, 1), (6, 7, 13), (0, 3, 2), (2, 0, 3), (2, 3, 0)):
        yield from products("MatMul", [m, k], [k, n])
    for a, b in (([], []), ([3], []), ([], [3]), ([2, 1], [3]), ([1], [2]), ([2], [1]), ([0], [1])):
        yield from products("BatchMatMulV2", [*a, 2, 3], [*b, 3, 2])
    yield from products("BatchMatMulV2", [2, 3, 0], [0, 2])

    for name in FLAGS:
        yield op(name, [[math.inf, 1], [math.nan, 1], [2, 3]], [[0, 1.0], [1, 1]])
        yield op(name, array([[2**31 - 1, 2]]), array([[2], [5]])).named("integers wrap")
        yield op(name, sample([2, 3]), sample([4, 2])).invalid(
            r"inner sizes differ, float32\[2,3\] and float32\[4,2\]"
        )
        yield op(name, sample([3]), sample([3, 2])).invalid("rank")
        yield op(name, sample([2, 2]), sample([2, 2], "float64")).invalid("cast")
    yield op("MatMul", sample([1, 2, 2]), sample([2, 2])).invalid("rank 2")
    yield op("BatchMatMulV2", sample([2, 1, 1]), sample([3, 1, 1])).invalid("do not broadcast")
