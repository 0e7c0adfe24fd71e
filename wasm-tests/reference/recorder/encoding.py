"""Values as JSON. ../tensors.js reads what this writes.

A tensor is one string, such as `float32[2,2]1.5,-0,NaN,-Infinity`. Floats have the fewest digits
that give them back, a complex number is two of them, and the bytes of strings are percent-encoded.
"""

import json
import math
from typing import Any
from urllib.parse import quote_from_bytes

import numpy as np
import tensorflow as tf

from recorder.inputs import COMPLEX, TENSORS, Array, array

type Json = Any


def _element(value: Any) -> str:
    if isinstance(value, bytes):
        return quote_from_bytes(value, safe=" /:+")
    if isinstance(value, np.complexfloating):
        return f"{_element(value.real)},{_element(value.imag)}"
    if not isinstance(value, np.floating):
        return str(int(value))
    if not math.isfinite(value):
        return json.dumps(float(value))
    return str(value).removesuffix(".0")


def tensor_text(values: Array) -> str:
    dtype = "string" if values.dtype == object else values.dtype.name
    if dtype not in (*TENSORS, COMPLEX):
        raise TypeError(f"defun has no dtype {dtype}")
    return f"{dtype}[{','.join(map(str, values.shape))}]{','.join(map(_element, values.flat))}"


def to_array(value: object) -> Array:
    return array(value.numpy() if isinstance(value, tf.Tensor | tf.Variable) else value)


def encode(value: object) -> Json:
    """Free-form data, with `{"$tensor": text}` and `{"$number": text}` for what JSON lacks."""
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | bytes | tf.Tensor | tf.Variable):
        return {"$tensor": tensor_text(to_array(value))}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$number": json.dumps(value)}
    return value


def document(sections: dict[str, Json]) -> str:
    """JSON with one line for each item of each section, so that changes can be reviewed."""

    def compact(value: Json) -> str:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)

    def section(items: Json) -> str:
        if not items:
            return compact(items)
        if isinstance(items, list):
            return "[\n" + ",\n".join(map(compact, items)) + "\n]"
        return "{\n" + ",\n".join(f"{compact(k)}:{compact(v)}" for k, v in items.items()) + "\n}"

    return (
        "{" + ",\n".join(f'"{name}":{section(items)}' for name, items in sections.items()) + "}\n"
    )
