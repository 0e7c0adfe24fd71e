"""The special functions. Where TensorFlow's own lose digits, ops/special.test.js has identities."""

from collections.abc import Iterator
from math import inf, nan

import numpy as np

from recorder import FLOATS, Entry, Tolerance, array, extremes, op, sample

# Most of each is TensorFlow's error, since ours are computed in float64. A scale is for functions
# with roots, and for those that TensorFlow takes from 1.
TOLERANCES = {
    "Lgamma": Tolerance(8, 1),
    "Digamma": Tolerance(32, 1),
    "Polygamma": Tolerance(64),
    "Zeta": Tolerance(32),
    "Erfinv": Tolerance(32),
    "Ndtri": Tolerance(16),
    "BesselI0e": Tolerance(16),
    "BesselI1e": Tolerance(16),
    "Igamma": Tolerance(512),
    "Igammac": Tolerance(512, 0.05),
    "IgammaGradA": Tolerance(512),
    "RandomGammaGrad": Tolerance(256),
    "Betainc": Tolerance(512, 0.05),
}


def column(values: list[float], dtype: str) -> object:
    return array(values, dtype).reshape(-1, 1)


def of_one(dtype: str) -> Iterator[Entry]:
    wide = [1e-30, 1e-4, 0.5, 1, 1.4616, 2, 9.99, 10, 19.9, 20.1, 171.7, 1e6, 1e30]
    for name in ("Lgamma", "Digamma", "BesselI0e", "BesselI1e"):
        yield op(name, sample([2, 3], dtype, 0.2, 12)).smooth()
        yield op(name, array([-0.5, -1.25, -7.75], dtype)).smooth()
        yield op(name, array(wide, dtype))
        yield op(name, array([nan, inf, 0, -1, -2, -1e30], dtype))
    yield op("Erfinv", sample([2, 3], dtype, -0.9, 0.9)).smooth()
    yield op("Erfinv", array([0, 1, -1, 1.5, nan, inf, 1 - 2**-20, 2**-20 - 1, 0.5], dtype))
    yield op("Ndtri", sample([2, 3], dtype, 0.1, 0.9)).smooth()
    yield op("Ndtri", array([0, 1, 0.5, -1, 2, nan, 1e-37, 1e-9, 0.499, 1 - 2**-23], dtype))


def of_several(dtype: str) -> Iterator[Entry]:
    x, a = sample([2, 3], dtype, 0.5, 6), sample([3], dtype, 1.5, 5, seed=1)
    yield op("Polygamma", array([0, 1, 3], dtype), x).smooth(1)
    places = array([1e-3, 0.5, 7, 30, 1e4, -0.25, -5.75, 0, -3, nan], dtype)
    yield op("Polygamma", column([1, 2, 5, 1.5], dtype), places)
    yield op("Zeta", a, x).smooth(1)
    yield op("Zeta", column([1.01, 2, 3, 7.5, 1, 0.5], dtype), places[:-1])

    shapes, points = column([0.01, 0.5, 1, 3, 12.5], dtype), array([0.05, 0.9, 2, 11, 40], dtype)
    for name in ("Igamma", "Igammac"):
        # The gradient by the shape has none of its own, so it comes after the second orders.
        for each in (a, a[0], array(1, dtype)):
            yield op(name, each, x).smooth(1)
        yield op(name, a, x).smooth()
        yield op(name, shapes, points)
        yield op(name, array([2, 2, 2, -1, 0, nan, 2], dtype), array([0, inf, -1, 1, 1, 1, nan], dtype))
    for name in ("IgammaGradA", "RandomGammaGrad"):
        yield op(name, shapes, points)
        yield op(name, array([2, 2, -1, nan], dtype), array([0, -1, 1, 1], dtype))

    unit = sample([3], dtype, 0.1, 0.9)
    yield op("Betainc", a, x[0], unit).smooth(2)
    yield op("Betainc", array(1, dtype), array(1, dtype), unit).smooth(2)
    sizes = array([0.01, 0.5, 2, 14], dtype)
    yield op("Betainc", *np.meshgrid(sizes, sizes, array([0, 0.02, 0.4, 0.97, 1], dtype)))
    yield op("Betainc", *array([[0, 1, 1, 1, nan], [1, -1, 1, 1, 1], [0.5, 0.5, -1, 2, 0.5]], dtype))

    yield op("NextAfter", x, a).smooth()
    yield op("NextAfter", column([1, -3.5, inf, nan], dtype), extremes(dtype))


def cases() -> Iterator[Entry]:
    for dtype in FLOATS:
        yield from of_one(dtype)
        yield from of_several(dtype)
    yield op("Lgamma", [1]).invalid("int32")
    yield op("Igamma", sample([2]), sample([3])).invalid("broadcast")
