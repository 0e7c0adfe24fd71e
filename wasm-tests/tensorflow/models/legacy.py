"""What older models hold: TensorFlow 1 graphs, and ops that defun rewrites onto others."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, each_op, floats

v1 = tf.compat.v1
raw = tf.raw_ops


def version_1(folder: Path) -> Iterator[Call]:
    with tempfile.TemporaryDirectory() as scratch, tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        word = v1.placeholder(tf.string, [None], name="word")
        weights = v1.Variable(floats(3, 2), name="dense/kernel", use_resource=False)
        bias = v1.Variable(floats(2), name="dense/bias", use_resource=True)
        calls = v1.Variable(0, name="calls", use_resource=False, trainable=False)
        keep = v1.placeholder_with_default(0.5, [])
        y = raw.Add(x=x @ weights, y=bias) * keep
        Path(scratch, "words.txt").write_text("alpha\nbeta\ngamma\n")
        words = tf.lookup.TextFileInitializer(f"{scratch}/words.txt", tf.string, -2, tf.int64, -1)
        ids = v1.lookup.StaticHashTable(words, -1).lookup(word)
        signatures = {
            "serving_default": ({"x": x}, {"scores": tf.nn.softmax(y), "best": tf.argmax(y, 1)}),
            "ids": ({"word": word}, {"ids": ids, "calls": v1.assign_add(calls, 1)}),
        }
        predict = v1.saved_model.predict_signature_def
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {name: predict(*ends) for name, ends in signatures.items()},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
            saver=v1.train.Saver({"renamed": weights, "dense/bias": bias, "calls": calls}),
        )
        builder.save()
        feeds = {"x": floats(4, 3), "word": np.array([b"gamma", b"delta"], object)}
        for name in ["serving_default", "ids", "ids"]:
            inputs, outputs = signatures[name]
            result = session.run(outputs, {inputs[key]: feeds[key] for key in inputs})
            args = [{key: feeds[key] for key in inputs}]
            yield {"path": f"signatures.{name}", "args": args, "result": result}


def served(folder: Path, body: Callable[[tf.Tensor], tf.Tensor]) -> Iterator[Call]:
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        y = body(x)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x}, {"y": y})
        batch = floats(2, 3)
        result = session.run({"y": y}, {x: batch})
    yield {"path": "signatures.serving_default", "args": [batch], "result": result}


def version_1_partitioned(folder: Path) -> Iterator[Call]:
    def body(x: tf.Tensor) -> tf.Tensor:
        parts = v1.fixed_size_partitioner(2, axis=1)
        return x @ v1.get_variable("kernel", [3, 5], partitioner=parts, use_resource=False)

    return served(folder, body)


def version_1_frozen(folder: Path) -> Iterator[Call]:
    return served(folder, lambda x: x @ floats(3, 2))


def rewritten_ops(folder: Path) -> Iterator[Call]:
    image, channels = floats(2, 4, 6, 4), floats(4)
    a, b, zeros = floats(2, 3), floats(2, 3), np.float32([[0, 1, 0], [2, 0, 3]])
    whole, divisors = np.int32([7, -7, 7, -7, 0]), np.int32([2, 2, -2, -2, 5])
    first = image.transpose(0, 3, 1, 2)

    def norm(op: object, outputs: int, **attrs: object) -> object:
        def body(x: tf.Tensor, c: tf.Tensor) -> tuple:
            return op(x=x, scale=c, offset=-c, mean=c / 2, variance=c * c, **attrs)[:outputs]

        return body

    def norm_gradients(training: bool) -> object:
        def body(x: tf.Tensor, c: tf.Tensor) -> list:
            moments = [] if training else [c / 2, c * c]
            y = v1.nn.fused_batch_norm(x, c, c * c, *moments, is_training=training)[0]
            return tf.gradients(y * tf.sin(x), [x, c], stop_gradients=moments)

        return body

    def bicubic(x: tf.Tensor) -> list:
        settings = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
        return [raw.ResizeBicubic(images=x[:1, ..., :1], size=[7, 4], **each) for each in settings]

    def bincounts(ids: tf.Tensor, x: tf.Tensor) -> list:
        rows = tf.math.bincount(ids, x, maxlength=3, axis=-1)
        return [rows, tf.math.bincount(ids[0], minlength=5, binary_output=True)]

    def diagonals(x: tf.Tensor) -> list:
        return [tf.linalg.diag(x), tf.linalg.diag_part(x), tf.linalg.set_diag(x, x[:, 2])]

    ids = np.int32([[0, 3, 0], [2, 1, 1]])
    cases = {
        "Bounds": (lambda x: [tf.searchsorted(tf.sort(x), x, s) for s in ("left", "right")], ids),
        "Bucketize": (lambda x: raw.Bucketize(input=x, boundaries=[0, 1, 2.5]), zeros),
        "DenseBincount": (bincounts, ids, a),
        "Diagonals": (diagonals, a),
        "DynamicPartition": (lambda x, i: tf.dynamic_partition(x, i, 4), a, ids),
        "FusedBatchNormGradV3": (norm_gradients(False), image, channels),
        "FusedBatchNormGradV3Training": (norm_gradients(True), image, channels),
        "InTopKV2": (lambda x: tf.math.in_top_k([0, 0], x, 2), zeros),
        "Keyed": (lambda i: tf.random.stateless_normal([3], i[0, :2]), ids),
        "ResizeBicubic": (bicubic, image),
        "ReverseSequence": (lambda x: tf.reverse_sequence(x, [2, 0, 1], 0, 1), a),
        "Roll": (lambda x: tf.roll(x, [1, -4], [0, -1]), a),
        "Segments": (
            lambda x: [tf.math.segment_mean(x, [1, 1]), tf.math.segment_sum(x, [0, 2])],
            a,
        ),
        "SparseSegmentMean": (lambda x: tf.sparse.segment_mean(x, [1, 0, 1], [0, 0, 1]), a),
        "TensorScatterSub": (lambda x: tf.tensor_scatter_nd_sub(x, [[1]], x[:1]), a),
        "UniqueWithCounts": (lambda x: list(tf.unique_with_counts(x)), whole),
        "Add": (lambda x, y: raw.Add(x=x, y=y), a, b),
        "AddStrings": (lambda x: raw.Add(x=x, y="!"), np.array([b"a", b"b"], object)),
        "BatchMatMul": (lambda x: raw.BatchMatMul(x=x, y=x, adj_y=True), image),
        "BatchMatMulV3": (lambda x: raw.BatchMatMulV3(x=x, y=x, Tout=x.dtype, adj_x=True), image),
        "BatchToSpaceND": (lambda x: tf.batch_to_space(x, [1, 2], [[1, 0], [2, 1]]), image),
        "BiasAddChannelsFirst": (lambda x, c: tf.nn.bias_add(x, c, "NCHW"), first, channels),
        "BiasAddGrad": (lambda x: raw.BiasAddGrad(out_backprop=x), image),
        "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "x"), a),
        "ClipByValue": (lambda x: raw.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=0.5), a),
        "Concat": (lambda x, y: raw.Concat(concat_dim=1, values=[x, y]), a, b),
        "DepthToSpace": (lambda x: tf.nn.depth_to_space(x, 2), image),
        "Div": (lambda x, y: raw.Div(x=x, y=y), a, b),
        "DivIntegers": (lambda x, y: raw.Div(x=x, y=y), whole, divisors),
        "DynamicStitch": (lambda x, y: tf.dynamic_stitch([[0, 2], 2, 1], [x, y[0], y[1]]), a, b),
        "FusedBatchNorm": (norm(raw.FusedBatchNorm, 1, is_training=False), image, channels),
        "FusedBatchNormV3": (
            norm(raw.FusedBatchNormV3, 3, is_training=False, epsilon=0.01),
            image,
            channels,
        ),
        "FusedBatchNormV3Training": (
            norm(raw.FusedBatchNormV3, 3, exponential_avg_factor=0.25),
            image,
            channels,
        ),
        "FusedBatchNormV3ChannelsFirst": (
            norm(raw.FusedBatchNormV3, 3, data_format="NCHW"),
            first,
            channels,
        ),
        "Gather": (lambda x: raw.Gather(params=x, indices=[1, 1, 0]), a),
        "IdentityN": (lambda x, y: tf.identity_n([x, y]), a, whole),
        "Inv": (lambda x: raw.Inv(x=x), a),
        "L2Loss": (tf.nn.l2_loss, a),
        "LRN": (lambda x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75), image),
        "Mod": (lambda x, y: raw.Mod(x=x, y=y), whole, divisors),
        "MulNoNan": (lambda x, y: tf.math.multiply_no_nan(x / y, y), a, zeros),
        "ReciprocalGrad": (lambda x, y: raw.ReciprocalGrad(y=x, dy=y), a, b),
        "Rint": (lambda x: tf.math.rint(x), np.float32([0.5, 1.5, -2.5, 2.6])),
        "Select": (lambda x, y: raw.Select(condition=x > y, x=x, y=y), a, b),
        "SelectRows": (lambda c, x: raw.Select(condition=c, x=x, y=-x), np.array([1, 0], bool), a),
        "Snapshot": (lambda x: raw.PreventGradient(input=raw.Snapshot(input=x)), a),
        "Softsign": (
            lambda x, y: [tf.nn.softsign(x), raw.SoftsignGrad(gradients=y, features=x)],
            a,
            b,
        ),
        "SpaceToBatchND": (lambda x: tf.space_to_batch(x, [2, 3], [[1, 1], [0, 3]]), image),
        "SpaceToDepth": (lambda x: tf.nn.space_to_depth(x, 2), image),
        "TruncateDiv": (tf.truncatediv, whole, divisors),
        "UnsortedSegmentMin": (lambda x: tf.math.unsorted_segment_min(x, [2, 2], 3), a),
        "Xdivy": (lambda x: tf.math.xdivy(x, x * x), zeros),
        "Xlogy": (lambda x: [tf.math.xlogy(x, x), tf.math.xlog1py(x, x - 1)], zeros),
    }
    return each_op(cases, folder)


SMALL = [version_1, version_1_partitioned, version_1_frozen, rewritten_ops]
