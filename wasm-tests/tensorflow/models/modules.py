"""Models written with tf.Module and tf.function."""

import collections
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, floats

VECTOR = tf.TensorSpec([None])
SCALAR = tf.TensorSpec([])
COUNT = tf.TensorSpec([], tf.int32)
WORDS = tf.TensorSpec([None], tf.string)
Pair = collections.namedtuple("Pair", ["low", "high"])


def traced(body: object, *specs: object) -> tf.types.experimental.PolymorphicFunction:
    return tf.function(body, input_signature=specs)


def functions(folder: Path) -> Iterator[Call]:
    class Root(tf.Module):
        def __init__(self) -> None:
            self.scale = tf.Variable(2.0, name="scale")
            self.steps = tf.Variable(np.int64(0), trainable=False)
            self.words = tf.Variable(["a", "", "grüß\0"])
            self.layers = [tf.Variable(floats(2, 2)), {"bias": tf.Variable(floats(2))}]
            self.offset = tf.constant([10.0, 20.0])

        @tf.function(input_signature=[VECTOR])
        def __call__(self, x: tf.Tensor) -> tf.Tensor:
            return self.double(x) + 1

        @tf.function
        def double(self, x: tf.Tensor) -> tf.Tensor:
            return self.scale * x

        @tf.function
        def structured(self, items: list, training: bool = False, *, power: int = 1) -> dict:
            total = (2 * items[1][0]["a"] + items[1][1]) ** power
            return {"b": -total if training else total, "a": (Pair(total, total + 1), None)}

        @tf.function(input_signature=[tf.TensorSpec([None, 2])])
        def dense(self, x: tf.Tensor) -> tf.Tensor:
            return x @ self.layers[0] + self.layers[1]["bias"] + self.offset

        @tf.function(input_signature=[])
        def count(self) -> tuple:
            self.steps.assign_add(1)
            return self.steps.read_value(), self.words.read_value()

        @tf.function(input_signature=[tf.TensorSpec([2, 2])])
        def exotic(self, x: tf.Tensor) -> tf.Tensor:
            return tf.raw_ops.CholeskyGrad(l=x, grad=x) + tf.function(tf.linalg.sqrtm)(x)

    root = Root()
    root.sparse = traced(
        lambda x: tf.sparse.to_dense(x) * 2, tf.SparseTensorSpec([2, 2], tf.float32)
    )
    root.concrete = tf.function(lambda x, y: x - y).get_concrete_function(SCALAR, SCALAR)
    items = [6, [{"a": np.float32(10)}, np.float32(11)]]
    items = tf.nest.map_structure(lambda x: x if x == 6 else tf.constant(x), items)
    yield call(root, "", floats(3))
    yield call(root, "double", tf.constant(floats(2, 2)))
    yield call(root, "structured", items)
    yield call(root, "structured", items, True)
    yield call(root, "structured", items, training=True, power=2)
    yield call(root, "dense", floats(3, 2))
    yield call(root, "concrete", tf.constant(5.0), tf.constant(3.0))
    signatures = {"serving_default": root.dense, "both": root.concrete}
    tf.saved_model.save(root, folder, signatures)
    loaded = tf.saved_model.load(folder)
    yield call(loaded, "count")
    yield call(loaded, "count")
    yield call(loaded, "signatures.serving_default", x=tf.constant(floats(1, 2)))
    yield call(loaded, "signatures.both", y=tf.constant(1.0), x=tf.constant(4.0))


