"""Ops that reorder, repeat, surround or mask the elements of one tensor."""

import itertools
import math
from collections.abc import Iterator

from recorder import INDICES, PLAIN, SIMD_SIZES, TENSORS, Array, Entry, array, op, sample

NONE = array([], "int32")


def numbered(*shape: int) -> Array:
    return array(range(math.prod(shape)), "float32").reshape(shape)


def permuting() -> Iterator[Entry]:
    for dtype in TENSORS:
        yield op("Transpose", sample([5, 6], dtype), [1, 0]).smooth()
        yield op("ReverseV2", sample([2, 3], dtype), [1]).smooth()
    for perm in itertools.permutations(range(3)):
        yield op("Transpose", numbered(2, 3, 4), list(perm)).smooth()
    for size in SIMD_SIZES:
        yield op("Transpose", numbered(size, 5), [1, 0])
        yield op("Transpose", numbered(4, size), [1, 0])
        yield op("ReverseV2", numbered(size), [0])
    yield op("Transpose", numbered(2, 1, 3, 2, 2), array([4, 0, 3, 1, 2], "int64")).smooth()
    yield op("Transpose", sample([]), NONE).smooth()
    yield op("Transpose", sample([0, 3]), [1, 0])
    yield op("Transpose", sample([2, 3]), [0]).invalid("each axis")
    yield op("Transpose", sample([2, 3]), [1, 1]).invalid("axis 1 is given twice")
    yield op("Transpose", sample([2, 3]), [0, 2]).invalid("axis 2")

    for axes in (NONE, [0], [-1], [1, 2], [2, -3], array([0, 1, 2], "int64")):
        yield op("ReverseV2", numbered(2, 3, 4), axes).smooth()
    yield op("ReverseV2", sample([]), NONE)
    yield op("ReverseV2", sample([2, 0]), [0, 1])
    yield op("ReverseV2", sample([2, 3]), [1, -1]).invalid("axis 1 is given twice")
    yield op("ReverseV2", sample([2, 3]), [2]).invalid("axis 2")

    for dtype in INDICES:
        yield op("InvertPermutation", array([3, 4, 0, 2, 1], dtype))
    yield op("InvertPermutation", [(7 * i + 3) % 60 for i in range(60)])
    yield op("InvertPermutation", NONE)
    yield op("InvertPermutation", [0, 2]).invalid("index 2")
    yield op("InvertPermutation", [0, -1]).invalid("index -1")
    yield op("InvertPermutation", [1, 1]).invalid("twice")
    yield op("InvertPermutation", [[0]]).invalid("rank 1")


def repeating() -> Iterator[Entry]:
    for dtype in TENSORS:
        yield op("BroadcastTo", sample([2, 1], dtype), [2, 2, 9]).smooth()
        yield op("Tile", sample([2, 3], dtype), [2, 2]).smooth()
    for shape in ([], [3], [1, 3], [2, 1, 1], [2, 2, 3]):
        yield op("BroadcastTo", sample(shape), [2, 2, 3]).smooth()
    for size in SIMD_SIZES:
        yield op("BroadcastTo", sample([2, 1]), [2, size])
        yield op("Tile", numbered(size), [2])
    yield op("BroadcastTo", sample([]), NONE)
    yield op("BroadcastTo", sample([1, 3]), array([0, 3], "int64"))
    yield op("BroadcastTo", sample([0]), [2, 0])
    yield op("BroadcastTo", sample([2]), [3]).invalid(r"\[2\] does not broadcast")
    yield op("BroadcastTo", sample([2]), [1]).invalid("does not broadcast")
    yield op("BroadcastTo", sample([1, 2]), [2]).invalid("does not broadcast")
    yield op("BroadcastTo", sample([1]), [-1]).invalid("-1")

    for multiples in ([1, 1], [3, 1], array([1, 3], "int64"), [0, 2]):
        yield op("Tile", sample([2, 3]), multiples).smooth()
    yield op("Tile", sample([2, 1, 1, 1, 2, 1, 1]), [1, 2, 1, 1, 2, 1, 3]).smooth()
    yield op("Tile", sample([]), NONE).smooth()
    yield op("Tile", sample([0, 2]), [3, 2])
    yield op("Tile", sample([2, 3]), [2]).invalid("each axis")
    yield op("Tile", sample([2, 3]), [1, -1]).invalid("-1")


def padding() -> Iterator[Entry]:
    border = [[1, 0], [2, 1]]
    for dtype in TENSORS:
        x = sample([2, 3], dtype)
        yield op("Pad", x, border).smooth()
        yield op("PadV2", x, border, array("é" if dtype == "string" else 5, dtype)).smooth()
        yield op("MirrorPad", x, border, mode="REFLECT").smooth()
    for size in SIMD_SIZES:
        yield op("PadV2", numbered(size), [[size, 1]], -1.0)

    variants: list[tuple[str, list[float], dict[str, str]]] = [
        ("Pad", [], {}),
        ("PadV2", [0.5], {}),
        ("MirrorPad", [], {"mode": "REFLECT"}),
        ("MirrorPad", [], {"mode": "SYMMETRIC"}),
    ]
    for name, value, mode in variants:
        for x, paddings in (
            (numbered(2, 3, 2), array([[1, 1], [0, 2], [1, 0]], "int64")),
            (sample([2, 3]), [[0, 0], [0, 0]]),
            (sample([]), NONE.reshape(0, 2)),
        ):
            yield op(name, x, paddings, *value, **mode).smooth()
        yield op(name, sample([2]), [[-1, 0]], *value, **mode).invalid("-1")
        yield op(name, sample([2]), [1, 1], *value, **mode).invalid("pairs")
        yield op(name, sample([2]), [[1, 1, 1]], *value, **mode).invalid("pairs")
        yield op(name, sample([2]), border, *value, **mode).invalid("each axis")
    yield op("Pad", sample([0, 2]), border)
    yield op("PadV2", sample([2]), [[1, 1]], [1.0, 2.0]).invalid("rank 0")
    yield op("MirrorPad", sample([0, 2]), [[0, 0], [1, 2]], mode="SYMMETRIC")
    yield op("MirrorPad", numbered(3), [[3, 3]], mode="SYMMETRIC").smooth()
    yield op("MirrorPad", numbered(3), [[4, 0]], mode="SYMMETRIC").invalid("mirror 4")
    yield op("MirrorPad", numbered(3), [[0, 3]], mode="REFLECT").invalid("mirror 3")


def banding() -> Iterator[Entry]:
    for dtype in PLAIN:
        yield op("MatrixBandPart", sample([3, 3], dtype), -1, 0).smooth()
    for shape in ([2, 2, 4], [5, 2]):
        for lower, upper in ((0, 0), (1, -1), (-1, -1), (0, 2), (2, 1), (-5, 0)):
            yield op("MatrixBandPart", sample(shape), lower, upper).smooth()
    yield op("MatrixBandPart", sample([3, 3]), array(1, "int64"), array(0, "int64"))
    yield op("MatrixBandPart", sample([2, 0, 3]), 0, 0)
    yield op("MatrixBandPart", sample([3]), 0, 0).invalid("at least 2")
    yield op("MatrixBandPart", sample([2, 3]), 3, 0).invalid("3 lower")
    yield op("MatrixBandPart", sample([2, 3]), 0, 4).invalid("4 upper")


def cases() -> Iterator[Entry]:
    yield from permuting()
    yield from repeating()
    yield from padding()
    yield from banding()
