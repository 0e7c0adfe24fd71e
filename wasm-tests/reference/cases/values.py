"""Ops that pass values on, hold them or hand them out: graphs/values-reference.test.js does the same."""

import tempfile

import tensorflow as tf
from recorder import NUMBERS, TENSORS, Data, array, extremes, op, sample

TEST = "graphs/values-reference.test.js"
ops = tf.raw_ops


def updates():
    """A variable's value after each of a row of assignments."""
    for dtype in TENSORS:
        for shape in ([], [0], [2, 5]):
            steps = [("AssignVariableOp", sample(shape, dtype, seed=1))]
            if dtype in NUMBERS:
                steps += [(f"Assign{name}VariableOp", sample(shape, dtype)) for name in ("Add", "Sub", "Sub")]
            yield history(sample(shape, dtype), steps)
    yield history(extremes("int32"), [("AssignAddVariableOp", extremes("int32"))])


def history(initial, steps):
    variable = tf.Variable(initial)
    rows = []
    for name, value in steps:
        getattr(ops, name)(resource=variable.handle, value=value)
        after = ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
        rows.append({"op": name, "value": value, "after": after})
    return {"initial": initial, "steps": rows}


def session():
    """One graph with a constant, a placeholder, a call and both kinds of callback."""
    fed, seen = array([1.0, -2.0]), []

    def note(value):
        seen.append(value.copy())
        return value * 2

    with tf.Graph().as_default(), tf.compat.v1.Session() as run:
        x = tf.compat.v1.placeholder(tf.float32, [None])
        called = tf.function(lambda a: a + tf.constant(0.5), autograph=False)(x)
        pure = tf.compat.v1.py_func(lambda a: -a, [called], tf.float32, stateful=False)
        with tf.control_dependencies([tf.compat.v1.py_func(note, [pure], tf.float32)]):
            done = tf.no_op()
        result, _ = run.run([pure, done], {x: fed})
    return {"fed": fed, "result": result, "seen": seen}


def printed(text):
    with tempfile.NamedTemporaryFile() as file:
        ops.PrintV2(input=text, output_stream=f"file://{file.name}")
        return {"text": text, "printed": file.read().decode()}


def cases():
    for name in ("Identity", "StopGradient"):
        for dtype in TENSORS:
            for shape in ([], [0], [2, 3]):
                yield op(name, sample(shape, dtype))
    yield op("Identity", sample([3])).smooth()
    yield op("PreventGradient", sample([2]), message="why")

    variable_ops = ["ReadVariableOp", *(f"Assign{name}VariableOp" for name in ("", "Add", "Sub"))]
    yield Data("updates", list(updates()), TEST, variable_ops)
    graph_ops = ["Const", "Placeholder", "NoOp", "StatefulPartitionedCall", "PyFunc", "PyFuncStateless"]
    yield Data("session", session(), TEST, graph_ops)
    yield Data("printed", [printed(text) for text in ("é %s", "")], TEST, ["PrintV2"])
