"""Elementwise functions of one tensor, and the ops that give the gradients of activations."""

import math
from collections.abc import Iterator

from recorder import (
    FLOATS,
    NUMBERS,
    SIGNED,
    SIMD_SIZES,
    Entry,
    Tolerance,
    array,
    distinct,
    extremes,
    op,
    sample,
)

EXACT = {
    **dict.fromkeys(("Neg", "Abs", "Sign", "Round"), SIGNED),
    **dict.fromkeys(("Square", "Relu", "Relu6"), NUMBERS),
    **dict.fromkeys(("Floor", "Ceil", "Reciprocal", "LeakyRelu"), FLOATS),
    **dict.fromkeys(("IsNan", "IsInf", "IsFinite"), FLOATS),
}

# The rest, each with an interval on which it is smooth.
DOMAINS = {
    **dict.fromkeys(("Exp", "Expm1", "Sin", "Cos", "Atan", "Sinh", "Cosh", "Asinh"), (-4, 4)),
    **dict.fromkeys(("Tanh", "Sigmoid", "Erf", "Erfc", "Elu", "Selu", "Softplus"), (-3, 3)),
    **dict.fromkeys(("Sqrt", "Rsqrt", "Log"), (0.2, 9)),
    **dict.fromkeys(("Asin", "Acos", "Atanh", "Tan"), (-0.9, 0.9)),
    "Log1p": (-0.8, 5),
    "Acosh": (1.2, 9),
}

# Both sides approximate, each to a few units in the last place.
TOLERANCES = {
    **dict.fromkeys(DOMAINS, Tolerance(4)),
    **dict.fromkeys(("Tanh", "Erf", "Erfc"), Tolerance(8)),
    **dict.fromkeys(("TanhGrad", "SigmoidGrad"), Tolerance(2, scale=1)),
}

BACKPROPS = ("ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "TanhGrad", "SigmoidGrad")

SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 1e-10, -1e-10, 20, -20, 1e30, -1e30]


def cases() -> Iterator[Entry]:
    for name, dtypes in EXACT.items():
        for dtype in dtypes:
            yield op(name, distinct([7], dtype) * 3).smooth()
            yield op(name, array(SPECIAL, dtype) if dtype in FLOATS else extremes(dtype))
    for name, domain in DOMAINS.items():
        for dtype in FLOATS:
            yield op(name, sample([7], dtype, *domain)).smooth()
            yield op(name, array(SPECIAL, dtype))
    for name in (*EXACT, *DOMAINS):
        yield op(name, 0.75)
        yield op(name, sample([2, 0]))
        yield op(name, sample([2], "bool")).invalid("bool")
    for size in SIMD_SIZES:
        yield op("Exp", sample([size]))
        yield op("Neg", sample([size], "float64"))
    for dtype in FLOATS:
        yield op("Round", array([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997, 8388609], dtype))
        yield op("Relu6", array([-1, 3, 5.9, 6.1, 9], dtype)).smooth()
        yield op("LeakyRelu", distinct([5], dtype), alpha=0.01).smooth()
        yield op("LeakyRelu", distinct([5], dtype), alpha=1.5).smooth()
    yield op("Exp", sample([2], "int32")).invalid("int32.*cast")

    for name in BACKPROPS:
        for dtype in FLOATS:
            yield op(name, sample([7], dtype), distinct([7], dtype)).smooth()
        yield op(name, [1.0, 1.0, 1.0, 1.0, 1.0], [0.0, 6.0, 7.0, math.inf, -math.inf])
        yield op(name, 0.5, 0.25)
        yield op(name, sample([0]), sample([0]))
        yield op(name, sample([2]), sample([3])).invalid("shapes differ")
    yield op("LeakyReluGrad", sample([5]), distinct([5]), alpha=0.3).smooth()
