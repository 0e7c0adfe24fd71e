"""The ways in which a model is put together: initializers, savers, signatures and gradients."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.distribute.sharded_variable import ShardedVariable
from tensorflow.python.framework import function
from tensorflow.python.training.saver import BaseSaverBuilder

from models import Call, call, floats
from models.dataflow import session

v1 = tf.compat.v1
raw = tf.raw_ops


def save(opened: v1.Session, folder: Path, signatures: dict, as_text: bool = False, **options: object) -> None:
    """Each signature is a pair of dicts of tensors."""
    info = lambda ends: {key: v1.saved_model.build_tensor_info(x) for key, x in ends.items()}  # noqa: E731
    defs = {
        name: v1.saved_model.build_signature_def(info(inputs), info(outputs))
        for name, (inputs, outputs) in signatures.items()
    }
    builder = v1.saved_model.Builder(str(folder))
    builder.add_meta_graph_and_variables(opened, ["serve"], defs, **options)
    builder.save(as_text)


def run(opened: v1.Session, signatures: dict, name: str, **feeds: object) -> Call:
    inputs, outputs = signatures[name]
    result = opened.run(outputs, {inputs[key]: value for key, value in feeds.items()})
    args = [{key: np.asarray(value) for key, value in feeds.items()}]
    return {"path": f"signatures.{name}", "args": args, "result": result}


def edit(folder: Path, change: Callable) -> None:
    file = folder / "saved_model.pb"
    model = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    change(model.meta_graphs[0])
    file.write_bytes(model.SerializeToString(deterministic=True))


def reference(value: object, **options: object) -> tf.Variable:
    return v1.Variable(value, use_resource=False, **options)


def version_1_module(folder: Path) -> Iterator[Call]:
    """As a module of TensorFlow Hub: no saver and no main op, and a signature without shapes."""
    with session() as opened:
        x, word = v1.placeholder(tf.float32, [None, 3]), v1.placeholder(tf.string, [None])
        parts = v1.fixed_size_partitioner(2, axis=1)
        kernel = v1.get_variable("module/kernel", [3, 5], partitioner=parts, use_resource=False)
        scale = reference(2.0)
        local = [v1.GraphKeys.LOCAL_VARIABLES]
        shift = reference(scale.initialized_value() * 5, collections=local)
        entries = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])
        ids = v1.lookup.StaticHashTable(entries, -1).lookup(word)
        signatures = {"default": ({"x": x, "word": word}, {"y": x @ kernel + shift, "ids": ids})}
        opened.run(v1.global_variables_initializer())
        opened.run([v1.local_variables_initializer(), v1.tables_initializer()])
        save(opened, folder, signatures)
        words = np.array([b"b", b"z"], object)
        calls = [run(opened, signatures, "default", x=floats(2, 3), word=words)]

    def strip(meta: object) -> None:
        meta.ClearField("saver_def")
        signature = meta.signature_def["default"]
        for info in [*signature.inputs.values(), *signature.outputs.values()]:
            info.ClearField("tensor_shape")

    edit(folder, strip)
    return iter(calls)


def version_1_variables(folder: Path) -> Iterator[Call]:
    with session() as opened:
        x, at = v1.placeholder(tf.float32, [None]), v1.placeholder(tf.int32, [None])
        inputs = {"x": x, "at": at}
        log = reference([1.0], validate_shape=False)
        history = v1.Variable([1.0], shape=[None], use_resource=True)
        grown = {
            "log": v1.assign(log, tf.concat([log, x], 0), validate_shape=False),
            "history": history.assign(tf.concat([x, history], 0)).value(),
        }
        signatures = {"grow": (inputs, grown)}
        for name in ["update", "add", "sub", "mul", "div", "min", "max"]:
            resource = v1.Variable([4.0, -1.0, 0.5], use_resource=True)
            indices = tf.unique(at)[0] if name == "update" else at
            rows = x[: tf.size(indices)]
            slices = tf.IndexedSlices(rows, indices)
            results = {
                "reference": getattr(v1, f"scatter_{name}")(reference([4.0, -1.0, 0.5]), indices, rows),
                "resource": getattr(resource, f"scatter_{name}")(slices).value(),
            }
            signatures[name] = (inputs, results)
        others = {
            "nd_add": v1.scatter_nd_add(reference([1.0, 2.0, 3.0]), at[:, None], x),
            "nd_max": raw.ScatterNdMax(ref=reference([1.0, 2.0, 3.0]), indices=at[:, None], updates=x),
            "slice": reference([0.0] * 4)[1:].assign(x),
            "count": reference(0).count_up_to(2),
        }
        signatures["others"] = (inputs, others)
        opened.run(v1.global_variables_initializer())
        save(opened, folder, signatures)
        feeds = {"x": np.float32([2, -4, 0.25]), "at": np.int32([2, 0, 2])}
        return iter([run(opened, signatures, name, **feeds) for name in [*signatures] * 2])


def version_1_signatures(folder: Path) -> Iterator[Call]:
    with session() as opened:
        x = v1.placeholder(tf.float32, [None])
        rate = v1.placeholder_with_default(3.0, [])
        mask = v1.placeholder_with_default(tf.ones_like(x) * rate, [None])
        entries = v1.sparse_placeholder(tf.float32, [None, 3])
        rows = v1.ragged.placeholder(tf.float32, 1, [])
        weight = reference(4.0)
        signatures = {
            "defaults": ({"x": x, "rate": rate, "mask": mask}, {"y": x * rate + mask * weight}),
            "sparse": ({"s": entries}, {"dense": tf.sparse.to_dense(entries), "twice": entries * 2}),
            "ragged": ({"r": rows}, {"twice": rows * 2}),
        }
        opened.run(v1.global_variables_initializer())
        save(opened, folder, signatures, saver=v1.train.Saver([Negated(weight)]))
        given = [{}, {"rate": np.float32(5)}, {"mask": floats(2)}]
        return iter([run(opened, signatures, "defaults", x=floats(2), **more) for more in given])


class Negated(BaseSaverBuilder.SaveableObject):
    """Stores the negative of a variable, so that restoring it is more than an assignment."""

    def __init__(self, variable: tf.Variable) -> None:
        super().__init__(variable, [BaseSaverBuilder.SaveSpec(-variable, "", "negated")], "negated")

    def restore(self, tensors: list[tf.Tensor], shapes: object) -> tf.Tensor:
        return v1.assign(self.op, -tensors[0])


def version_1_as_text(folder: Path) -> Iterator[Call]:
    with tempfile.TemporaryDirectory() as scratch, session() as opened:
        word = v1.placeholder(tf.string, [None])
        Path(scratch, "words.txt").write_text("alpha\nbeta\n")
        words = tf.lookup.TextFileInitializer(f"{scratch}/words.txt", tf.string, -2, tf.int64, -1)
        ids = v1.lookup.StaticHashTable(words, -1).lookup(word)
        rows = tf.gather(reference(floats(3, 2)) + floats(2), ids + 1)
        outputs = {"rows": tf.maximum(rows, -np.inf), "quoted": word + b'"\\\xff\n', "big": ids + 2**62}
        signatures = {"serving_default": ({"word": word}, outputs)}
        opened.run([v1.global_variables_initializer(), v1.tables_initializer()])
        assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        save(opened, folder, signatures, as_text=True, assets_collection=assets)
        yield run(opened, signatures, "serving_default", word=np.array([b"beta", b"x"], object))


def version_1_tags(folder: Path) -> Iterator[Call]:
    builder = v1.saved_model.Builder(str(folder))
    for tags, factor in [(["train"], 200.0), (["serve", "tpu"], 20.0), (["serve", "gpu"], 2.0)]:
        with session() as opened:
            x = v1.placeholder(tf.float32, [])
            signatures = {"scale": v1.saved_model.predict_signature_def({"x": x}, {"y": x * factor})}
            if "train" in tags:
                builder.add_meta_graph_and_variables(opened, tags, signatures)
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save()
    loaded = tf.saved_model.load(str(folder), ["gpu", "serve"])
    yield call(loaded, "signatures.scale", x=tf.constant(1.0))


def version_1_gradients(folder: Path) -> Iterator[Call]:
    with session() as opened:
        x = v1.placeholder(tf.float32, [3])
        with opened.graph.gradient_override_map({"Round": "Identity", "Relu": "Softplus"}):
            rounded, guided = tf.round(x * 3), tf.nn.relu(x)
        gradient = function.Defun(tf.float32, tf.float32, func_name="slope")(lambda a, dy: dy * a * 7)
        square = function.Defun(tf.float32, func_name="square", grad_func=gradient)(lambda a: a * a)
        cube = function.Defun(tf.float32, func_name="cube")(lambda a: a * a * a)
        results = {"rounded": rounded, "defun": square(x), "plain": cube(x)}
        results |= {f"{name}_gradient": tf.gradients(y * y, x)[0] for name, y in results.items()}
        signatures = {name: ({"x": x}, {"y": y}) for name, y in (results | {"guided": guided}).items()}
        save(opened, folder, signatures)
        values = floats(3)
        return iter([run(opened, signatures, name, x=values) for name in signatures])


def version_1_saved_again(folder: Path) -> Iterator[Call]:
    """A model of TensorFlow 1 inside one of TensorFlow 2, as many on TensorFlow Hub are."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "words.txt").write_text("alpha\nbeta\n")
        with session() as opened:
            word = v1.placeholder(tf.string, [None])
            words = tf.lookup.TextFileInitializer(f"{scratch}/words.txt", tf.string, -2, tf.int64, -1)
            ids = v1.lookup.StaticHashTable(words, -1).lookup(word)
            weight = v1.Variable(3.0, use_resource=True)
            y = v1.map_fn(lambda i: v1.cond(i < 0, lambda: -weight, lambda: weight * i), tf.cast(ids, tf.float32))
            opened.run(v1.global_variables_initializer())
            assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
            signatures = {"serving_default": ({"word": word}, {"y": y})}
            inner = Path(scratch, "inner")
            save(opened, inner, signatures, assets_collection=assets, main_op=v1.tables_initializer())
        root = tf.Module()
        root.inner = tf.saved_model.load(str(inner))
        score = lambda word: root.inner.signatures["serving_default"](word)["y"]  # noqa: E731

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.int32)])
        def total(word: tf.Tensor, n: tf.Tensor) -> tf.Tensor:
            result = tf.switch_case(n, [lambda: tf.reduce_max(score(word)), lambda: 0.0])
            for i in tf.range(n):
                if i > 0:
                    result += tf.reduce_sum(score(word))
            return result

        root.total = total
        tf.saved_model.save(root, folder)
    loaded = tf.saved_model.load(str(folder))
    for n in [0, 3]:
        yield call(loaded, "total", tf.constant(["beta", "beta", "other"]), tf.constant(n))


