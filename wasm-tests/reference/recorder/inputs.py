"""Inputs for cases.

Each depends only on its arguments, so adding a case changes no other, and equal inputs are stored
once. Floats have few digits, which keeps the files small.
"""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

type Array = npt.NDArray[Any]

# The sets of src/core/value/dtype.h, without complex64, whose cases are a family of their own.
FLOATS = ("float32", "float64")
INDICES = ("int32", "int64")
SIGNED = (*FLOATS, *INDICES)
NUMBERS = (*SIGNED, "uint8")
PLAIN = (*NUMBERS, "bool")
TENSORS = (*PLAIN, "string")
COMPLEX = "complex64"

# On each side of one, two and four vectors of four lanes.
SIMD_SIZES = (1, 3, 4, 5, 7, 8, 9, 15, 16, 17)

_WORDS = (b"", b"a", b"to", b"Two words", "né €".encode(), b"nul\0", b"\xff\xfe", b"1,5%")
_DEFAULT_DTYPES = {"f": "float32", "i": "int32", "b": "bool", "c": COMPLEX}


def array(values: object, dtype: str | None = None) -> Array:
    """An array of one of our dtypes. Python floats are float32, and Python ints int32."""
    if dtype is None:
        found = np.asarray(values)
        if found.dtype.kind in "OSU":
            dtype = "string"
        elif isinstance(values, np.ndarray | np.generic):
            return found
        else:
            dtype = _DEFAULT_DTYPES[found.dtype.kind]
    if dtype != "string":
        return np.array(values, dtype)
    # NumPy's own string types drop trailing NULs.
    items = np.array(values, object)
    encoded = [item.encode() if isinstance(item, str) else item for item in items.flat]
    return np.array(encoded, object).reshape(items.shape)


def _generator(shape: Sequence[int], seed: int) -> np.random.RandomState:
    # RandomState's streams are frozen across NumPy versions; those of Generator are not.
    return np.random.RandomState(zlib.crc32(repr((tuple(shape), seed)).encode()))


def sample(
    shape: Sequence[int],
    dtype: str = "float32",
    low: float | None = None,
    high: float | None = None,
    *,
    seed: int = 0,
) -> Array:
    """Random elements from `low` up to, but without, `high`. Use `seed` for a second operand."""
    if dtype == COMPLEX:
        real, imag = (sample(shape, "float32", low, high, seed=2 * seed + i) for i in (100, 101))
        return array(real + 1j * imag, dtype)
    random = _generator(shape, seed)
    if dtype == "string":
        picks = random.randint(len(_WORDS), size=math.prod(shape))
        return array([_WORDS[i] for i in picks], dtype).reshape(shape)
    if dtype == "bool":
        return array(random.randint(2, size=shape), dtype)
    usual = (-2, 2) if dtype in FLOATS else (0, 20) if dtype == "uint8" else (-9, 10)
    steps = 100 if dtype in FLOATS else 1
    least = round((usual[0] if low is None else low) * steps)
    bound = round((usual[1] if high is None else high) * steps)
    drawn = random.randint(least, bound, size=shape, dtype=np.int64)
    return array(drawn / steps if dtype in FLOATS else drawn, dtype)


def distinct(shape: Sequence[int], dtype: str = "float32", *, seed: int = 0) -> Array:
    """Shuffled numbers with no ties. Floats also keep clear of zero: smooth for max, abs, relu."""
    size = math.prod(shape)
    order = _generator(shape, seed).permutation(size).reshape(shape)
    return array(np.round((order - size // 2) / 10 + 0.05, 2) if dtype in FLOATS else order, dtype)


def extremes(dtype: str = "float32") -> Array:
    """A vector of the awkward values of a numeric dtype."""
    if dtype in FLOATS:
        most, tiny = np.finfo(dtype).max, np.finfo(dtype).tiny
        return array([math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, most, -most, tiny], dtype)
    limits = np.iinfo(dtype)
    near_zero = [0, 1, -1] if limits.min else [2]
    return array([limits.min, limits.min + 1, *near_zero, limits.max - 1, limits.max], dtype)