def control_flow(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    root.rate = tf.Variable(0.5)
    root.total = tf.Variable(0.0)

    def collatz(n: tf.Tensor) -> tf.Tensor:
        steps = 0
        while n != 1:
            if n % 2 == 0:  # noqa: SIM108
                n = n // 2
            else:
                n = 3 * n + 1
            steps += 1
        return steps

    def decay(xs: tf.Tensor) -> tf.Tensor:
        history = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
        state = 0.0
        for x in xs:
            if x > 100:
                break
            state = state * root.rate + x
            history = history.write(history.size(), state)
            root.total.assign_add(x)
        return history.stack(), root.total.read_value()

    def grow(n: tf.Tensor) -> tf.Tensor:
        x = tf.ones([1])
        for _ in tf.range(n):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(x, VECTOR.shape)])
            x = tf.concat([x, x * 2], 0)
        return x

    def cube(x: tf.Tensor) -> tf.Tensor:
        y = 1.0
        for _ in tf.range(3):
            y *= x
        return y

    def slope(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = cube(x)
            if x > 0:
                y = y * tf.sin(x)
        return tape.gradient(y, x)

    def pick(i: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        return tf.switch_case(i, [lambda: x + root.rate, lambda: -x, lambda: x * x])

    def checked(x: tf.Tensor) -> tf.Tensor:
        tf.debugging.assert_less(x, 100.0, "too large")
        tf.print("x is", x)
        return x

    root.checked = traced(checked, SCALAR)
    root.collatz = traced(collatz, COUNT)
    root.decay = traced(decay, VECTOR)
    root.grow = traced(grow, COUNT)
    root.cube = traced(cube, SCALAR)
    root.slope = traced(slope, SCALAR)
    root.pick = traced(pick, COUNT, SCALAR)
    root.scan = traced(lambda xs: tf.scan(lambda a, x: a * root.rate + x, xs), VECTOR)
    root.rows = traced(lambda m: tf.map_fn(tf.nn.softmax, m), tf.TensorSpec([None, None]))
    tf.saved_model.save(root, folder)
    yield call(root, "collatz", np.int32(27))
    yield call(root, "decay", np.float32([1, 2, 3, 200, 4]))
    yield call(root, "decay", np.float32([5]))
    yield call(root, "grow", np.int32(3))
    yield call(root, "cube", np.float32(2))
    yield from (call(root, "slope", np.float32(x)) for x in (2, -2))
    yield from (call(root, "pick", np.int32(i), np.float32(3)) for i in (0, 1, 2, 9))
    yield call(root, "scan", floats(4))
    yield call(root, "rows", floats(2, 3))


def tables(folder: Path) -> Iterator[Call]:
    lookup = tf.lookup
    with tempfile.TemporaryDirectory() as scratch:
        # TensorFlow keeps a byte order mark, drops carriage returns, and allows a repeated entry.
        Path(scratch, "words.txt").write_bytes(b"\xef\xbb\xbfalpha\r\nbeta \r\ngamma")
        Path(scratch, "prices.csv").write_bytes(b'1.5,"tea"\n2,milk\n2,milk\n9,unread\n')
        root = tf.Module()
        root.words = lookup.StaticHashTable(
            lookup.TextFileInitializer(f"{scratch}/words.txt", tf.string, -2, tf.int64, -1), -1
        )
        root.prices = lookup.StaticHashTable(
            lookup.TextFileInitializer(
                f"{scratch}/prices.csv", tf.string, 1, tf.float32, 0, vocab_size=3, delimiter=","
            ),
            0.0,
        )
        pairs = lookup.KeyValueTensorInitializer(["x", "y"], np.int64([0, 1]))
        root.buckets = lookup.StaticVocabularyTable(pairs, 5)
        root.unused = lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        root.find = traced(lambda keys: root.words.lookup(keys), WORDS)
        root.price = traced(lambda keys: root.prices.lookup(keys), WORDS)
        root.bucket = traced(lambda keys: root.buckets.lookup(keys), WORDS)
        tf.saved_model.save(root, folder, root.find)
    loaded = tf.saved_model.load(folder)
    yield call(loaded, "find", tf.constant(["gamma", "alpha", "\ufeffalpha", "beta", "beta "]))
    yield call(loaded, "price", tf.constant(["tea", '"tea"', "milk", "unread"]))
    yield call(loaded, "bucket", tf.constant(["y", "other", "x", "more"]))
    yield call(loaded, "signatures.serving_default", keys=tf.constant(["gamma"]))


def training(folder: Path) -> Iterator[Call]:
    """A train step that holds TensorFlow's own gradients."""
    root = tf.Module()
    root.weights = [tf.Variable(floats(*shape)) for shape in [(5, 3), (3, 4), (4,), (4, 3)]]

    def step(ids: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        table, first, bias, second = root.weights
        with tf.GradientTape() as tape:
            x = tf.reduce_mean(tf.gather(table, ids), 1)
            h = tf.nn.softplus(tf.nn.bias_add(x @ first, bias))
            h = h * tf.math.rsqrt(tf.reduce_sum(h * h, -1, keepdims=True)) + tf.sqrt(h)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, h @ second)
            losses += tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(labels, 3), x)
            loss = tf.reduce_mean(losses) + 0.01 * tf.nn.l2_loss(first)
        for weight, gradient in zip(root.weights, tape.gradient(loss, root.weights), strict=True):
            weight.assign_sub(0.1 * tf.convert_to_tensor(gradient))
        return loss

    root.step = traced(step, tf.TensorSpec([None, 2], tf.int32), tf.TensorSpec([None], tf.int32))
    tf.saved_model.save(root, folder)
    for _ in range(3):
        yield call(root, "step", np.int32([[0, 1], [4, 1], [2, 3]]), np.int32([2, 0, 1]))


def shards(folder: Path) -> Iterator[Call]:
    """Several data files, with one variable cut across them."""
    root = tf.Module()
    root.big = tf.Variable(floats(70, 3))
    root.small = tf.Variable(floats(3))
    root.half = tf.Variable(np.float16([0.1, -65504, 6e-8]))
    root.codes = tf.Variable(np.int8([-128, 5, 127]))

    def total(x: tf.Tensor) -> tuple:
        stored = tf.cast(root.half, tf.float32), tf.cast(root.codes, tf.float32)
        return root.big * x + root.small, *stored

    root.total = traced(total, SCALAR)
    root.narrow = traced(lambda x: tf.cast(tf.cast(x, tf.half) * root.half, tf.float32), SCALAR)
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=300)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(root, folder, options=options)
    yield call(root, "total", np.float32(2))


SMALL = [functions, control_flow, tables, training, shards]
