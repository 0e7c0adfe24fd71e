"""Stateless random ops, which must give TensorFlow's very numbers."""

import numpy as np
import tensorflow as tf
from recorder import FLOATS, INDICES, Data, Tolerance, array, op, registry, sample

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


def distributions():
    gamma, poisson, binomial = (f"StatelessRandom{name}" for name in ("GammaV2", "Poisson", "Binomial"))
    bounded = "StatelessParameterizedTruncatedNormal"
    for dtype in FLOATS:
        yield op(gamma, [12, 6], SEED, array([0.05, 0.7, 1, 1.2, 30, 1e6], dtype)).within(64)
        rates = array([0, 1e-9, 0.5, 9.9, 10, 47.5, 1e5], dtype)
        yield op(poisson, [30, 7], SEED, rates, dtype=dtype)
        counts, chances = array([[0], [7], [45], [1000]], dtype), array([0, 0.02, 0.4, 0.7, 1], dtype)
        yield op(binomial, [12, 4, 5], SEED, counts, chances, dtype="int32")
        ends = [[-3, 3], [-0.5, 1], [4, 4.1], [2, np.inf], [-np.inf, -9], [-np.inf, 1], [-7, -1]]
        mean, stddev = array(0.25, dtype), array([1.5], dtype)
        yield op(bounded, [5, 7], SEED, mean, stddev, *array(ends, dtype).T).within(64, 1)
    yield op(gamma, [0, 2], SEED, [1.0, 2.0])
    yield op(gamma, [2, 3], SEED, [1.0, 2.0]).invalid("must end with")
    yield op(poisson, [4], SEEDS[2], 3, dtype="int64")
    yield op(bounded, [2], SEED, 0.0, 1.0, 1.0, -1.0).invalid("cannot draw from 1 to -1")
    refused = {"error": "InvalidArgument", "message": "at least 0, got -1"}
    yield op(gamma, [2], SEED, -0.1).differs("TensorFlow gives nonsense", error="InvalidArgument")
    yield op(poisson, [2], SEED, -1.0, dtype="int32").differs("TensorFlow gives 0", **refused)


def keyed():
    """TensorFlow's keys are uint64. The counters are about to carry, into each further word."""
    cases = []
    for counter in ([5, 7], [2**32 - 2, 0], [-3, 2**32 - 1]):
        stream = [array([-(2**62) - 9], "int64"), array(counter, "int64"), array(1)]
        unsigned = [tf.bitcast(part, tf.uint64) for part in stream[:2]] + stream[2:]
        for name, first, rest, attrs in (
            ("StatelessRandomUniformV2", [19], [], {}),
            ("StatelessRandomNormalV2", [9], [], {"dtype": "float64"}),
            ("StatelessTruncatedNormalV2", [9], [], {}),
            ("StatelessRandomUniformIntV2", [9], [-4, 50], {}),
            ("StatelessRandomUniformFullIntV2", [9], [], {"dtype": "int64"}),
            ("StatelessRandomGammaV3", [3, 2], [[0.5, 4.0]], {}),
            ("StatelessShuffle", sample([7, 2], "string"), [], {}),
        ):
            first, rest = array(first), [array(x) for x in rest]
            (output,) = registry.call(name, [first, *unsigned, *rest], attrs)
            cases.append({"op": name, "inputs": [first, *stream, *rest], "attrs": attrs, "output": output})
    yield Data("keyed", cases, "ops/random.test.js", sorted({case["op"] for case in cases}))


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
    for family in (floats, integers, bits, distributions, keyed, categories):
        yield from family()
