"""Ops that parse records: tf.Example, tf.SequenceExample, CSV and serialized tensors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, Refused, each_input, parts

io, raw = tf.io, tf.raw_ops
NONE = np.array([], object)
KINDS = {"f": "float_list", "i": "int64_list", "s": "bytes_list"}


def feature(key: str, values: list | None) -> dict:
    """The first letter of a key gives its kind. None is a feature of no kind."""
    return {} if values is None else {KINDS[key[0]]: {"value": values}}


def example(lists: dict | None = None, **context: list | None) -> bytes:
    steps = {key: {"feature": [feature(key, s) for s in each]} for key, each in (lists or {}).items()}
    message = tf.train.SequenceExample(
        context={"feature": {key: feature(key, values) for key, values in context.items()}},
        feature_lists={"feature_list": steps} if lists else None,
    )
    return message.SerializeToString(deterministic=True)


FULL = example(f=[1.5, np.nan], i=[-(2**63), 2**63 - 1, 0, 4], s=[b"\xff", b""], f2=[3.0])
BARE = example(f=[0.0, -np.inf], i=[], s=None)
# The second value of a key stands.
MERGED = FULL + example(i=[7, 8])
FEATURES = {
    "f": io.FixedLenFeature([2], tf.float32),
    "f2": io.FixedLenFeature([], tf.float32, 9.0),
    "i": io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True, default_value=-1),
    "s": io.VarLenFeature(tf.string),
    "r": io.RaggedFeature(tf.int64, "i2", row_splits_dtype=tf.int32),
}
WRONG_KIND = tf.train.Example(features={"feature": {"f": feature("i", [1, 2])}}).SerializeToString()
BAD = [example(f2=[1.0]), example(f=[1.0]), example(f=[1.0, 2.0], i=[1]), WRONG_KIND, FULL[:-1]]

STORY = example({"f": [[1, 2], [3, 4]], "i": [[5], [], [6, 7]], "s": [[b"a"], [b"b", b"c"]]}, i=[1])
SHORT = example({"f": [[5, 6]], "s2": [[b"x"]]}, s=[b"t"], i2=[3, 4])
CONTEXT = {"i": io.FixedLenFeature([], tf.int64, 0), "s": io.VarLenFeature(tf.string)}
LISTS = {
    "f": io.FixedLenSequenceFeature([2], tf.float32),
    "s2": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "i": io.VarLenFeature(tf.int64),
}


def first_examples(x: tf.Tensor) -> list:
    common = {"dense_defaults": [tf.zeros([0])], "sparse_types": [tf.string], "dense_shapes": [[2]]}
    keys = {"sparse_keys": ["s"], "dense_keys": ["f"]}
    return parts([
        raw.ParseExample(serialized=x, names=NONE, **keys, **common)[:],
        raw.ParseSingleExample(serialized=x[0], num_sparse=1, **keys, **common)[:],
    ])


def sequences(parse: object, x: tf.Tensor) -> list:
    context = CONTEXT | {"i2": io.RaggedFeature(tf.int64)}
    return parts(parse(x, context, LISTS | {"s": io.RaggedFeature(tf.string)}))


def first_sequences(x: tf.Tensor) -> list:
    common = {
        "context_sparse_keys": ["s"],
        "context_sparse_types": [tf.string],
        "context_dense_keys": ["i"],
        "context_dense_defaults": [np.int64(0)],
        "context_dense_shapes": [[]],
        "feature_list_sparse_keys": ["i"],
        "feature_list_sparse_types": [tf.int64],
        "feature_list_dense_keys": ["s2"],
        "feature_list_dense_types": [tf.string],
        "feature_list_dense_shapes": [[]],
        "feature_list_dense_missing_assumed_empty": ["s2"],
    }
    counts = {f"N{a}_{b}": 1 for a in ("context", "feature_list") for b in ("sparse", "dense")}
    return parts([
        raw.ParseSequenceExample(serialized=x, debug_name=NONE, **counts, **common)[:],
        raw.ParseSingleSequenceExample(serialized=x[0], debug_name="", **common)[:],
    ])


def records(x: tf.Tensor) -> list:
    defaults = [tf.zeros([0], tf.int32), np.float64(0.5), np.int64(-1), "none"]
    return io.decode_csv(x, defaults, na_value="NA")


def round_trip(x: tf.Tensor) -> list:
    text = io.serialize_tensor(x)
    return [text, io.parse_tensor(text, x.dtype)]


def sparse_round_trip(x: tf.Tensor) -> list:
    sparse = tf.sparse.from_dense(x)
    one, many = io.serialize_sparse(sparse), io.serialize_many_sparse(sparse)
    back = [raw.DeserializeSparse(serialized_sparse=y, dtype=x.dtype)[:] for y in (one, [many])]
    return parts([one, many, back, io.deserialize_many_sparse(many, x.dtype)])


def parsing_ops(folder: Path) -> Iterator[Call]:
    lines = ['1, 2.5e3 ,9223372036854775807,"a,""b"""', "-2,NA,,", '\n"3",inf,0,é', '4,,,"\n"']
    bad_lines = ["", "1,2,3", "1,2,3,4,5", ",1,1,a", "x,1,1,a", '1,1,1,a"', '1,1,1,"a', '1,1,1,"a"b']
    cases = {
        "ParseExampleV2": (
            lambda x: parts(io.parse_example(x, FEATURES)),
            *([[FULL, BARE, MERGED + example(i2=[1, 2])]], [[BARE]], [NONE]),
            *(Refused([[FULL, bad]]) for bad in BAD),
        ),
        "OneExample": (lambda x: parts(io.parse_single_example(x, FEATURES)), [FULL], [BARE]),
        "ParseExample": (first_examples, [[FULL, BARE]], [[BARE]]),
        "ParseSequenceExampleV2": (
            lambda x: sequences(io.parse_sequence_example, x),
            *([[STORY, SHORT]], [[example({"f": []})]]),
            *(Refused([[FULL[:0]]]), Refused([[example({"f": [[1.0]]})]])),
        ),
        "OneSequence": (lambda x: sequences(io.parse_single_sequence_example, x), [STORY], [SHORT]),
        "ParseSequenceExample": (first_sequences, [[STORY, SHORT]], [[SHORT]]),
        "DecodeCSV": (records, [lines], [NONE], *(Refused([[bad]]) for bad in bad_lines)),
        "SelectedColumns": (
            lambda x: io.decode_csv(x, ["", 0.0], ";", use_quote_delim=False, select_cols=[0, 2]),
            *([[['"a;b;1;c;d', ";;"]]], Refused([[["a;b"]]])),
        ),
        "SerializeFloats": (round_trip, [[[1.5, np.nan]]], [np.zeros([0, 2], np.float32)]),
        "SerializeStrings": (round_trip, [[b"", b"\xff"]], [NONE]),
        "SerializeBool": (round_trip, [True]),
        "ParseTensor": (
            lambda x: io.parse_tensor(x, tf.int32),
            [tf.make_tensor_proto(7, shape=[2, 2]).SerializeToString()],
            *(Refused([io.serialize_tensor(1.0).numpy()]), Refused([b"\xff"])),
        ),
        "SerializeSparse": (sparse_round_trip, [[[0, 1, 2], [0, 0, 0], [3, 0, 0]]], [[[0]]]),
    }
    return each_input(cases, folder)


SMALL = [parsing_ops]
