"""The functions of tf.linalg, most of which are graphs of several ops."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, each_op, floats

la, raw = tf.linalg, tf.raw_ops


def gradient(f: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(tf.sin(f(x)))
    return tape.gradient(y, x)


def older_diagonals(x: tf.Tensor) -> list[tf.Tensor]:
    # TensorFlow infers the wrong rank for MatrixSetDiagV2 if sizes are unknown.
    x = tf.ensure_shape(x, [2, 3, 3])
    band = {"k": (-1, 1), "padding_value": 9.0}
    main, three = raw.MatrixDiagPart(input=x), raw.MatrixDiagPartV2(input=x, **band)
    return [
        raw.MatrixDiag(diagonal=main),
        raw.MatrixSetDiag(input=x, diagonal=-main),
        three,
        raw.MatrixDiagV2(diagonal=three, num_rows=-1, num_cols=-1, **band),
        raw.MatrixSetDiagV2(input=x, diagonal=-three, k=(-1, 1)),
        la.tensor_diag_part(la.tensor_diag(x[0, :2])),
    ]


def linear_algebra(folder: Path) -> Iterator[Call]:
    square, tall, rhs = floats(2, 3, 3), floats(2, 4, 3), floats(2, 3, 2)
    definite = square @ square.swapaxes(1, 2) + np.eye(3, dtype=np.float32)
    return each_op(
        {
            "lstsq": (lambda a: [la.lstsq(a, a**2, 0.1), la.lstsq(a, a**2, fast=False)], tall),
            "expm": (la.expm, 3 * square),
            "pinv": (lambda a: [la.pinv(a), la.matrix_rank(a)], tall),
            "logdet": (lambda a: [la.logdet(a), la.eigvalsh(a), la.trace(a)], definite),
            "lu_solve": (lambda a, b: la.lu_solve(*la.lu(a), b), square, rhs),
            "norm": (lambda a: [tf.norm(a, n, axis=(1, 2)) for n in ("fro", 1, 2, np.inf)], tall),
            "cholesky_gradient": (lambda a: gradient(la.cholesky, a), definite),
            "eigh_gradient": (lambda a: gradient(lambda x: la.eigh(x)[1] ** 2, a), definite),
            "older_diagonals": (older_diagonals, square),
        },
        folder,
    )
