"""Lookup tables."""

import tempfile

import tensorflow as tf
from recorder import SIGNED, Data, Steps, array

KEYS = {
    "string": (["a", "", "é", "a\0"], [["a\0", "b"], ["", "A"], ["é", "a"]]),
    "int32": ([0, -1, 7, 2**31 - 1], [[2**31 - 1, 1], [-1, 8], [7, 0]]),
    "int64": ([0, -1, 7, 2**40], [[2**40, 2**32 + 7], [-1, 8], [7, 0]]),
}
# TensorFlow has kernels for some pairs of dtypes only.
VALUES = {
    "string": (*SIGNED, "bool", "string"),
    "int32": ("float32", "int32", "string"),
    "int64": ("int64", "string"),
}


def values_of(dtype):
    """Four values, and a default."""
    values = array(list("wxyz?") if dtype == "string" else [3, 0, 2, 1, 9], dtype)
    return values[:4], array(values[4], dtype)


def created(name, key_dtype="string", value_dtype="int32"):
    steps = Steps(name)
    # TensorFlow would give every unnamed table of these dtypes the same contents.
    table = steps.op("HashTableV2", key_dtype=key_dtype, value_dtype=value_dtype, shared_name=name)
    return steps, table[0]


def filled(name, keys, values, key_dtype="string", value_dtype="int32"):
    steps, table = created(name, key_dtype, value_dtype)
    fill = steps.op("LookupTableImportV2", table, array(keys, key_dtype), array(values, value_dtype))
    return steps, table, fill


# The bytes of a file, and the attributes of InitializeTableFromTextFileV2.
COLUMNS = {"key_index": 0, "value_index": 1}
ASSETS = (
    (b"alpha\nbeta\r\ngamma", {}),
    (b"a\rb\r\r\nc\r", {}),
    (b"a\rb\rc", {}),
    (b"a\n\r", {}),
    (b"a\n\n", {}),
    (b"a\n\r\nb", {}),
    (b"", {}),
    (b"a\na\n", {}),
    (b"\xef\xbb\xbfa\0\n\xff\n", {}),
    (b"\xff\xfea\0\n\0", {}),
    (b"a\nb\n\nc", {"vocab_size": 2}),
    (b"a\nb", {"vocab_size": 3}),
    (b"a\nb", {"offset": 5}),
    (b"a\t1\na\t1\n", COLUMNS),
    (b"a\t1\tx\n\t 2 \n", COLUMNS),
    (b"a\t1\nb\n", COLUMNS),
    (b"a\t1\n\t\n", COLUMNS),
    (b'"a",1\n', COLUMNS | {"delimiter": ","}),
)


def read_asset(index, content, attrs):
    """The entries in order of their values, with keys in hexadecimal; None if it is refused."""
    ops = tf.raw_ops
    table = ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name=f"asset {index}")
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        try:
            ops.InitializeTableFromTextFileV2(table_handle=table, filename=file.name, **attrs)
        except tf.errors.OpError:
            return None
    keys, values = ops.LookupTableExportV2(table_handle=table, Tkeys=tf.string, Tvalues=tf.int64)
    pairs = sorted(zip(values.numpy().tolist(), keys.numpy(), strict=True))
    return [[key.hex(), value] for value, key in pairs]


def assets():
    for index, (content, given) in enumerate(ASSETS):
        attrs = {"key_index": -2, "value_index": -1} | given
        yield {"hex": content.hex(), "attrs": attrs, "entries": read_asset(index, content, attrs)}


