"""For tables/dtypes.txt: an op on every real dtype that TensorFlow has a kernel for."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float64".split()


def each_dtype(f: Callable[[tf.Tensor], Any], example: tf.Tensor) -> Callable[[tf.Tensor], list]:
    def works(dtype: str) -> bool:
        try:
            f(tf.cast(example, dtype))
        except Exception:  # noqa: BLE001
            return False
        return True

    dtypes = [*filter(works, DTYPES)]
    if not dtypes:
        raise ValueError("it works on no dtype")
    return lambda x: [f(tf.cast(x, dtype)) for dtype in dtypes]
