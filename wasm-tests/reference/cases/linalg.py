"""Solves, determinants and decompositions."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from recorder import FLOATS, Array, Case, Entry, Tolerance, array, op, sample

SQUARE = (
    "Cholesky",
    "MatrixInverse",
    "MatrixDeterminant",
    "LogMatrixDeterminant",
    "Lu",
    "SelfAdjointEigV2",
)
SOLVES = ("MatrixSolve", "MatrixTriangularSolve")
TOLERANCES = dict.fromkeys((*SQUARE, *SOLVES, "MatrixSolveLs", "Qr", "Svd"), Tolerance(32, scale=2))

BOTH = (False, True)


def regular(shape: list[int], dtype: str = "float32") -> Array:
    """Well conditioned, with its largest elements off the diagonal, so that it needs pivoting."""
    return sample(shape, dtype, -1, 1) + array(3 * np.eye(*shape[-2:])[::-1], dtype)


def dominant(shape: list[int], dtype: str = "float32") -> Array:
    """Either triangle is regular, and as a symmetric matrix is positive definite."""
    return sample(shape, dtype, -1, 1) + array(np.diag(np.arange(shape[-1]) * 2 + 3), dtype)


def signed(name: str, a: Array, **attrs: object) -> Case:
    """The signs of vectors are free. Ours make the largest element of each vector of V positive."""
    values, *vectors = (x.numpy() for x in getattr(tf.raw_ops, name)(input=a, **attrs))
    largest = np.abs(vectors[-1]).argmax(-2, keepdims=True)
    signs = np.sign(np.take_along_axis(vectors[-1], largest, -2))
    case = op(name, a, **attrs).within(200, scale=1)
    if (signs > 0).all():
        return case
    return case.named("signs").differs("signs", values, *(x * signs for x in vectors))


def least_squares(a: object, b: object, ridge: float = 0, *, fast: bool) -> Case:
    return op("MatrixSolveLs", a, b, array(ridge, "float64"), fast=fast)


def square_cases() -> Iterator[Entry]:
    for dtype, shape in itertools.product(FLOATS, ([3, 3], [2, 2, 2], [1, 1], [5, 5])):
        made = [op("Cholesky", dominant(shape, dtype))]
        made += [op(name, regular(shape, dtype)) for name in SQUARE[1:5]]
        made += [op("MatrixInverse", regular(shape, dtype), adjoint=True)]
        made += [signed("SelfAdjointEigV2", dominant(shape, dtype))]
        yield from (case.smooth() if dtype == "float32" and shape[0] < 5 else case for case in made)
    yield op("Lu", regular([3, 3]), output_idx_type="int64")
    for name in SQUARE:
        for shape in ([0, 0], [2, 0, 0], [0, 2, 2]):
            yield op(name, sample(shape))
        yield op(name, sample([2, 3])).invalid(r"needs square matrices, got float32\[2,3\]")
        yield op(name, sample([3])).invalid("rank")

    singular = array([[[2.0, 1], [1, 2]], [[1, 2], [2, 4]]])
    for name in ("MatrixInverse", "Lu"):
        yield op(name, singular).invalid(r"matrix \[1\] of float32\[2,2,2\] is singular")
    for name in ("MatrixDeterminant", "LogMatrixDeterminant"):
        yield op(name, singular)
        yield op(name, [[math.nan, 1], [1, 2]])
    yield op("Cholesky", [[-1.0]]).differs(
        "TensorFlow gives NaN", error="InvalidArgument", message="not positive definite"
    )


def solve_cases() -> Iterator[Entry]:
    for dtype, batch, adjoint in itertools.product(FLOATS, ([], [2]), BOTH):
        b = sample([*batch, 3, 2], dtype)
        made = [op("MatrixSolve", regular([*batch, 3, 3], dtype), b, adjoint=adjoint)]
        a = dominant([*batch, 3, 3], dtype)
        made += [op("MatrixTriangularSolve", a, b, adjoint=adjoint, lower=x) for x in BOTH]
        yield from (case.smooth() if dtype == "float32" else case for case in made)
    for left, right in (([], [2]), ([2], []), ([2, 1], [3])):
        yield op("MatrixTriangularSolve", dominant([*left, 2, 2]), sample([*right, 2, 1])).smooth()
    for name in SOLVES:
        yield op(name, sample([0, 0]), sample([0, 2]))
        yield op(name, dominant([2, 2]), sample([2, 0]))
        yield op(name, sample([2, 2]), sample([3, 1])).invalid("as many rows")
        yield op(name, sample([2, 3]), sample([2, 1])).invalid("square")
        yield op(name, sample([2, 1, 1]), sample([3, 1, 1])).invalid("batch sizes")
    yield op("MatrixSolve", [[1.0, 2], [2, 4]], [[1.0], [1]]).invalid("is singular")
    yield op("MatrixTriangularSolve", [[0.0]], [[1.0]]).differs(
        "TensorFlow divides by zero", error="InvalidArgument", message="is singular"
    )

    for rows, columns in ((4, 2), (2, 3), (2, 2)):
        a, b = regular([rows, columns]), sample([rows, 2], seed=1)
        yield least_squares(a, b, fast=False).smooth(0, 1)
        yield least_squares(a, b, 0.5, fast=True).smooth()
        yield least_squares(a, b, fast=True).smooth(0, 1)
    yield least_squares(regular([2, 3, 2], "float64"), sample([2, 3, 1], "float64"), 9, fast=False)
    yield least_squares([[1.0, 2], [2, 4], [0, 0]], [[1.0], [1], [1]], fast=False)
    yield least_squares(sample([0, 2]), sample([0, 1]), fast=False)
    yield least_squares(sample([2, 2]), sample([2, 1]), -1, fast=True).invalid("negative")
    yield least_squares(sample([2, 2]), sample([3, 1]), fast=False).invalid("as many rows")


def rectangular_cases() -> Iterator[Entry]:
    for dtype, shape in itertools.product(FLOATS, ([4, 3], [2, 2, 3], [3, 3], [1, 1], [3, 1])):
        made = [op("Qr", sample(shape, dtype)), signed("Svd", sample(shape, dtype))]
        yield from (case.smooth() if dtype == "float32" else case for case in made)
        yield op("Qr", sample(shape, dtype), full_matrices=True)
    yield signed("Svd", sample([3, 3]), full_matrices=True)
    for name in ("Qr", "Svd"):
        for shape, full in itertools.product(([2, 0], [0, 2], [0, 2, 3]), BOTH):
            yield op(name, sample(shape), full_matrices=full).named("empty")
        yield op(name, sample([3])).invalid("rank")


def cases() -> Iterator[Entry]:
    yield from square_cases()
    yield from solve_cases()
    yield from rectangular_cases()
