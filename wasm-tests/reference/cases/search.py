"""Ops that find elements: the largest, the distinct and the nonzero."""

import math
from collections.abc import Iterator

from recorder import NUMBERS, PLAIN, TENSORS, Entry, array, distinct, extremes, op, sample


def top_k_cases() -> Iterator[Entry]:
    name = "TopKV2"
    for dtype in NUMBERS:
        yield op(name, distinct([2, 6], dtype), 3).smooth()
        ordered = extremes(dtype)[1:]
        yield op(name, ordered, len(ordered))
    for k in (0, 1, 2, 13, 14, 27):
        yield op(name, distinct([27]), k).smooth()
    for k in (1, 5, 150, 151, 300):
        yield op(name, sample([300], "int32"), k).named("the first of equals comes first")
    yield op(name, list(range(40)), 4).named("every element beats the ones before")
    yield op(name, distinct([2, 2, 3]), array(2, "int64"), index_type="int64").smooth()
    yield op(name, distinct([5]), 1, sorted=False)
    yield op(name, sample([0, 3]), 2).smooth()
    yield op(name, sample([2, 0]), 0)
    yield op(name, [1, math.nan, 3, math.inf, math.nan], 4).differs(
        "NaN is the largest float; in TensorFlow it leaves the order undefined",
        [math.nan, math.nan, math.inf, 3],
        [1, 4, 3, 2],
    )
    yield op(name, sample([3]), 4).invalid(r"4 .*float32\[3\]")
    yield op(name, sample([3]), -1).invalid("-1")
    yield op(name, sample([3]), [1]).invalid("k")
    yield op(name, 1.0, 1).invalid("rank")
    yield op(name, ["a"], 1).invalid("string")


def cases() -> Iterator[Entry]:
    yield from top_k_cases()

    for dtype in TENSORS:
        yield op("Unique", sample([40], dtype))
        yield op("Unique", sample([0], dtype), out_idx="int64")
    for dtype in NUMBERS:
        yield op("Unique", array([*extremes(dtype), *extremes(dtype)], dtype), out_idx="int64")
    yield op("Unique", [-0.0, 0.0])
    yield op("Unique", ["a", "a\0", "", "\0", "a", ""])
    yield op("Unique", sample([2, 2])).invalid("rank 1")
    yield op("Unique", 1).invalid("rank 1")

    for dtype in PLAIN:
        yield op("Where", array([[0, 3, 0], [1, 0, 1]], dtype))
    for shape in ([17], [2, 3, 4], [2, 1, 2, 1, 2], [0], [2, 0]):
        yield op("Where", sample(shape, "bool"))
    yield op("Where", extremes())
    yield op("Where", [False, False])
    yield op("Where", True).differs(
        "a scalar has coordinates too, of length 0", array([[]], "int64")
    )
    yield op("Where", ["a"]).invalid("string")
