"""Mutable tables, and feature columns and embeddings of sparse ids."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, floats
from models.parsing import example

lookup, v1 = tf.lookup.experimental, tf.compat.v1


def changer(table: object, keys: tf.DType, values: tf.TensorSpec) -> object:
    spec = tf.TensorSpec([None], keys)

    @tf.function(input_signature=[spec, values, spec, spec])
    def change(added: tf.Tensor, new: tf.Tensor, removed: tf.Tensor, asked: tf.Tensor) -> list:
        before = table.lookup(asked)
        table.insert(added, new)
        table.remove(removed)
        return [before, table.lookup(asked), table.size()]

    return change


def mutable_tables(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    words, numbers, pairs = list("abcdé"), np.int64([0, 7, -(2**63), 2**40, 8]), floats(5, 2)
    kinds = {
        "scalars": (lookup.MutableHashTable(tf.string, tf.int64, -1), words, numbers),
        "vectors": (lookup.MutableHashTable(tf.int64, tf.float32, [0.5, 1.5]), numbers, pairs),
        "dense": (lookup.DenseHashTable(tf.string, tf.int64, 9, "", "-", 16), words, numbers),
        "dense_vectors": (lookup.DenseHashTable(tf.int64, tf.float32, [0, 0], -1, -2, 8), numbers, pairs),
        "anonymous": (
            lookup.MutableHashTable(tf.int64, tf.string, "?", experimental_is_anonymous=True),
            *(numbers, words),
        ),
    }
    root.tables, root.change = {}, {}
    for name, (table, keys, values) in kinds.items():
        table.insert(keys[:3], values[:3])
        table.remove(tf.constant(keys[1:2]))
        spec = tf.TensorSpec([None, *np.shape(values)[1:]], table.value_dtype)
        root.tables[name], root.change[name] = table, changer(table, table.key_dtype, spec)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64)])
    def count(keys: tf.Tensor) -> list:
        """Only the table that is not anonymous remembers the last call."""
        tables = [
            lookup.MutableHashTable(tf.int64, tf.int64, 0, checkpoint=False, experimental_is_anonymous=each)
            for each in (False, True)
        ]
        for table in tables:
            table.insert(keys, table.lookup(keys) + 1)
        return [tf.sort(table.export()[1]) for table in tables]

    root.count = count
    root.count_within = tf.function(count.python_function, count.input_signature)
    tf.saved_model.save(root, folder, signatures=root.count_within)
    for name, (_, keys, values) in kinds.items():
        keys, values = tf.constant(keys), tf.constant(values)
        yield call(root, f"change.{name}", keys[2:], values[:3], keys[:1], keys)
        yield call(root, f"change.{name}", keys[:0], values[:0], keys[3:], keys)
    for keys in ([1, 2], [2, 3]):
        yield call(root, "count", np.int64(keys))
    served = tf.saved_model.load(folder)
    for keys in ([1, 2], [2, 3]):
        yield call(served, "signatures.serving_default", keys=tf.constant(keys, tf.int64))


def serve(folder: Path, session: object, inputs: dict, outputs: dict, *feeds: dict) -> Iterator[Call]:
    v1.saved_model.simple_save(session, str(folder), inputs, outputs, v1.tables_initializer())
    for feed in feeds:
        result = session.run(outputs, {inputs[name]: value for name, value in feed.items()})
        yield {"path": "signatures.serving_default", "args": [feed], "result": result}


def version_1_tables(folder: Path) -> list[Call]:
    with tf.Graph().as_default(), v1.Session() as session:
        keys = v1.placeholder(tf.string, [None])
        tables = {
            "plain": lookup.MutableHashTable(tf.string, tf.int64, 0, name="plain"),
            "dense": lookup.DenseHashTable(tf.string, tf.int64, 0, "", "-", 8, name="dense"),
        }
        outputs = {}
        for name, table in tables.items():
            session.run(table.insert(["a", "b", "z"], np.int64([10, 20, 30])))
            session.run(table.remove(tf.constant(["z"])))
            with tf.control_dependencies([table.insert(keys, table.lookup(keys) + 1)]):
                outputs |= {name: table.lookup(keys), f"{name}_size": table.size()}
        feed = {"keys": np.array([b"b", b"c"], object)}
        return list(serve(folder, session, {"keys": keys}, outputs, feed, feed))


def feature_columns(folder: Path) -> list[Call]:
    fc = tf.feature_column
    with tf.Graph().as_default(), v1.Session() as session:
        word = fc.categorical_column_with_vocabulary_list("s", ["a", "b"], num_oov_buckets=2)
        age = fc.bucketized_column(fc.numeric_column("f", default_value=0.0), [-1, 2, 5])
        ids = fc.categorical_column_with_identity("i", 5, default_value=0)
        categories = [
            *(word, age, ids, fc.crossed_column([word, age, "s2"], 11)),
            fc.categorical_column_with_hash_bucket("s2", 7),
            fc.weighted_categorical_column(ids, "f2"),
        ]
        combiners = ["mean", "sum", "sqrtn"] * 2
        dense = [fc.indicator_column(each) for each in categories] + [
            fc.embedding_column(each, 2, combiner, max_norm=1.0)
            for each, combiner in zip(categories, combiners, strict=True)
        ]
        serialized = v1.placeholder(tf.string, [None])
        features = tf.io.parse_example(serialized, fc.make_parse_example_spec(dense))
        outputs = {
            "deep": v1.feature_column.input_layer(features, dense),
            "wide": v1.feature_column.linear_model(features, categories, units=2),
        }
        session.run(v1.tables_initializer())
        for variable in v1.global_variables():
            variable.load(floats(*variable.shape))
        rows = [example(s=[b"b", b"?"], f=[3], i=[1, 9], f2=[0.5, 2], s2=[b"x", b"x"]), b""]
        feeds = [{"examples": np.array(each, object)} for each in (rows, rows[1:])]
        return list(serve(folder, session, {"examples": serialized}, outputs, *feeds))


def embedding_bags(folder: Path) -> Iterator[Call]:
    """Its call also has the `gradients` of the sum of the sines of the result."""
    root = tf.Module()
    root.table = tf.Variable(floats(6, 3))
    specs = [tf.TensorSpec([None], tf.int64)] * 2 + [tf.TensorSpec([None])]

    def bags(ids: tf.Tensor, splits: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        ragged = tf.RaggedTensor.from_row_splits(ids, splits)
        x = ragged.to_sparse()
        scores = x.with_values(weights)
        both = tf.sparse.slice(tf.sparse.add(scores, scores), [0, 1], [9, 3])
        rows = tf.gather(root.table, ragged)
        return tf.add_n([
            tf.nn.safe_embedding_lookup_sparse(root.table, x, combiner="sqrtn"),
            tf.nn.safe_embedding_lookup_sparse(root.table, x, tf.sparse.softmax(scores)),
            tf.reduce_sum(tf.gather(rows, [2, 1, 0]).to_tensor(), 1),
            tf.map_fn(lambda row: tf.reduce_sum(row * row, 0), rows, fn_output_signature=tf.float32),
        ]) * tf.sparse.reduce_sum(both, 1, keepdims=True)

    root.bags = tf.function(bags, specs)
    tf.saved_model.save(root, folder)
    args = [tf.constant(x) for x in (np.int64([4, 1, 4, 0]), np.int64([0, 3, 3, 4]), floats(4))]
    with tf.GradientTape() as tape:
        tape.watch(args[2])
        total = tf.reduce_sum(tf.sin(bags(*args)))
    gradients = [tf.convert_to_tensor(g) for g in tape.gradient(total, [root.table, args[2]])]
    yield call(root, "bags", *args) | {"gradients": gradients}


SMALL = [mutable_tables, version_1_tables, feature_columns, embedding_bags]
