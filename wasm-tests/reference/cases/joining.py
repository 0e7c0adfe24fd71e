"""Ops that join tensors and take them apart."""

from collections.abc import Iterator

from recorder import INDICES, SIMD_SIZES, TENSORS, Entry, array, distinct, op, sample

CUBE = distinct([2, 3, 4])


def joining() -> Iterator[Entry]:
    for dtype in TENSORS:
        yield op("ConcatV2", [sample([2, 1], dtype), sample([2, 3], dtype)], 1).smooth()
        yield op("Pack", [sample([3], dtype, seed=i) for i in range(2)], axis=1).smooth()
    for size in SIMD_SIZES:
        yield op("ConcatV2", [sample([2, size]), sample([2, 1])], -1)
    for axis in (0, 1, 2, -1, -3):
        yield op("ConcatV2", [CUBE, sample([2, 3, 4])], axis).smooth()
        yield op("Pack", [sample([2, 3], seed=i) for i in range(3)], axis=axis).smooth()
    yield op("ConcatV2", [sample([2]), sample([0]), sample([1])], array(0, "int64")).smooth()
    yield op("ConcatV2", [sample([1 + i % 2]) for i in range(50)], 0).smooth()
    yield op("ConcatV2", [sample([0, 2]), sample([0, 3])], 1)
    yield op("ConcatV2", [sample([2, 1]), sample([3, 1])], 1).invalid("only along axis 1")
    yield op("ConcatV2", [sample([2, 1]), sample([2])], 0).invalid("only along axis 0")
    yield op("ConcatV2", [CUBE, CUBE], 3).invalid("axis 3")
    yield op("ConcatV2", [sample([]), sample([])], 0).invalid("use stack")
    yield op("ConcatV2", [CUBE], 0).invalid("at least two")
    yield op("ConcatV2", [sample([2]), sample([2], "int32")], 0).invalid("dtypes differ")

    yield op("Pack", [1.5, 2.5, -1.0]).smooth()
    yield op("Pack", [CUBE], axis=-2).smooth()
    yield op("Pack", [sample([0]), sample([0])])
    yield op("Pack", [sample([2]), sample([3])]).invalid("shapes differ")
    yield op("Pack", [sample([2])], axis=2).invalid("axis 2")

    for dtype in INDICES:
        yield op("ConcatOffset", 1, [array([2, size, 7], dtype) for size in (2, 0, 5, 1)])
    yield op("ConcatOffset", -2, [[2, 3], [4, 3]])
    yield op("ConcatOffset", 0, [[2, 3], [4, 4]]).invalid("shapes differ")
    yield op("ConcatOffset", 2, [[2, 3], [4, 3]]).invalid("axis 2")


def splitting() -> Iterator[Entry]:
    for dtype in TENSORS:
        x = sample([2, 4], dtype)
        yield op("Split", 1, x, num_split=2).smooth()
        yield op("SplitV", x, [1, 3], 1, num_split=2).smooth()
        yield op("Unpack", x, num=4, axis=1).smooth()
    for size in SIMD_SIZES:
        yield op("SplitV", distinct([2, 18]), [size, -1], 1, num_split=2)
    for axis in (0, 1, -1):
        size = CUBE.shape[axis]
        yield op("Split", axis, CUBE, num_split=size).smooth()
        yield op("SplitV", CUBE, array([-1, 0, 1], "int64"), axis, num_split=3).smooth()
        yield op("Unpack", CUBE, num=size, axis=axis).smooth()

    yield op("Split", 0, CUBE, num_split=1).smooth()
    yield op("Split", 0, sample([0, 2]), num_split=3)
    yield op("Split", 1, CUBE, num_split=2).invalid("2 equal parts")
    yield op("Split", 3, CUBE, num_split=1).invalid("axis 3")
    yield op("Split", 0, CUBE, num_split=0).invalid("got 0")
    yield op("Split", 0, sample([]), num_split=1).invalid("at least 1")

    yield op("SplitV", CUBE, [3], 1, num_split=1).smooth()
    yield op("SplitV", distinct([31]), [1] * 29 + [-1], 0, num_split=30)
    yield op("SplitV", CUBE, [1, 1], 1, num_split=2).invalid("add up to 2")
    yield op("SplitV", CUBE, [4, -1], 1, num_split=2).invalid("add up to 4")
    yield op("SplitV", CUBE, [-1, -1], 1, num_split=2).invalid("only one size")
    yield op("SplitV", CUBE, [5, -2], 1, num_split=2).invalid("-2")
    yield op("SplitV", CUBE, [1, 2], 1, num_split=3).invalid(r"int32\[3\]")

    yield op("Unpack", sample([3]), num=3).smooth()
    yield op("Unpack", sample([2, 0]), num=2)
    yield op("Unpack", CUBE, num=3).invalid("size 3")
    yield op("Unpack", CUBE, num=2, axis=-4).invalid("axis -4")
    yield op("Unpack", sample([]), num=1).invalid("rank 0")


def cases() -> Iterator[Entry]:
    yield from joining()
    yield from splitting()
