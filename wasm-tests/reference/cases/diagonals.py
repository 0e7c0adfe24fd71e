"""Diagonals and bands of matrices."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from recorder import PLAIN, Array, Case, Entry, op, sample

ALIGNMENTS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")


def each_op(x: Array, k: object, dtype: str = "float32", **attrs: object) -> list[Case]:
    """The three ops, on these diagonals of matrices like `x`."""
    padding = sample([], dtype, seed=2)
    shape = tf.linalg.diag_part(np.zeros(x.shape), k=k).shape.as_list()
    vectors = sample(shape, dtype, seed=1)
    return [
        op("MatrixDiagPartV3", x, k, padding, **attrs),
        op("MatrixSetDiagV3", x, vectors, k, **attrs),
        op("MatrixDiagV3", vectors, k, *x.shape[-2:], padding, **attrs),
    ]


def cases() -> Iterator[Entry]:
    for align in ALIGNMENTS:
        yield from (case.smooth() for case in each_op(sample([3, 4]), [-2, 2], align=align))
        yield from each_op(sample([2, 4, 2]), [-1, 1], align=align)
    for k in (0, 1, -2, [1], [2, 2], [1, 3], [-2, -1]):
        yield from each_op(sample([2, 3, 4]), k)
    for dtype in (*PLAIN, "complex64"):
        yield from each_op(sample([2, 3], dtype), [-1, 1], dtype)
    for shape in ([0, 2], [2, 0], [0, 2, 2]):
        yield from each_op(sample(shape), 0)[:2]

    for k, rows, columns in ((0, -1, -1), (1, -1, -1), (-2, -1, -1), (1, 2, -1), (1, 5, -1)):
        yield op("MatrixDiagV3", sample([2]), k, rows, columns, 0.0)
    yield op("MatrixDiagV3", sample([2]), -1, -1, 4, 0.0)
    yield op("MatrixDiagV3", sample([2, 3]), [1, 2], -1, -1, 0.0)
    for k in (0, 1):
        yield op("MatrixDiagV3", sample([0]), k, -1, -1, 7.0)

    yield op("MatrixDiagV3", sample([2]), 0, 1, -1, 0.0).invalid("does not fit")
    yield op("MatrixDiagV3", sample([2]), 0, 3, 3, 0.0).invalid("does not fit")
    yield op("MatrixDiagV3", sample([2, 2]), [-1, 1], -1, -1, 0.0).invalid("a row for each")
    yield op("MatrixDiagV3", 1.0, 0, -1, -1, 0.0).invalid("rank")
    yield op("MatrixDiagPartV3", sample([2, 3]), 3, 0.0).invalid(r"\[2,3\] has no diagonal 3")
    yield op("MatrixDiagPartV3", sample([2, 3]), [-2, 0], 0.0).invalid("no diagonal -2")
    yield op("MatrixDiagPartV3", sample([2, 3]), [1, 0], 0.0).invalid("lower diagonal first")
    yield op("MatrixDiagPartV3", sample([2, 3]), [0, 1, 2], 0.0).invalid("one diagonal or two")
    yield op("MatrixDiagPartV3", sample([3]), 0, 0.0).invalid("rank")
    yield op("MatrixSetDiagV3", sample([2, 3]), sample([3]), 0).invalid(r"are float32\[2\], got")
