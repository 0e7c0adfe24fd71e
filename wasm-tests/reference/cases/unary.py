"""Elementwise functions of one tensor, and the ops that give the gradients of activations."""

import math
from collections.abc import Iterator

import numpy as np
from recorder import (
    FLOATS,
    NUMBERS,
    SIGNED,
    SIMD_SIZES,
    Case,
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


def corrected(case: Case) -> Case:
    x = np.asarray(case.inputs[0])
    if case.op == "Round" and x.dtype.kind == "i":
        return case.differs("TensorFlow's Round gives zero for every integer", x)
    return case


def special(name: str, dtype: str) -> Case:
    """Where TensorFlow loses digits that defun keeps, the expected values are NumPy's."""
    x = array(SPECIAL, dtype)
    case = op(name, x)
    with np.errstate(all="ignore"):
        if name == "Reciprocal" and dtype == "float32":
            return case.differs("TensorFlow's float32 reciprocal is approximate", 1 / x)
        if name in ("Elu", "Selu"):
            scale, alpha = (1, 1) if name == "Elu" else (1.0507009873554805, 1.6732632423543772)
            wide = x.astype("float64")
            exact = scale * np.where(wide < 0, alpha * np.expm1(wide), wide)
            return case.differs("TensorFlow's exp(x) - 1 cancels near zero", exact.astype(dtype))
    return case


def cases() -> Iterator[Entry]:
    for name, dtypes in EXACT.items():
        for dtype in dtypes:
            yield corrected(op(name, distinct([7], dtype) * 3)).smooth()
            yield special(name, dtype) if dtype in FLOATS else corrected(op(name, extremes(dtype)))
    for name, domain in DOMAINS.items():
        for dtype in FLOATS:
            yield op(name, sample([7], dtype, *domain)).smooth()
            yield special(name, dtype)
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
