"""What NumPy and TensorFlow give, for more of our public functions of the same meaning."""

from collections.abc import Iterator
from math import inf, nan

import numpy as np
import tensorflow as tf

from recorder import Data, Entry, array, sample

type Call = dict[str, object]


def call(name: str, *args: object, gives: object, ranked: bool = False) -> Call:
    """As in functions.py. A call that is `ranked` needs the ranks of its tensors while tracing."""
    gives = gives if isinstance(gives, list | tuple) else np.asarray(gives)
    return {"name": name, "args": args, "gives": gives, "ranked": ranked}


def vectors() -> Iterator[Call]:
    v, m, batch = sample([3]), sample([3, 3]), sample([2, 3, 3])
    for a, b in ((v, v), (v, m), (m, v), (v, batch), (batch, v)):
        yield call("matmul", a, b, gives=a @ b, ranked=True)
    both = {"transposeA": True, "transposeB": True}
    yield call("matmul", v, m, both, gives=v @ m.T, ranked=True)
    yield call("matmul", m, v, both, gives=m.T @ v, ranked=True)
    for a, b in ((v, v), (m, m), (batch, m), (m, batch), (v, batch), (v[0], m), (v[:0], v[:0])):
        yield call("dot", a, b, gives=np.dot(a, b), ranked=True)
    for a, b in ((v, m), (array([1, 2]), array([3])), (v[:0], v)):
        yield call("outer", a, b, gives=np.outer(a, b))
    ids = array([4, 5])
    yield call("meshgrid", v, ids, gives=np.meshgrid(v, ids))
    yield call("meshgrid", v, gives=np.meshgrid(v))
    for indexing in ("xy", "ij"):
        grid = np.meshgrid(v, ids, v[:1], indexing=indexing)
        yield call("meshgrid", v, ids, v[:1], {"indexing": indexing}, gives=grid)


def statistics() -> Iterator[Call]:
    x, ids = sample([2, 3, 4], "float64") + 1e3, array([3, 0, 3, 1, 3])
    for name, function in (("std", np.std), ("variance", np.var)):
        yield call(name, x - 1e3, gives=function(x - 1e3))
        yield call(name, x, -1, gives=function(x, -1))
        options = {"axis": [0, 2], "keepDims": True, "correction": 1}
        yield call(name, x, options, gives=function(x, (0, 2), ddof=1, keepdims=True))
    yield call("bincount", ids, gives=tf.math.bincount(ids))
    yield call("bincount", ids[:0], gives=tf.math.bincount(ids[:0]))
    yield call("bincount", ids, sample([5]), gives=tf.math.bincount(ids, sample([5])))
    for least, most in ((6, 9), (0, 2), (3, 3)):
        counts = tf.math.bincount(ids, minlength=least, maxlength=most)
        yield call("bincount", ids.astype("int64"), {"minLength": least, "maxLength": most}, gives=counts)
    rows = sample([5, 2])
    yield call("segmentMin", rows, ids, 4, gives=tf.math.unsorted_segment_min(rows, ids, 4))
    yield call("segmentProd", rows, ids, 4, gives=tf.math.unsorted_segment_prod(rows, ids, 4))
    at, updates = ids[:, None], sample([5, 2], seed=1)
    yield call("scatterMin", rows, at, updates, gives=tf.tensor_scatter_nd_min(rows, at, updates))
    yield call("scatterMax", rows, at, updates, gives=tf.tensor_scatter_nd_max(rows, at, updates))
    unit = sample([5], low=0.1, high=0.9)
    for name in ("lgamma", "digamma", "erfinv"):
        yield call(name, unit, gives=getattr(tf.math, name)(unit))
    p, q = array([[0.0], [0.5]]), array([0.0, 2, inf])
    yield call("xlogy", p, q, gives=tf.math.xlogy(p, q))


