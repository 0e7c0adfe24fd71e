"""Writes every-dtype.safetensors with the format's own library. It needs safetensors and ml_dtypes."""

from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

FLOATS = [[1.5, -0.0, np.inf], [2.0**-20, np.nan, -320.0]]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]

tensors = {name: np.array(FLOATS, name) for name in ("float64", "float32", "float16")}
tensors |= {name: np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name) for name in INTEGERS}
tensors |= {
    "bfloat16": np.array(FLOATS, ml_dtypes.bfloat16),
    "uint64": np.array([0, 2**63 - 1], "uint64"),
    "complex64": np.array([1 - 2j], "complex64"),
    "bool": np.array([True, False, True]),
    "scalar": np.array(7, "float32"),
    "empty.größe": np.zeros((0, 3), "float32"),
}
save_file(tensors, Path(__file__).with_name("every-dtype.safetensors"), {"format": "np"})
