"""Models that TensorFlow saves and defun must open.

Each is a function that saves one into a folder, and yields calls with TensorFlow's results.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

type Call = dict[str, Any]
type Model = Callable[[Path], Iterator[Call]]

rng = np.random.default_rng()


def reseed() -> None:
    rng.bit_generator.state = np.random.default_rng(7).bit_generator.state


def floats(*shape: int) -> np.ndarray:
    return rng.normal(size=shape).round(2).astype(np.float32)


def find(root: object, path: str) -> Any:
    for name in filter(None, path.split(".")):
        if isinstance(root, list | tuple):
            root = root[int(name)]
        else:
            root = root[name] if hasattr(root, "keys") else getattr(root, name)
    return root


def as_javascript(value: Any) -> Any:
    """A named tuple is an object there."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: as_javascript(item) for key, item in value.items()}
    return [as_javascript(item) for item in value] if isinstance(value, list | tuple) else value


def call(root: object, path: str, *args: object, **keywords: object) -> Call:
    """JavaScript passes the keywords as a last object."""
    result = as_javascript(find(root, path)(*args, **keywords))
    return {"path": path, "args": [*args, keywords] if keywords else args, "result": result}


class Refused(tuple):
    """Arguments that TensorFlow must raise an error for."""


def each_input(cases: dict[str, tuple], folder: Path) -> Iterator[Call]:
    """Calls each body, for which only ranks are known, on each of its lists of arguments.

    It is also saved with the shapes of the first list.
    """
    root = tf.Module()
    root.known, root.ranked = {}, {}
    for name, (body, first, *others) in cases.items():
        specs = [tf.TensorSpec.from_tensor(tf.constant(arg)) for arg in first]
        ranks = [tf.TensorSpec([None] * spec.shape.rank, spec.dtype) for spec in specs]
        root.known[name] = tf.function(body, specs, autograph=False)
        root.ranked[name] = tf.function(body, ranks, autograph=False)
        for group, given in [("known", first), *(("ranked", each) for each in [first, *others])]:
            args = [tf.constant(arg, spec.dtype) for arg, spec in zip(given, specs, strict=True)]
            path = f"{group}.{name}"
            try:
                recorded = call(root, path, *args)
            except tf.errors.OpError:
                if not isinstance(given, Refused):
                    raise
                recorded = {"path": path, "args": args, "fails": True}
            if isinstance(given, Refused) and "fails" not in recorded:
                raise ValueError(f"TensorFlow accepts {given} for {name}")
            yield recorded
    tf.saved_model.save(root, folder)


def parts(value: Any) -> list[tf.Tensor]:
    """The dense tensors that sparse and ragged ones are made of."""
    return tf.nest.flatten(value, expand_composites=True)


def each_op(cases: dict[str, tuple], folder: Path) -> Iterator[Call]:
    """Saves each body twice: with the shapes of its arguments known, and with only their ranks."""
    root = tf.Module()
    root.known, root.ranked = {}, {}
    for name, (body, *args) in cases.items():
        specs = [tf.TensorSpec.from_tensor(tf.constant(arg)) for arg in args]
        ranks = [tf.TensorSpec([None] * spec.shape.rank, spec.dtype) for spec in specs]
        for group, signature in [("known", specs), ("ranked", ranks)]:
            getattr(root, group)[name] = tf.function(body, signature, autograph=False)
            yield call(root, f"{group}.{name}", *args)
    tf.saved_model.save(root, folder)
