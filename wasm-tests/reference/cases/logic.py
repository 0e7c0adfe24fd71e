"""Comparisons, logic, selection and casts."""

import math
from collections.abc import Iterator

import numpy as np
from recorder import (
    FLOATS,
    NUMBERS,
    PLAIN,
    SIMD_SIZES,
    TENSORS,
    Entry,
    array,
    extremes,
    op,
    sample,
)

RELATIONS = {
    **dict.fromkeys(("Less", "LessEqual", "Greater", "GreaterEqual"), NUMBERS),
    **dict.fromkeys(("Equal", "NotEqual"), TENSORS),
    **dict.fromkeys(("LogicalAnd", "LogicalOr"), ("bool",)),
}


def relations() -> Iterator[Entry]:
    for name, dtypes in RELATIONS.items():
        for dtype in dtypes:
            values = extremes(dtype) if dtype in NUMBERS else sample([7], dtype)
            yield op(name, values[:, None], values)
            yield op(name, values, values[3])
        dtype = dtypes[0]
        yield op(name, sample([], dtype), sample([], dtype, seed=1))
        yield op(name, sample([0, 2], dtype), sample([2], dtype))
        yield op(name, sample([2], dtype), sample([3], dtype)).invalid(r"\[2\] and .*\[3\]")
    for size in SIMD_SIZES:
        for dtype in FLOATS:
            yield op("Less", sample([size], dtype), sample([size], dtype, seed=1))
        yield op("LogicalNot", sample([size], "bool"))
    for name in ("Equal", "NotEqual"):
        yield op(name, ["a", "a\0", "", "ab"], ["a\0", "a\0", "", "ac"])
        yield op(name, [1, 2], [1, 2, 3], incompatible_shape_error=False)
        yield op(name, [1, 2], [[1], [2]], incompatible_shape_error=False)
    yield op("LogicalNot", True)
    yield op("LogicalNot", sample([0], "bool"))
    yield op("Less", [True], [False]).invalid("bool")


def selections() -> Iterator[Entry]:
    def select(*shapes: list[int], dtype: str = "float32") -> Entry:
        t, e = sample(shapes[1], dtype), sample(shapes[2], dtype, seed=1)
        return op("SelectV2", sample(shapes[0], "bool"), t, e)

    for dtype in TENSORS:
        yield select([7], [7], [7], dtype=dtype).smooth()
        yield select([3, 1], [3], [], dtype=dtype).smooth()
    for size in SIMD_SIZES:
        yield select([size], [], [size])
    yield select([], [], []).smooth()
    yield select([], [2, 3], [2, 1]).smooth()
    yield select([2, 3], [], []).smooth()
    yield select([0], [1], [2, 1])
    yield select([2], [3], [3]).invalid(r"bool\[2\]")
    yield select([1], [2], [3]).invalid(r"float32\[3\]")
    yield op("SelectV2", [True, False] * 5, extremes(), extremes()[::-1])


def saturated(values: np.ndarray, dtype: str) -> np.ndarray:
    limits = np.iinfo(dtype)
    clamped = [0 if math.isnan(v) else min(max(v, limits.min), limits.max) for v in values.tolist()]
    return array([int(v) for v in clamped], dtype)


def casts() -> Iterator[Entry]:
    for source in PLAIN:
        for target in PLAIN:
            yield op("Cast", sample([7], source, 0, 9), DstT=target)
            if source == "bool":
                continue
            values = extremes(source)
            if source in FLOATS:
                edges = [-2.7, -0.9, 255.5, 256, 2.0**31, -(2.0**31), 2.0**63, -(2.0**63)]
                values = np.append(values, array(edges, source))
            case = op("Cast", values, DstT=target)
            if target in (*FLOATS, "bool") or np.can_cast(source, target):
                yield case
            else:
                yield case.differs("casts to integers saturate", saturated(values, target))
    for size in SIMD_SIZES:
        yield op("Cast", sample([size], "uint8"), DstT="float32")
        yield op("Cast", sample([size], "int64"), DstT="int32")
    yield op("Cast", sample([3], "float64"), DstT="float64").smooth()
    yield op("Cast", array(2**53 + 2**29 + 1, "int64"), DstT="float32").named("rounded once")
    yield op("Cast", sample([2, 0]), DstT="int32")


def cases() -> Iterator[Entry]:
    yield from relations()
    yield from selections()
    yield from casts()