def rearrangements() -> Iterator[Call]:
    x, words = sample([2, 3, 4]), sample([3], "string")
    for shift, axis in ((1, 0), (-5, -1), ([1, 2], [2, 1]), (1, [1, 1]), (2**40 + 1, 1)):
        yield call("roll", x, shift, {"axis": axis}, gives=np.roll(x, shift, axis))
    yield call("roll", x, 5, gives=np.roll(x, 5))
    yield call("roll", words, array(-(2**63), "int64"), array(-1), gives=np.roll(words, 1))
    yield call("roll", x[:0], 1, 0, gives=x[:0])
    for repeats, axis in ((2, 1), (0, -1), ([2, 0, 1], 1), (array([0, 3]), 0), (array(3), 0), ([2], 2)):
        yield call("repeat", x, repeats, axis, gives=np.repeat(x, repeats, axis))
    yield call("repeat", words[:, None], 2, gives=np.repeat(words, 2))
    table, values = array([-inf, 1, 1, 2.5, inf]), array([[1, 2, nan], [-inf, inf, 2.5]])
    rows, wanted = np.sort(sample([2, 3, 4], "int32")), sample([2, 3, 2], "int32")
    for side in ("left", "right"):
        for each in (values, values[0, 0], values[:0]):
            found = np.searchsorted(table, each, side).astype("int32")
            yield call("searchSorted", table, each, side, gives=found)
        yield call("searchSorted", rows, wanted, {"side": side}, gives=tf.searchsorted(rows, wanted, side))


def windows() -> Iterator[Call]:
    for axes, x, w in (
        (1, sample([2, 7, 2]), sample([3, 2, 3])),
        (3, sample([1, 5, 3, 4, 2]), sample([2, 1, 2, 2, 3])),
    ):
        name = f"conv{axes}d"
        strides, pads = [2, 1, 3][:axes], [[1, 2], [0, 0], [2, 0]][:axes]
        padded = np.pad(x, [[0, 0], *pads, [0, 0]])
        for options, source, attrs in (
            ({}, x, {}),
            ({"strides": strides, "padding": "same"}, x, {"strides": strides, "padding": "SAME"}),
            ({"dilations": 2, "padding": "same"}, x, {"dilations": 2, "padding": "SAME"}),
            ({"padding": pads}, padded, {}),
        ):
            inner = tuple(slice(before, -after or None) for before, after in pads) if source is padded else ()
            source = tf.constant(source)
            with tf.GradientTape() as tape:
                tape.watch(source)
                y = tf.nn.convolution(source, w, data_format=f"N{'DHW'[-axes:]}C", **attrs)
            yield call(name, x / 4, w, options, gives=y / 4)
            up = sample(y.shape) / 4
            back = tape.gradient(y, source, tf.constant(up))[:, *inner]
            for shape in (list(x.shape[1:-1]), array(x.shape)):
                yield call(f"{name}Transpose", up, w, shape, options, gives=back)
            if "strides" not in options:
                yield call(f"{name}Transpose", up, w, options, gives=back)
        for filters in (w[..., :1, :2], sample([*w.shape[:-2], 1, 4])):
            halves = zip(np.split(x / 4, 2, -1), np.split(filters, 2, -1), strict=True)
            yield call(name, x / 4, filters, gives=tf.concat([tf.nn.convolution(*each) for each in halves], -1))
        for kind, pool in (("max", tf.nn.max_pool), ("avg", tf.nn.avg_pool)):
            yield call(f"{kind}Pool{axes}d", x, 2, gives=pool(x, 2, 2, "VALID"))
            options = {"size": 3, "strides": strides, "padding": "same"}
            yield call(f"{kind}Pool{axes}d", x, options, gives=pool(x, 3, strides, "SAME"))
        low = np.pad(x, [[0, 0], *pads, [0, 0]], constant_values=-inf)
        yield call(f"maxPool{axes}d", x, 3, {"padding": pads}, gives=tf.nn.max_pool(low, 3, 3, "VALID"))


def cases() -> Iterator[Entry]:
    for group in (vectors, statistics, rearrangements, windows):
        yield Data(group.__name__, list(group()), "ops/functions.test.js")
