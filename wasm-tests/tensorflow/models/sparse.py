"""Ops on sparse and ragged tensors, with their gradients."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import sparse_ops

from models import Call, Refused, each_input, floats, parts

raw, sparse = tf.raw_ops, tf.sparse
long = np.int64
INF = np.inf

# The indices, values and shape of sparse matrices.
USUAL = [long([[0, 1], [0, 4], [2, 0], [2, 2], [2, 4]]), np.float32([1, -2, 3, 0.5, 2]), long([4, 5])]
EMPTY = [np.zeros([0, 2], long), np.float32([]), long([4, 5])]
EXTREME = [long([[0, 0], [1, 1], [1, 3], [3, 4]]), np.float32([-INF, -9, -3, INF]), long([4, 5])]
# Nothing that costs the dense size could run on this.
WIDE = [long([[0, 3], [0, 2**40 - 1], [3, 2**33]]), np.float32([1, 2, 3]), long([4, 2**40])]
UNORDERED = [USUAL[0][::-1], *USUAL[1:]]
OUTSIDE = Refused([long([[0, 0], [4, 1]]), np.float32([1, 2]), long([4, 5])])


def on_sparse(f: Callable) -> Callable:
    return lambda *given: parts(f(tf.SparseTensor(*given)))


def with_gradient(f: Callable, x: tf.Tensor) -> list:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
        total = tf.reduce_sum(tf.sin(y))
    return [y, tf.convert_to_tensor(tape.gradient(total, x))]


def values_gradient(f: Callable) -> Callable:
    return on_sparse(lambda x: with_gradient(lambda v: f(x.with_values(v)).values, x.values))


def reductions(x: tf.SparseTensor) -> list:
    settings = [(None, False), (0, False), ([-1], True), ([0, 1], True)]
    return [f(x, *each) for f in (sparse.reduce_sum, sparse.reduce_max) for each in settings]


def wide_reductions(x: tf.SparseTensor) -> list:
    both = (sparse.reduce_sum, sparse.reduce_max)
    return [[f(x, 1), f(x, 0, output_is_sparse=True), f(x, 1, True, True)] for f in both]


def against_another(x: tf.SparseTensor) -> list:
    other = tf.SparseTensor([[0, 0], [0, 4], [3, 4]], [-1.0, 5.0, 2.0], x.dense_shape)
    return [sparse.maximum(x, other), sparse.minimum(x, other)]


def against_dense(x: tf.SparseTensor) -> list:
    column = tf.constant([[2.0], [0.0], [-1.0], [4.0]])
    quotients = x.with_values(tf.cast(x.indices[:, 1] % 9, tf.int32) - 3)
    inputs = {"sp_indices": x.indices, "sp_values": quotients.values, "sp_shape": x.dense_shape}
    whole = raw.SparseDenseCwiseDiv(**inputs, dense=2)
    return [x * column, x / 2.0, sparse_ops.sparse_dense_cwise_add(x, column), whole]


def segments(table: tf.Tensor, rows: tf.Tensor, ids: tf.Tensor) -> list:
    return [
        with_gradient(lambda t, f=f, each=each: f(t, rows, ids, **each), table)
        for f in (sparse.segment_sum, sparse.segment_mean, sparse.segment_sqrt_n)
        for each in ({}, {"num_segments": 5, "sparse_gradient": True})
    ]


def dense_counts(x: tf.Tensor, weights: tf.Tensor) -> list:
    inputs = {"input": x, "size": 4}
    counted = {"values": x, "binary_output": False}
    return parts([
        raw.Bincount(arr=x, size=4, weights=weights),
        raw.DenseBincount(**inputs, weights=weights),
        raw.DenseBincount(**inputs, weights=weights, binary_output=True),
        raw.DenseBincount(input=x[0], size=0, weights=long([])),
        raw.DenseCountSparseOutput(**counted, weights=weights, minlength=9)[:],
        raw.DenseCountSparseOutput(**counted, weights=long([]), maxlength=2)[:],
    ])


def uneven_counts(values: tf.Tensor, splits: tf.Tensor) -> list:
    ragged = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
    weights = ragged.with_values(tf.cast(values % 7, tf.float32))
    x = ragged.to_sparse()
    return parts([
        [tf.math.bincount(y, maxlength=4, minlength=4, axis=-1, dtype=tf.int64) for y in (ragged, x)],
        sparse.bincount(ragged, weights, axis=-1),
        sparse.bincount(x, axis=-1, binary_output=True),
        sparse.bincount(x, axis=0),
    ])


def crossed(ids: tf.Tensor, splits: tf.Tensor, words: tf.Tensor) -> list:
    ragged = tf.RaggedTensor.from_row_splits(ids, splits, validate=False)
    x = ragged.to_sparse()
    lists = {"indices": [x.indices], "values": [x.values], "shapes": [x.dense_shape]}
    keyed = {"num_buckets": 1000, "strong_hash": False, "salt": [1, 2]}
    return parts([
        [sparse.cross([words, x]), sparse.cross([x, x, words], separator="")],
        [sparse.cross_hashed([x, words], *each) for each in ([0], [7, 5], [2**63 - 25])],
        raw.SparseCrossHashed(**lists, dense_inputs=[words], **keyed)[:],
        [tf.ragged.cross([words, ragged, x]), tf.ragged.cross_hashed([ragged, words], 100, 3)],
    ])


def set_results(a: tf.Tensor, b: tf.Tensor) -> list:
    x, y = sparse.from_dense(a), sparse.from_dense(b)
    operations = [tf.sets.union, tf.sets.intersection, tf.sets.difference]
    pairs = [(a, b), (a, y), (x, y)]
    results = [f(*pair) for f, pair in zip(operations, pairs, strict=True)]
    return parts([results, tf.sets.difference(a, b, aminusb=False), tf.sets.size(x)])


def sparse_tensor_ops(folder: Path) -> Iterator[Call]:
    usual = [USUAL, EMPTY, WIDE]
    table = floats(4, 2)
    words = [["a", ""], ["b", "c"], ["d", "é"]]
    cases = {
        "SparseConcat": (on_sparse(lambda x: [sparse.concat(i, [x, x, x]) for i in (0, -1)]), *usual),
        "SparseSlice": (
            on_sparse(lambda x: [sparse.slice(x, *box) for box in ([[0, 1], [3, 2**50]], [[5, 0], [1, 1]])]),
            *usual,
        ),
        "SparseSliceGrad": (values_gradient(lambda x: sparse.slice(x, [0, 1], [3, 3])), *usual),
        "SparseSplit": (on_sparse(lambda x: [sparse.split(x, 3, i) for i in (0, -1)]), USUAL, EMPTY),
        "SparseVariants": (on_sparse(lambda x: tf.map_fn(lambda row: row * 2, x)), *usual),
        "SparseReorder": (on_sparse(sparse.reorder), UNORDERED, EMPTY, WIDE),
        "SparseReshape": (
            on_sparse(lambda x: [sparse.reshape(x, s) for s in ([-1], [2, -1, 2])]),
            *(*usual, Refused([*EMPTY[:2], [3, 5]])),
        ),
        "SparseReduce": (on_sparse(reductions), UNORDERED, EMPTY, EXTREME),
        "SparseReduceSparse": (on_sparse(wide_reductions), *usual, EXTREME),
        "SparseSoftmax": (on_sparse(sparse.softmax), *usual, [USUAL[0], USUAL[1] * 900, USUAL[2]]),
        "SparseSparseMaximum": (on_sparse(against_another), *usual, EXTREME),
        "SparseDenseCwise": (on_sparse(against_dense), *usual, EXTREME),
        "SparseTensorDenseAdd": (on_sparse(lambda x: sparse.add(x, tf.ones([4, 5]))), USUAL, EMPTY, OUTSIDE),
        "SparseFillEmptyRows": (
            on_sparse(lambda x: sparse.fill_empty_rows(x, 7.0)),
            *(*usual, UNORDERED, [*EMPTY[:2], [0, 5]], OUTSIDE),
        ),
        "SparseFillEmptyRowsGrad": (
            lambda x, positions: raw.SparseFillEmptyRowsGrad(reverse_index_map=positions, grad_values=x)[:],
            *([floats(5), long([3, 0])], [[], []]),
        ),
        "SparseMatMul": (lambda x: tf.matmul(x, x, transpose_b=True, a_is_sparse=True), [table]),
        "SparseSegment": (
            segments,
            [table, [3, 0, 3, 3, 1], [0, 0, 0, 3, 3]],
            *(Refused([table, [4], [0]]), Refused([table, [0], [-1]])),
        ),
        "NoSparseSegments": (
            lambda *given: [sparse.segment_mean(*given), sparse.segment_sqrt_n(*given, 2)],
            *([table, [1], [1]], [table, [], []]),
        ),
        "Bincount": (
            dense_counts,
            *([[[1, 1, 2**31 - 1], [0, 3, 1]], np.float32([[1, -1, 2], [0, 4, 5]])], [[[0]], [[INF]]]),
            Refused([[[-1]], [[1]]]),
        ),
        "UnevenBincount": (uneven_counts, [long([1, 3, 1, 9, 0]), long([0, 3, 3, 5])]),
        "WideBincount": (lambda x: parts(sparse.bincount(x, axis=-1)), [long([[2**62, 5, 2**62]] * 3)]),
        "Cross": (
            crossed,
            [long([-1, 2**63 - 1, 5]), long([0, 2, 2, 3]), words],
            [[], [0, 0, 0, 0], words],
        ),
        "IntegerSets": (
            set_results,
            [long([[[3, 1, 1], [0, 0, 0]], [[-5, 2**62, 9], [4, 0, 4]]]), long([[[1, 7], [0, 2]], [[9, -5], [0, 0]]])],
            Refused([[[[1]]], [[[1], [2]]]]),
        ),
        "StringSets": (set_results, [words, [["a"], ["é"], [""]]], [[[""]], [[""]]]),
    }
    return each_input(cases, folder)


def nested(values: tf.Tensor, inner: tf.Tensor, outer: tf.Tensor) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_nested_row_splits(values, [outer, inner], validate=False)


def gathered(*given: tf.Tensor) -> list:
    *source, indices = given
    x = nested(*source)
    gradient = with_gradient(lambda v: tf.gather(x.with_flat_values(v), indices).flat_values, source[0])
    return parts([tf.gather(x, indices), tf.gather(x.values, tf.reshape(indices, [-1])), gradient])


def converted(*given: tf.Tensor) -> list:
    x = nested(*given)
    by_rows = tf.RaggedTensor.from_value_rowids(given[0], x.values.value_rowids(), 6, validate=False)
    dense = [x.to_tensor(), x.to_tensor([7, 8], shape=[2, None, 1, 2]), by_rows.to_tensor(9)]
    return parts([dense, x.to_sparse(), x.with_row_splits_dtype(tf.int32).to_tensor()])


def mapped(*given: tf.Tensor) -> list:
    x = nested(*given)
    rows = tf.RaggedTensorSpec([None, 2], tf.float32, ragged_rank=0)
    return parts([
        tf.map_fn(lambda row: row[::-1] * 2, x),
        tf.map_fn(lambda row: tf.reduce_sum(row, 0), x.values, fn_output_signature=tf.float32),
        tf.map_fn(lambda row: row.flat_values, x, fn_output_signature=rows),
    ])


def filled(rows: tf.Tensor, values: tf.Tensor) -> list:
    result = raw.RaggedFillEmptyRows(value_rowids=rows, values=values, nrows=4, default_value=7.0)
    inputs = {"reverse_index_map": result.reverse_index_map, "grad_values": result.output_values}
    return parts([result[:], raw.RaggedFillEmptyRowsGrad(**inputs)[:]])


def ragged_tensor_ops(folder: Path) -> Iterator[Call]:
    usual = [floats(5, 2), long([0, 2, 2, 3, 5]), long([0, 3, 3, 4])]
    empty = [np.zeros([0, 2], np.float32), [0, 0], [0, 1]]
    least = -(2**31)
    cases = {
        "IntegerRange": (
            lambda *bounds: parts(tf.ragged.range(*bounds)),
            *([[0, 5, 3, least], [4, 0, 0, -2], [3, -2, 1, 2**29]], [[], [], []]),
            *(Refused([[0], [1], [0]]), Refused([[0, 1], [1, 2, 3], [1, 1]])),
        ),
        "FloatRange": (
            lambda x: parts(tf.ragged.range(0.5, x, 0.25, row_splits_dtype=tf.int32)),
            *([[1.3, 0.5, -2.0, 1.0]], Refused([[INF]])),
        ),
        "RaggedGather": (
            gathered,
            *([*usual, [[2, 0, 0], [1, 1, 2]]], [*usual, np.zeros([2, 0], np.int32)], [*empty, [[0]]]),
            *(Refused([*usual, [[3]]]), Refused([*usual, [[-1]]])),
        ),
        "RaggedTensorTo": (converted, usual, empty, [empty[0], [0], [0]]),
        "RaggedVariants": (mapped, usual, empty),
        "RaggedFillEmptyRows": (filled, [long([0, 0, 2]), floats(3)], [[], []], Refused([[4], [1]])),
    }
    return each_input(cases, folder)


SMALL = [sparse_tensor_ops, ragged_tensor_ops]
