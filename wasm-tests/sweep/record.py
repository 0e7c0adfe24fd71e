"""Saves expressions as models, with TensorFlow's answers. tables.js says what an expression is.

record.py FILE   for each item of the JSON list in FILE, fills its `folder` with a SavedModel and
                 calls.json, which has TensorFlow's calls, or the error that it raised
"""

import json
import os
import shutil
import sys
import warnings
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from recorder.encoding import Json, tensor_text, to_array

# How a dtype that defun lacks crosses a signature.
CARRIERS = {
    **dict.fromkeys(["int8", "int16", "uint16"], np.int32),
    **dict.fromkeys(["uint32", "uint64"], np.int64),
    **dict.fromkeys(["float16", "bfloat16"], np.float32),
}
MODULES = {"tf": tf, "np": np, "keras": keras, "layers": keras.layers, "raw": tf.raw_ops}


def make_input(name: str, source: str) -> tf.Tensor:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return tf.convert_to_tensor(eval(source, {**MODULES, "rng": rng, "nan": np.nan, "inf": np.inf}))


def encode(tensor: tf.Tensor) -> Json:
    values = to_array(tensor) if tensor.dtype == tf.string else np.asarray(tensor.numpy())
    carried = values.astype(CARRIERS.get(values.dtype.name, values.dtype))
    return {"dtype": tensor.dtype.name, "text": tensor_text(carried)}


def real_leaves(result: Any) -> list[tf.Tensor]:
    """The tensors in a result, with each complex one as its two parts."""
    leaves = tf.nest.flatten(result, expand_composites=True)
    tensors = [tf.convert_to_tensor(leaf) for leaf in leaves if leaf is not None]
    parts = [[tf.math.real(x), tf.math.imag(x)] if x.dtype.is_complex else x for x in tensors]
    return tf.nest.flatten(parts)


def gradient(f: Any, *xs: tf.Tensor) -> list[tf.Tensor]:
    """The gradient of a weighted sum of `f(*xs)`, as a saved train step would hold it."""
    with tf.GradientTape() as tape:
        tape.watch(xs)
        y = tf.reshape(f(*xs), [-1])
        total = tf.reduce_sum(y * tf.cos(tf.cast(tf.range(tf.size(y)), y.dtype)))
    return [tf.convert_to_tensor(g) for g in tape.gradient(total, xs)]


def trace(body: Any, args: list[tf.Tensor], unknown: int) -> Any:
    """A function of `args`, of which the first `unknown` sizes are left open."""
    shapes = [[None if i < unknown else n for i, n in enumerate(x.shape)] for x in args]
    specs = [tf.TensorSpec(shape, x.dtype) for shape, x in zip(shapes, args, strict=True)]
    f = tf.function(body, specs, autograph=False)
    f.get_concrete_function()
    return f


def resources_in(made: list[Any]) -> list[Any]:
    roots = [x for x in made if isinstance(x, tf.__internal__.tracking.Trackable)]
    reached = [x for root in roots for x in tf.train.TrackableView(root).descendants()]
    return [x for x in reached if isinstance(x, tf.saved_model.experimental.TrackableResource)]


def record(source: str, inputs: dict[str, str], folder: Path) -> list[Json]:
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(7)
    args = [make_input(*item) for item in inputs.items()]
    given = {**MODULES, "gradient": gradient, **dict(zip(inputs, args, strict=True))}
    setup, _, expression = source.rpartition("; ")
    scope = dict(given)
    exec(setup, scope)

    def body(*values: tf.Tensor) -> list[tf.Tensor]:
        return real_leaves(eval(expression, {**scope, **dict(zip(inputs, values, strict=True))}))

    if "layers." in setup:
        body(*args)
    functions = {"fixed": trace(body, args, 0)}
    # Where TensorFlow needs some sizes, as most layers do, only the batch is left open.
    for unknown in (sys.maxsize, 1) if any(x.shape.rank for x in args) else ():
        try:
            f = trace(body, args, unknown)
            f(*args)
        except Exception:  # noqa: BLE001
            continue
        functions["unknown"] = f
        break

    root = tf.Module()
    for name, f in functions.items():
        setattr(root, name, f)
    root.held = [v for f in functions.values() for v in f.get_concrete_function().variables]
    root.resources = resources_in([x for name, x in scope.items() if name not in given])
    tf.saved_model.save(root, folder, signatures={})
    return [
        {"name": name, "args": [*map(encode, args)], "results": [*map(encode, f(*args))]}
        for name, f in functions.items()
    ]


def main(file: str) -> None:
    tf.get_logger().setLevel("FATAL")
    warnings.simplefilter("ignore")
    for item in json.loads(Path(file).read_text()):
        folder = Path(item["folder"])
        # Another checkout may be filling the same cache.
        if folder.exists():
            continue
        draft = folder.with_suffix(f".{os.getpid()}")
        draft.mkdir(parents=True)
        (draft / "expression.txt").write_text(item["source"])
        try:
            outcome = {"calls": record(item["source"], item["inputs"], draft)}
        except Exception as error:  # noqa: BLE001
            outcome = {"error": f"{type(error).__name__}: {error}"}
        (draft / "calls.json").write_text(json.dumps(outcome))
        try:
            draft.rename(folder)
        except OSError:
            shutil.rmtree(draft)


if __name__ == "__main__":
    main(*sys.argv[1:])
