"""Arithmetic on sparse tensors."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from recorder import SIGNED, SIMD_SIZES, Array, Entry, Tolerance, array, op, sample

TOLERANCES = {"SparseTensorDenseMatMul": Tolerance(2, scale=4)}

MATMUL = "SparseTensorDenseMatMul"


def int64(values: object) -> Array:
    return array(values, "int64")


def sparse(shape: list[int], dtype: str = "float32", seed: int = 0) -> tuple[Array, Array, Array]:
    """About half full, in order."""
    indices = np.argwhere(sample(shape, "bool", seed=seed))
    return int64(indices), sample([len(indices)], dtype, seed=seed), int64(shape)


def vector(indices: list[int], values: list[float], size: int = 5) -> tuple[Array, Array, Array]:
    return int64(indices).reshape(-1, 1), array(values, "float32"), int64([size])


def add_cases() -> Iterator[Entry]:
    name = "SparseAdd"
    for dtype in SIGNED:
        yield op(name, *sparse([3, 4], dtype), *sparse([3, 4], dtype, 1), array(0, dtype)).smooth(
            1, 4
        )
    for shape in ([40], [2, 3, 2], [0, 2]):
        yield op(name, *sparse(shape), *sparse(shape, seed=1), 0.0).smooth(1, 4)
    yield op(name, *vector([], []), *vector([1, 3], [1, 2]), 0.0).smooth(1, 4)
    yield op(name, *vector([0, 1], [1, math.inf]), *vector([0, 1], [-1, -math.inf]), 0.0)
    small = vector([0, 1, 2], [1, 0.1, -3]), vector([0, 2, 4], [-0.9, 1, 0.2])
    yield op(name, *small[0], *small[1], 0.5).smooth(1, 4).named("only sums meet the threshold")
    huge = int64([2**31, 2**31])
    corners = int64([[0, 2**31 - 1]]), int64([[2**31 - 1, 0]])
    yield op(name, corners[1], [1.0], huge, corners[0], [2.0], huge, 0.0)
    yield (
        op(name, *vector([3, 0, 3], [1, 2, 4]), *vector([4, 0], [8, 16]), 0.0)
        .differs(
            "entries are sorted and repeats added; TensorFlow assumes that there is no need",
            *vector([0, 3, 4], [18, 5, 8]),
        )
        .smooth(1, 4)
    )
    for index in (5, -1):
        yield op(name, *vector([0], [1]), *vector([index], [1]), 0.0).differs(
            "an index out of range is an error; TensorFlow passes it on",
            error="InvalidArgument",
            message=f"index {index} ",
        )
    yield op(name, *vector([0], [1]), *vector([0], [1], size=6), 0.0).invalid("5 and 6")
    yield op(name, *vector([0], [1]), *sparse([2, 2]), 0.0).invalid("ranks differ")
    yield op(name, *vector([0], [1, 2]), *vector([0], [1]), 0.0).invalid("one value")
    yield op(name, *vector([0], [1]), *vector([0], [1]), [0.0]).invalid("thresh")

    left, right, kept = small[0][0], small[1][0], int64([[1], [2], [4]])
    for dtype in SIGNED:
        yield op("SparseAddGrad", sample([3], dtype), left, right, kept).smooth()
    yield op("SparseAddGrad", sample([0]), left, right, kept[:0])
    yield op("SparseAddGrad", sample([2]), left, right, kept).invalid()
    yield op("SparseAddGrad", sample([3]), left, int64([[0, 0]]), kept).invalid()


def matmul_cases() -> Iterator[Entry]:
    for dtype, adjoint_a, adjoint_b in product(SIGNED[:3], (False, True), (False, True)):
        a = sparse([4, 3] if adjoint_a else [3, 4], dtype)
        b = sample([5, 4] if adjoint_b else [4, 5], dtype)
        yield op(MATMUL, *a, b, adjoint_a=adjoint_a, adjoint_b=adjoint_b).smooth()
    for width in (0, *SIMD_SIZES, 31, 32, 33, 79):
        yield op(MATMUL, *sparse([3, 4]), sample([4, width]))
    for shape in ([0, 2], [2, 0]):
        yield op(MATMUL, *sparse(shape), sample([shape[1], 3]))
    square = int64([2, 2])
    unordered = [[1, 1], [0, 1], [1, 0], [1, 1]]
    yield op(MATMUL, unordered, sample([4]), square, sample([2, 9])).smooth()
    yield op(MATMUL, [[0, 0]], [2.0], square, [[math.inf], [math.nan]]).named("gaps are not zeros")
    yield op(MATMUL, [[1, 0]], int64([2**40]), square, int64([[3], [4]])).differs(
        "TensorFlow has no int64 kernel", int64([[0], [3 * 2**40]])
    )
    yield op(MATMUL, [[2, 0]], [1.0], square, sample([2, 2])).invalid("index 2 .*axis 0")
    yield op(MATMUL, [[0, -1]], [1.0], square, sample([2, 2])).invalid("index -1 .*axis 1")
    yield op(MATMUL, [[0, 0]], [1.0], square, sample([3, 2])).invalid("inner sizes")
    yield op(MATMUL, [[0, 0]], [1.0], square, sample([2])).invalid("rank 2")
    yield op(MATMUL, [[0, 0]], [1.0, 2.0], square, sample([2, 2])).invalid("one value")
    yield op(MATMUL, [[0]], [1.0], int64([2]), sample([2, 2])).invalid("rank 2")


def cases() -> Iterator[Entry]:
    yield from add_cases()
    yield from matmul_cases()
