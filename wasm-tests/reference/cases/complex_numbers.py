"""The ops that compute on complex64. Those that only move it are in ops/complex.test.js."""

import math
from collections.abc import Iterator
from itertools import product

from recorder import COMPLEX, PLAIN, Array, Entry, Tolerance, array, op, sample

TOLERANCES = {
    **dict.fromkeys(("Mul", "Square", "RealDiv", "DivNoNan", "Reciprocal", "Sqrt"), Tolerance(3)),
    **dict.fromkeys(("Exp", "Angle", "ComplexAbs"), Tolerance(4)),
    "Log": Tolerance(3, scale=1),
    "Pow": Tolerance(16),
    **dict.fromkeys(("Sum", "Mean", "Cumsum", "UnsortedSegmentSum"), Tolerance(4, scale=4)),
    **dict.fromkeys(("MatMul", "BatchMatMulV2", "Einsum"), Tolerance(4, scale=8)),
}

UNARY = ("Neg", "Conj", "Real", "Imag", "ComplexAbs", "Angle")
UNARY += ("Square", "Sqrt", "Reciprocal", "Exp", "Log")
BINARY = ("AddV2", "Sub", "Mul", "RealDiv", "DivNoNan", "Pow")

# One in each quadrant, clear of the origin and of the negative real axis.
SMOOTH = array([0.9 + 0.5j, -0.6 + 1.1j, -0.8 - 0.7j, 0.4 - 1.2j])
AXES = array([2, 2j, -2j, complex(-2, 0.0), complex(-2, -0.0)])


def numbers(*shape: int, seed: int = 0) -> Array:
    return sample(shape, COMPLEX, seed=seed)


def elementwise() -> Iterator[Entry]:
    yield op("Complex", sample([2, 1]), sample([3])).smooth()
    yield op("Complex", [math.inf, -0.0, math.nan], [-0.0, math.inf, 1.0])
    yield op("Complex", sample([2]), sample([3])).invalid("broadcast")
    for name in UNARY:
        yield op(name, SMOOTH).smooth()
        yield op(name, AXES)
        for size in (0, 1, 3, 9):
            yield op(name, numbers(size))
    for name in BINARY:
        yield op(name, SMOOTH[:3], SMOOTH[::3].reshape(2, 1)).smooth()
        for size in (0, 1, 9):
            yield op(name, numbers(size), numbers(size, seed=1))
    far = array([3e30 + 4e30j, 3e-30 - 4e-30j])
    for name in ("ComplexAbs", "Sqrt", "Log", "Angle"):
        yield op(name, far).named("no square overflows or vanishes")
    yield op("ComplexAbs", array([complex(math.inf, math.nan), 0]))
    yield op("Sqrt", array([0j, complex(-math.inf, 1), complex(1, math.inf)]))
    yield op("Log", array([0j]))
    yield op("Exp", array([complex(-math.inf, 1), 1000j, 100]))
    yield op("DivNoNan", SMOOTH, array([0, 1j, 0, 2], COMPLEX))
    yield op("Pow", SMOOTH, array(3, COMPLEX)).smooth(0)
    for name in ("Equal", "NotEqual"):
        yield op(name, array([1 + 2j, 1 + 2j, 1 + 2j, -0.0, math.nan]), array([[1 + 2j], [1], [0]]))
    yield op("SelectV2", [True, False, True], numbers(3), numbers(2, 1)).smooth()
    yield op("AddN", [numbers(3), numbers(3, seed=1)]).smooth()
    for dtype in PLAIN:
        yield op("Cast", sample([5], dtype), DstT=COMPLEX)
        yield op("Cast", array([2.7 + 1j, 3j, 0, 100.5 - 7j, 1]), DstT=dtype)
    yield op("Cast", sample([3]), DstT=COMPLEX).smooth()
    yield op("Cast", numbers(3), DstT="float32").smooth()


def sums() -> Iterator[Entry]:
    for name in ("Sum", "Mean"):
        for axes in ([0], [2], [0, 2], [0, 1, 2]):
            yield op(name, numbers(2, 1, 3), axes).smooth()
            yield op(name, numbers(3, 2, 9), axes, keep_dims=True)
    yield op("Sum", numbers(0, 2), 0)
    for axis in (0, 1):
        yield op("Cumsum", numbers(2, 3), axis, reverse=axis == 0).smooth()
    yield op("UnsortedSegmentSum", numbers(3, 2), [1, 0, 1], 3).smooth()


def products() -> Iterator[Entry]:
    for equation in ("ij,ik->jk", "ij,kj->ki", "ij,ij->i", "ij,kl->jk"):
        yield op("Einsum", [numbers(2, 2), numbers(2, 2, seed=1)], equation=equation).smooth()
    for first, second in product((False, True), repeat=2):
        for m, k, n in ((2, 3, 1), (5, 4, 7), (2, 0, 3)):
            a = (k, m) if first else (m, k)
            b = (n, k) if second else (k, n)
            flags = {"adj_x": first, "adj_y": second}
            for case in (
                op("MatMul", numbers(*a), numbers(*b), transpose_a=first, transpose_b=second),
                op("BatchMatMulV2", numbers(2, *a), numbers(*b), **flags),
                op("BatchMatMulV2", numbers(*a), numbers(2, *b), **flags),
            ):
                yield case.smooth() if n == 1 else case


def cases() -> Iterator[Entry]:
    yield from elementwise()
    yield from sums()
    yield from products()
