"""The ops behind print."""

import numpy as np
from recorder import TENSORS, array, extremes, op, sample


def cases():
    name = "StringFormat"
    for dtype in TENSORS:
        for shape in ([], [0], [2, 0], [3], [2, 2, 2]):
            case = op(name, [sample(shape, dtype)])
            if dtype == "bool" and 0 in shape:
                text = "[]" if shape == [0] else "[\n ...]"
                case.differs("TensorFlow prints empty bools unlike every other dtype", text)
            yield case
    for dtype in ("float32", "float64"):
        numbers = [0.1, 1 / 3, 1e10, 1e-7, 123456789, 1e6, np.nan, -np.inf, -0.0]
        yield op(name, [array(numbers, dtype)], summarize=-1)
    yield op(name, [extremes("int64")], summarize=-1)
    yield op(name, [["a\"b\n'é", "\0\t\r\\\x7f"]])
    for summarize in (0, 1, 2, 3, -1):
        yield op(name, [sample([5, 2, 7], "int32")], summarize=summarize)
    yield op(name, [1, [2.5]], template="{} is %s of {}!", placeholder="{}")
    yield op(name, [1], template="%s %s").invalid("2 placeholders for 1 tensors")