def signatures_and_state(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    vector = tf.TensorSpec([None], tf.float32)
    root.log = tf.Variable([1.0], shape=[None])
    root.anything = tf.Variable(1.0, shape=tf.TensorShape(None))
    root.push = tf.function(lambda x: root.log.assign(tf.concat([root.log, x], 0)) * 2, [vector])
    root.keep = tf.function(lambda x: root.anything.assign(x[None]) + 1, [vector])
    root.shards = ShardedVariable([tf.Variable(floats(2, 3)), tf.Variable(floats(1, 3))])
    root.rows = tf.function(lambda i: tf.nn.embedding_lookup(root.shards, i), [tf.TensorSpec([None], tf.int32)])
    root.twice = tf.function(lambda r: r * 2, [tf.RaggedTensorSpec([None, None, None, 2], tf.float32, 2)])

    three = tf.constant(3.0)

    @tf.function(input_signature=[vector, tf.TensorSpec([], tf.float32)])
    def scale(x: tf.Tensor, by: tf.Tensor = three) -> dict:
        return {"y": x * by}

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "words.txt").write_text("a\nb\n")
        words = lambda: tf.lookup.TextFileInitializer(f"{scratch}/words.txt", tf.string, -2, tf.int64, -1)  # noqa: E731
        root.tables = [tf.lookup.StaticHashTable(words(), default) for default in (-1, 99)]
        inner = tf.function(lambda word: [table.lookup(word) for table in root.tables])
        root.find = tf.function(lambda word: inner(word), [tf.TensorSpec([None], tf.string)])
        tf.saved_model.save(root, folder, {"scale": scale})
    loaded = tf.saved_model.load(str(folder))
    for x in [floats(2), floats(1)]:
        yield call(loaded, "push", tf.constant(x))
        yield call(loaded, "keep", tf.constant(x))
    yield call(loaded, "rows", tf.constant([2, 0]))
    # TensorFlow Serving fills in a signature's defaults, which Python's loader does not.
    yield call(scale, "", x=tf.constant([1.0, 2.0])) | {"path": "signatures.scale"}
    yield call(loaded, "signatures.scale", x=tf.constant([1.0]), by=tf.constant(5.0))


