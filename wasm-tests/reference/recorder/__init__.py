"""Records what TensorFlow does. A family in cases/ imports all that it needs from here."""

from recorder.entries import Case, Data, Entry, Steps, Tolerance, op
from recorder.inputs import (
    COMPLEX,
    FLOATS,
    INDICES,
    NUMBERS,
    PLAIN,
    SIGNED,
    SIMD_SIZES,
    TENSORS,
    Array,
    array,
    distinct,
    extremes,
    sample,
)

__all__ = [
    "COMPLEX",
    "FLOATS",
    "INDICES",
    "NUMBERS",
    "PLAIN",
    "SIGNED",
    "SIMD_SIZES",
    "TENSORS",
    "Array",
    "Case",
    "Data",
    "Entry",
    "Steps",
    "Tolerance",
    "array",
    "distinct",
    "extremes",
    "op",
    "sample",
]
