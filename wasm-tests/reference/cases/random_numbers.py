"""Stateless random ops, which must give TensorFlow's very numbers."""

import numpy as np
import tensorflow as tf
from recorder import FLOATS, INDICES, Data, Tolerance, array, op, sample

# The bits are the same; a logarithm, a square root and a sine each round in their own way.
TOLERANCES = {"StatelessRandomNormal": Tolerance(4), "StatelessTruncatedNormal": Tolerance(4)}

SEED = [1, 2]
SEEDS = (array([0, 0]), array([-1, -(2**31)]), array([2**40 + 3, -(2**62)], "int64"))


def floats():
    for name in ("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"):
        for dtype in FLOATS:
            for shape in ([], [0, 2], [1], [15], [16], [17], [3, 2, 25]):
                yield op(name, array(shape, "int32"), SEED, dtype=dtype)
        for seed in SEEDS:
            yield op(name, array([5], "int64"), seed)
        yield op(name, [2], [1, 2, 3]).invalid("seed must hold two integers")
        yield op(name, [-2], SEED).invalid("negative")


def integers():
    name = "StatelessRandomUniformInt"
    for dtype in INDICES:
        for low, high in ((0, 10), (-3, -2), (-(2**31), 2**31 - 1)):
            yield op(name, [3, 7], SEED, array(low, dtype), array(high, dtype))
        yield op(name, [0], SEED, array(0, dtype), array(5, dtype))
    yield op(name, [9], SEEDS[2], array(-(2**63), "int64"), array(2**63 - 1, "int64"))
    yield op(name, [2], SEED, 3, 3).invalid("min must be less than max")
    yield op(name, [2], SEED, [0], [3]).invalid("rank 0")


def bits():
    name = "StatelessRandomUniformFullInt"
    for dtype in INDICES:
        for shape in ([], [0], [9, 2]):
            yield op(name, array(shape, "int32"), SEEDS[2], dtype=dtype)
    yield op(name, [2], [1], dtype="int64").invalid("seed must hold two integers")
    seed = SEEDS[2]
    derived = {"split": tf.random.split(seed, 3), "folded": tf.random.fold_in(seed, np.int64(-7))}
    yield Data("seeds", {"seed": seed, **derived}, "ops/random.test.js")


def categories():
    name = "StatelessMultinomial"
    for dtype in FLOATS:
        for output in INDICES:
            yield op(name, sample([3, 5], dtype), 7, SEED, output_dtype=output)
    yield op(name, [[-np.inf, 1000.0, -np.inf, 1001.0, -np.inf]], 40, SEEDS[2])
    yield op(name, sample([2, 1]), 3, SEED)
    yield op(name, sample([0, 4]), 3, SEED)
    yield op(name, sample([2, 4]), 0, SEED)
    yield op(name, sample([4]), 1, SEED).invalid("rank 2")
    yield op(name, sample([2, 0]), 1, SEED).invalid("at least one class")
    yield op(name, sample([2, 4]), -1, SEED).invalid("negative")
    for row, message in (([0, np.nan], "NaN"), ([0, np.inf], "Infinity"), ([-np.inf] * 2, "row 0")):
        yield op(name, array([row], "float32"), 1, SEED).differs(
            "TensorFlow skips such logits, and gives a class that is wrong or does not exist",
            error="InvalidArgument",
            message=message,
        )


def cases():
    for family in (floats, integers, bits, categories):
        yield from family()
