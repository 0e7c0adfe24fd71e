"""Runs models that defun saved, both as a Python program would and as TensorFlow Serving does.

serve.py FOLDER   for each FOLDER/NAME.json, makes its calls on the model FOLDER/NAME, and writes
                  the results, or the error, to FOLDER/NAME.results
"""

import json
import re
import sys
import traceback
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
import tensorflow as tf

from models import as_javascript, find
from recorder.encoding import Json, encode

v1 = tf.compat.v1


def read_tensor(text: str) -> np.ndarray:
    dtype, sizes, body = re.fullmatch(r"(\w+)\[([\d,]*)\](.*)", text).groups()
    shape = [int(size) for size in sizes.split(",") if size]
    items = [] if 0 in shape else body.split(",")
    if dtype == "string":
        return np.array([unquote_to_bytes(item) for item in items], object).reshape(shape)
    if dtype == "complex64":
        return np.array([float(item) for item in items], "float32").view(dtype).reshape(shape)
    number = float if dtype.startswith("float") else int
    return np.array([number(item) for item in items], dtype).reshape(shape)


def decode(value: Json) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$tensor" in value:
        return tf.constant(read_tensor(value["$tensor"]))
    if "$sparse" in value:
        return tf.SparseTensor(*decode(value["$sparse"]))
    return {key: decode(item) for key, item in value.items()}


def through_objects(folder: Path, calls: list[Json]) -> list[Any]:
    root = tf.saved_model.load(folder)

    def run(path: str, args: list[Json]) -> Any:
        f = find(root, path)
        return f(**decode(args[0])) if path.startswith("signatures.") else f(*decode(args))

    return [as_javascript(run(**call)) for call in calls]


def through_session(folder: Path, calls: list[Json]) -> list[Any]:
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, ["serve"], str(folder)).signature_def

        def run(path: str, args: list[Json]) -> Any:
            signature = signatures[path.removeprefix("signatures.")]
            feeds = {
                signature.inputs[name].name: read_tensor(value["$tensor"])
                for name, value in args[0].items()
            }
            return session.run({key: info.name for key, info in signature.outputs.items()}, feeds)

        return [run(**call) for call in calls]


def main(folder: str) -> None:
    tf.get_logger().setLevel("ERROR")
    for file in sorted(Path(folder).glob("*.json")):
        results = {}
        for way in (through_objects, through_session):
            calls = json.loads(file.read_text())[way.__name__]
            try:
                results[way.__name__] = encode(way(file.with_suffix(""), calls))
            except Exception:  # noqa: BLE001
                results[way.__name__] = traceback.format_exc()
        file.with_suffix(".results").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