def mutable_tables():
    for key_dtype, (keys, queries) in KEYS.items():
        dtype = "int32" if key_dtype == "int32" else "string" if key_dtype == "int64" else "float32"
        values, default = values_of(dtype)
        keys, queries = array(keys, key_dtype), array(queries, key_dtype)
        steps = Steps(f"a mutable table from {key_dtype} to {dtype}")
        table = steps.op("AnonymousMutableHashTable", key_dtype=key_dtype, value_dtype=dtype)[0]
        steps.op("LookupTableFindV2", table, queries, default)
        for change in (
            ("LookupTableInsertV2", keys.reshape(2, 2), values.reshape(2, 2)),
            ("LookupTableInsertV2", keys[[0, 0, 3]], values[1:]),
            ("LookupTableRemoveV2", keys[[1, 1, 0]]),
            ("LookupTableImportV2", keys[1:2], values[:1]),
        ):
            steps.op(change[0], table, *change[1:])
            steps.op("LookupTableSizeV2", table)
            steps.op("LookupTableFindV2", table, keys, default)
        steps.op("LookupTableFindV2", table, keys, values).named("a default for each key")
        steps.op("LookupTableExportV2", table, Tkeys=key_dtype, Tvalues=dtype)
        steps.op("LookupTableInsertV2", table, keys, values[1:]).invalid("one value for each key")
        yield steps

    steps = Steps("a table of vectors")
    dtypes = {"key_dtype": "int64", "value_dtype": "string"}
    a, b, both = (array(keys, "int64") for keys in (1, 2, [1, 2]))
    table = steps.op("AnonymousMutableHashTableOfTensors", **dtypes, value_shape=[2])[0]
    steps.op("LookupTableInsertV2", table, both, [["1", "2"], ["3", ""]])
    steps.op("LookupTableRemoveV2", table, a)
    for keys in (b, both, both[:, None]):
        steps.op("LookupTableFindV2", table, keys, ["?", "!"])
    steps.op("LookupTableFindV2", table, both, [["w", "x"], ["y", "z"]])
    steps.op("LookupTableFindV2", table, both, ["?"]).invalid("does not suit")
    yield steps

    steps = Steps("a static table stays as it is")
    table = steps.op("AnonymousHashTable", key_dtype="string", value_dtype="int32")[0]
    steps.op("LookupTableImportV2", table, ["a"], [1])
    steps.op("LookupTableFindV2", table, ["a", "b"], -1)
    steps.op("LookupTableInsertV2", table, ["b"], [2]).invalid("not mutable")
    yield steps


def cases():
    yield from mutable_tables()
    yield Data("assets", list(assets()), "text/vocabulary.test.js")

    # TensorFlow exports in no particular order, so there is one entry.
    for name, count in (("an export", 1), ("an export after a repeated key", 2)):
        steps, table, _ = filled(name, ["a"] * count, ["x"] * count, value_dtype="string")
        steps.op("LookupTableExportV2", table, Tkeys="string", Tvalues="string")
        yield steps

    for key_dtype, (keys, queries) in KEYS.items():
        for dtype in VALUES[key_dtype]:
            values, default = values_of(dtype)
            steps, table, _ = filled(f"{key_dtype} to {dtype}", keys, values, key_dtype, dtype)
            steps.op("LookupTableSizeV2", table)
            for query in (queries, keys[0], []):
                steps.op("LookupTableFindV2", table, array(query, key_dtype), default)
            yield steps

    steps, _, fill = filled("a table with no keys", [], [])
    fill.differs("an empty table is harmless: every lookup misses")
    yield steps

    steps, table, _ = filled("a key repeated with its value", ["a", "b", "a"], [1, 2, 1])
    steps.op("LookupTableSizeV2", table)
    yield steps

    steps, _, fill = filled("a key repeated with another value", ["a", "b", "a"], [1, 2, 3])
    fill.invalid('"a" has different values at positions 0 and 2')
    yield steps

    steps, _, fill = filled("more keys than values", ["a", "b"], [1])
    fill.invalid("one value for each key")
    yield steps

    steps, table, _ = filled("an initializer that runs twice", ["a"], [1])
    steps.op("LookupTableImportV2", table, ["a"], [1])
    steps.op("LookupTableFindV2", table, "a", -1)
    steps.op("LookupTableImportV2", table, ["a", "b"], [1, 2]).invalid("already filled")
    yield steps

    steps, table, _ = filled("keys of the wrong dtype", ["a"], [1])
    steps.op("LookupTableFindV2", table, [1], -1).invalid("maps string to int32")
    yield steps

    steps, table = created("a table that was never filled")
    steps.op("LookupTableSizeV2", table)
    steps.op("LookupTableFindV2", table, "a", -1).invalid("not been filled")
    yield steps
