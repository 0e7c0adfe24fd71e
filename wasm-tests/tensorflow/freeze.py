"""Freezes graphs as people do, and records what TensorFlow computes with them.

freeze.py FOLDER   writes FOLDER/NAME.pb, NAME.pbtxt, and NAME.json with the values of some nodes
"""

import json
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

v1 = tf.compat.v1
PICTURES = np.random.default_rng(1).normal(size=(2, 32, 32, 3)).astype("float32")


def weights(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(scale=0.3, size=shape).astype("float32")


def inputs_of(kernel: tuple[int, ...]) -> int:
    """How many values each output of a kernel sums. A depthwise one has one output per channel."""
    return kernel[0] * kernel[1] * (1 if kernel[3] == 1 else kernel[2])


def from_keras() -> v1.GraphDef:
    keras.utils.set_random_seed(1)
    model = keras.applications.MobileNet((32, 32, 3), alpha=0.25, weights=None, classes=10)
    # As initialized, each layer would shrink its input, and the last ones would see only zeros.
    for variable in model.trainable_variables:
        if variable.name == "kernel":
            variable.assign(weights(*variable.shape) / 0.3 * np.sqrt(2 / inputs_of(variable.shape)))
    spec = tf.TensorSpec((None, 32, 32, 3))
    concrete = tf.function(lambda x: model(x)).get_concrete_function(spec)
    return convert_variables_to_constants_v2(concrete).graph.as_graph_def()


def from_session() -> v1.GraphDef:
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, (None, 32, 32, 3), name="x")
        y = tf.nn.conv2d(x, v1.Variable(weights(3, 3, 3, 4)), 2, "SAME")
        y = tf.nn.leaky_relu(tf.nn.bias_add(y, weights(4)), 0.1)
        y = tf.nn.conv2d(y, v1.Variable(weights(3, 3, 4, 4)), 1, "VALID")
        y = v1.nn.fused_batch_norm(y, *[weights(4) + i for i in range(4)], is_training=False)[0]
        y = tf.nn.relu6(y)
        # On a batch of several images, TensorFlow's kernel disagrees with the ops that it fuses.
        first = tf.raw_ops.FusedResizeAndPadConv2D(
            input=y[:1],
            size=[9, 9],
            paddings=[[0, 0], [1, 2], [2, 1], [0, 0]],
            filter=weights(2, 2, 4, 4),
            mode="REFLECT",
            strides=[1, 2, 2, 1],
            padding="VALID",
            resize_align_corners=True,
        )
        y = tf.reduce_mean(y, (1, 2)) + tf.reduce_mean(first, (1, 2))
        y = tf.nn.elu(tf.nn.bias_add(y @ weights(4, 5), weights(5)))
        tf.identity(y, name="y")
        session.run(v1.global_variables_initializer())
        return v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])


def fused(graph_def: v1.GraphDef) -> v1.GraphDef:
    """Runs the passes that TensorFlow.js's converter runs."""
    for node in graph_def.node:
        node.device = "/device:CPU:0"
    meta = v1.MetaGraphDef(graph_def=graph_def)
    meta.collection_def["train_op"].node_list.value.append(graph_def.node[-1].name)
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(["constfold", "dependency", "remap"])
    return tf_optimizer.OptimizeGraph(config, meta)


def record(place: Path, graph_def: v1.GraphDef) -> None:
    place.with_suffix(".pb").write_bytes(graph_def.SerializeToString())
    place.with_suffix(".pbtxt").write_text(str(graph_def))
    inner = [node for node in graph_def.node if node.input and node.op != "NoOp"]
    fetches = {node.name: f"{node.name}:0" for node in inner}
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        values = session.run(fetches, {"x:0": PICTURES})
    # Some elements from all over each tensor stand for it.
    nodes = {name: value.ravel()[::97].tolist() for name, value in values.items()}
    ops = sorted({node.op for node in inner})
    recorded = {"x": PICTURES.tolist(), "nodes": nodes, "ops": ops}
    place.with_suffix(".json").write_text(json.dumps(recorded))


def main(folder: str) -> None:
    tf.get_logger().setLevel("ERROR")
    record(Path(folder, "mobilenet"), from_keras())
    record(Path(folder, "session"), from_session())
    record(Path(folder, "fused"), fused(from_session()))


if __name__ == "__main__":
    main(*sys.argv[1:])
