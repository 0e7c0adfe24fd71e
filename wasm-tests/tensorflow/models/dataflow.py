"""The control flow of TensorFlow 1: Switch and Merge, frames, TensorArrays and stacks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import control_flow_ops

from models import Call, floats

v1 = tf.compat.v1
raw = tf.raw_ops


@contextmanager
def session() -> Iterator[v1.Session]:
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as opened:
            yield opened
    finally:
        v1.enable_control_flow_v2()


def count(n: tf.Tensor, body: Callable, *state: object, **options: object) -> list:
    """The state after `n` steps of `body`, which takes the number of the step first."""
    step = lambda i, *rest: (i + 1, *tf.nest.flatten(body(i, *rest)))  # noqa: E731
    return list(v1.while_loop(lambda i, *_: i < n, step, (0, *state), **options)[1:])


def nested_conds(x, n):
    inner = lambda: v1.cond(n > 2, lambda: tf.sin(x), lambda: x * x)  # noqa: E731
    return v1.cond(n > 0, lambda: inner() * x, lambda: tf.ones_like(x))


def one_predicate(x, n):
    flag = n > 2
    for _ in range(2):
        again = lambda x=x: v1.cond(flag, lambda: tf.tanh(x), lambda: x)  # noqa: E731
        x = v1.cond(flag, again, lambda x=x: x * 0.5) + 1
    return x


def two_results(x, n):
    def both():
        shared = tf.reshape(tf.exp(x), [-1, 3])
        return shared * 2, shared + 1

    a, b = v1.cond(n > 0, both, lambda: (x, -x))
    return v1.cond(n > 2, lambda: a * a, lambda: a) + b


def cases(x, n):
    pairs = [(tf.equal(n, k), lambda k=k: x * float(k + 2)) for k in (0, 3)]
    return v1.case(pairs, lambda: tf.cos(x), exclusive=True)


def nested_loops(x, n):
    def outer(i, a):
        inner = lambda j, b: v1.cond(j < 1, lambda: tf.sin(b), lambda: b * x)  # noqa: E731
        return count(i + 1, inner, a)[0] + x

    return count(n, outer, x)[0]


def loop_in_cond(x, n):
    return v1.cond(n > 1, lambda: count(n, lambda _, a: tf.tanh(a * x), x)[0], lambda: x * 3)


def growing(x, n):
    def step(i, rows):
        last = v1.cond(i > 0, lambda: rows[-1], lambda: x[0])
        return tf.concat([rows, [last * x[1]]], 0)

    shapes = (tf.TensorShape([]), tf.TensorShape([None, 3]))
    return tf.concat([x, count(n, step, tf.zeros([0, 3]), shape_invariants=shapes)[0]], 0)


def mapped(x, n):
    return v1.map_fn(lambda row: tf.sin(row) * x[0], x) + v1.scan(lambda a, row: a * row, x)


def recurrent(x, n):
    kernel = v1.get_variable("kernel", initializer=floats(3, 3), use_resource=False)
    bias = v1.get_variable("bias", initializer=floats(3), use_resource=True)
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0], clear_after_read=False).unstack(x)

    def step(i, h, out):
        h = tf.tanh(h @ kernel + bias + rows.read(i % 2))
        return h, out.write(i, h)

    out = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return count(n + 1, step, tf.zeros([1, 3]), out)[1].stack()


def pieces(x, n):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False)
    parts = array.split(tf.reshape(x, [-1]), [2, 4])
    swapped = tf.TensorArray(tf.float32, 2, infer_shape=False)
    swapped = swapped.write(0, parts.read(1) ** 2).write(1, parts.read(0))
    return swapped.concat() * parts.concat() * tf.cast(parts.size(), tf.float32)


def gathered(x, n):
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False).scatter([2, 0], x)
    array = v1.cond(n > 0, lambda: array.write(1, x[0] * x[1]), lambda: array.write(1, -x[0]))
    return array.gather([1, 2, 1]) ** 2


SMOOTH = [nested_conds, one_predicate, two_results, cases, nested_loops, loop_in_cond, growing]
SMOOTH += [mapped, recurrent, pieces, gathered]


def mapped_twice(x, n):
    return v1.map_fn(lambda row: v1.map_fn(lambda item: item * row, row), x)


def second_order(x, n):
    slope = tf.gradients(nested_conds(x, n), x)[0]
    return tf.gradients(slope * slope, x)[0]


def merged_by_hand(x, n):
    low, rest = raw.Switch(data=x, pred=n > 0)
    middle, high = raw.Switch(data=rest, pred=n > 2)
    value, index = raw.Merge(inputs=[high * 2, low - 1, middle * middle])
    return value + tf.cast(index, tf.float32)


def constant_predicate(x, n):
    training = v1.placeholder_with_default(False, [])
    never = lambda: x + tf.ensure_shape(v1.py_func(abs, [x], tf.float32), x.shape)  # noqa: E731
    return count(n, lambda _, a: v1.cond(training, never, lambda: a + 1), x)[0]


def effects(x, n):
    calls = v1.Variable(0.0, use_resource=False)
    steps = v1.Variable(0.0, use_resource=True)

    def step(i, a):
        odd = v1.cond(i % 2 > 0, lambda: tf.group(v1.assign_add(calls, 1)), tf.no_op)
        with tf.control_dependencies([odd, steps.assign_add(2)]):
            return a + steps.read_value()

    # Otherwise TensorFlow may add to `steps` for one iteration before the last has read it.
    y = count(n, step, x, parallel_iterations=1)[0]
    with tf.control_dependencies([y]):
        return y + calls * 100


def reference_in_loop(x, n):
    total = v1.Variable(1.0, use_resource=False)
    step = lambda i, ref: (i + 1, v1.assign_add(ref, 2.0))  # noqa: E731
    start = (tf.constant(0), total._ref())
    return x * v1.while_loop(lambda i, _: i < n, step, start, parallel_iterations=1)[1]


def checked(x, n):
    def step(i, a):
        with tf.control_dependencies([v1.Assert(i < 5, ["too many steps:", i])]):
            return a * 2

    return count(n, step, x)[0]


def only_if_positive(x, n):
    return control_flow_ops.switch(x, n > -1)[1] * 2


OTHERS = [mapped_twice, merged_by_hand, constant_predicate, effects, reference_in_loop, checked]
OTHERS += [only_if_positive, second_order]


def serve(folder: Path, bodies: list[Callable]) -> Iterator[Call]:
    """Each body is a signature. So is the gradient of a smooth one, as TensorFlow builds it."""
    with session() as opened:
        inputs = {"x": v1.placeholder(tf.float32, [None, 3]), "n": v1.placeholder(tf.int32, [])}
        results = {}
        for body in bodies:
            with v1.variable_scope(body.__name__):
                y = results[body.__name__] = body(**inputs)
                if body in SMOOTH:
                    gradient = tf.gradients(tf.reduce_sum(tf.sin(y)), inputs["x"])[0]
                    results[f"{body.__name__}_gradient"] = tf.convert_to_tensor(gradient)
        opened.run(v1.global_variables_initializer())
        predict = v1.saved_model.predict_signature_def
        signatures = {name: predict(inputs, {"y": y}) for name, y in results.items()}
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(opened, ["serve"], signatures, strip_default_attrs=True)
        builder.save()
        x = floats(2, 3)
        calls = []
        for name, y in results.items():
            for n in np.int32([0, 2, 3]):
                result = opened.run({"y": y}, {inputs["x"]: x, inputs["n"]: n})
                args = [{"x": x, "n": np.array(n)}]
                calls.append({"path": f"signatures.{name}", "args": args, "result": result})
    return iter(calls)


def version_1_control_flow(folder: Path) -> Iterator[Call]:
    return serve(folder, SMOOTH + OTHERS)


def version_1_loops(folder: Path) -> Iterator[Call]:
    """Small enough to be fuzzed."""
    return serve(folder, [loop_in_cond, gathered])


SMALL = [version_1_control_flow, version_1_loops]