def traced(body: Callable) -> Callable:
    return tf.function(lambda x: body(x), [tf.TensorSpec([3])], autograph=False)


def gradient_module() -> tuple[tf.Module, list[str]]:
    root = tf.Module()
    root.weight, root.strength = tf.Variable(floats(3)), tf.Variable(0.5, trainable=False)

    @tf.custom_gradient
    def reverse(x):
        return tf.identity(x), lambda dy: -dy * root.strength

    @tf.custom_gradient
    def softplus(x):
        e = tf.exp(x)
        only_for_gradient = 1 / (1 + e)
        return tf.math.log(1 + e), lambda dy: dy * (1 - only_for_gradient)

    @tf.custom_gradient
    def pair(a, b, k):
        gradient = lambda first, second, _: (first * b + second * 5, None, None)  # noqa: E731
        return (a * b, a + b, k + 1), gradient

    @tf.custom_gradient
    def weighted(x):
        return x * root.weight, lambda dy, variables: (dy * 2, [dy * x * 3])

    @tf.custom_gradient
    def first_row(x):
        return x[:1], lambda dy: tf.IndexedSlices(dy * 4, tf.constant([2]), tf.shape(x))

    def in_loop(x):
        scale = tf.sin(x)

        @tf.custom_gradient
        def scaled(a):
            return a * scale, lambda dy: dy * scale * 2

        return tf.while_loop(lambda i, _: i < 2, lambda i, a: (i + 1, scaled(a)), (0, x))[1]

    bodies = {
        "reversed": lambda x: reverse(x) * 3,
        "stable": lambda x: softplus(x * 100),
        "straight_through": lambda x: tf.grad_pass_through(tf.round)(x * 3),
        "several": lambda x: tf.add_n(list(pair(x, tf.cos(x), tf.constant(1))[:2])),
        "weighted": weighted,
        "indexed": first_row,
        "in_loop": in_loop,
        "swish": tf.nn.silu,
    }
    for name, body in bodies.items():
        setattr(root, name, traced(body))
    return root, list(bodies)


def custom_gradients(folder: Path) -> Iterator[Call]:
    """Beside each result is the gradient of the sum of its squares, by `x` and by the weight."""
    root, names = gradient_module()
    tf.saved_model.save(root, folder)
    x = tf.constant([0.3, -1.2, 0.4])
    for name in names:
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(getattr(root, name)(x) ** 2)
        gradients = tape.gradient(loss, [x, root.weight], unconnected_gradients="zero")
        yield call(root, name, x) | {"gradients": [tf.convert_to_tensor(g) for g in gradients]}


def unsaved_gradients(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    root.rounded = traced(tf.grad_pass_through(tf.round))
    tf.saved_model.save(root, folder, options=tf.saved_model.SaveOptions(experimental_custom_gradients=False))
    yield call(root, "rounded", tf.constant(floats(3)))


STRUCTURES = [version_1_module, version_1_variables, version_1_signatures, version_1_tags]
STRUCTURES += [version_1_as_text]
STRUCTURES += [version_1_gradients, version_1_saved_again, signatures_and_state]
STRUCTURES += [custom_gradients, unsaved_gradients]
