"""What surrounds a network: text, images, boxes, sparse and ragged tensors, and volumes."""

import re
import string
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import sparse_ops

from models import Call, call, each_op, floats

LINES = np.array([b"Hi, you!<br />It's  a\tb", b"", "<br />\u00e9t\u00e9 42..\v".encode()], object)


def replacements(x: tf.Tensor) -> list:
    patterns = [
        r"<br />",
        r"\.",
        r"\s+",
        r"[[:punct:]\d]",
        r"[^a-z ]",
        r"[^\w]+",
        r"[^^a]",
        f"[{re.escape(string.punctuation)}]",
    ]
    return [tf.strings.regex_replace(x, pattern, "_") for pattern in patterns]


def padded_words(x: tf.Tensor) -> list:
    words = tf.strings.split(x)
    return [words.to_tensor(), words.to_tensor("?", shape=[None, 2]), words.to_tensor(shape=[4, 6])]


def padded_rows(x: tf.Tensor) -> list:
    inner = tf.RaggedTensor.from_row_splits(x, [0, 0, 3, 4, 4], validate=False)
    outer = tf.RaggedTensor.from_row_splits(inner, [0, 3, 3, 4], validate=False)
    return [inner.to_tensor(9), outer.to_tensor()]


def ragged_counts(ids: tf.Tensor) -> list:
    inputs = {"splits": [0, 0, 3, 4], "values": ids, "size": 3, "weights": tf.zeros([0])}
    return [tf.raw_ops.RaggedBincount(**inputs, binary_output=binary) for binary in (False, True)]


def sparse_results(x: tf.Tensor) -> list:
    sparse = tf.sparse.from_dense(x)
    filled, empty = tf.sparse.fill_empty_rows(sparse, 7.0)
    results = [tf.sparse.transpose(sparse), tf.sparse.reshape(sparse, [2, -1, 2]), filled]
    results += [sparse * x[0], sparse / 2.0, sparse_ops.sparse_dense_cwise_add(sparse, x[:, :1])]
    parts = [[each.indices, each.values, each.dense_shape] for each in results]
    return [parts, empty, tf.sparse.reduce_sum(sparse, 1, keepdims=True)]


def resized(x: tf.Tensor) -> list:
    methods = ["area", "bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
    aligned = tf.raw_ops.ResizeArea(images=x, size=[2, 3], align_corners=True)
    return [aligned, *(tf.image.resize(x, [2, 5], each, antialias=True) for each in methods)]


def crops(x: tf.Tensor) -> list:
    boxes = [[0.1, 0.2, 0.9, 1.3], [1.0, 0.7, 0.0, 0.0]]
    settings = [([2, 3], "bilinear"), ([1, 2], "bilinear"), ([2, 3], "nearest")]
    return [tf.image.crop_and_resize(x, boxes, [1, 0], *each, 5.0) for each in settings]


def suppressed(boxes: tf.Tensor, scores: tf.Tensor) -> list:
    settings = [(20, 0.1), (3, 0.5), (20, 0.3, 0.0), (20, 0.5, 9.0)]
    return [tf.image.non_max_suppression(boxes, scores, *each) for each in settings]


def patches(x: tf.Tensor) -> list:
    return [
        tf.image.extract_patches(x, [1, 2, 2, 1], [1, 3, 2, 1], [1, 1, 2, 1], padding)
        for padding in ("SAME", "VALID")
    ]


def volumes(x: tf.Tensor, kernel: tf.Tensor) -> list:
    strides = [1, 2, 1, 3, 1]
    return [
        [
            tf.raw_ops.Conv3D(input=x, filter=kernel, strides=strides, padding=padding),
            tf.nn.max_pool3d(x, [1, 3, 2, 2, 1], strides, padding),
            tf.nn.avg_pool3d(x, [1, 3, 2, 2, 1], strides, padding),
        ]
        for padding in ("SAME", "VALID")
    ]


def shuffled(x: tf.Tensor) -> list:
    y = tf.random.shuffle(x)
    return [tf.sort(y), tf.reduce_all(x == y)]


def preprocessing_ops(folder: Path) -> Iterator[Call]:
    images, rows = floats(2, 5, 4, 2), floats(4, 2)
    holes = np.float32([[0, 1, 2, 0], [0, 0, 0, 0], [3, 0, 0, 4]])
    ids = [0, 0, 2, 2]
    cases = {
        "AdjustContrastv2": (lambda x: tf.image.adjust_contrast(x, 2.0), images),
        "CropAndResize": (crops, images),
        "EuclideanNorm": (lambda x: tf.math.reduce_euclidean_norm(x, 1, True), rows),
        "ExtractImagePatches": (patches, images),
        "NonMaxSuppressionV3": (suppressed, floats(12, 4), floats(12)),
        "RaggedBincount": (ragged_counts, np.int32([1, 1, 5, 0])),
        "RaggedRows": (padded_rows, rows),
        "RaggedWords": (padded_words, LINES),
        "RandomShuffle": (shuffled, np.arange(30, dtype=np.int32)),
        "Resizing": (resized, images[:1]),
        "SegmentMax": (lambda x: [tf.math.segment_max(x, ids), tf.math.segment_min(x, ids)], rows),
        "Sparse": (sparse_results, holes),
        "StaticRegexReplace": (replacements, LINES),
        "Volumes": (volumes, floats(2, 5, 3, 4, 2), floats(2, 2, 3, 2, 2)),
    }
    return each_op(cases, folder)


def partial_assignments(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    root.v = tf.Variable(floats(3, 4))

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def update(x: tf.Tensor) -> tf.Tensor:
        root.v[1, ::-2].assign(x)
        root.v.scatter_nd_update([[0, 1], [2, 2]], x)
        root.v.scatter_nd_add([[0, 0], [0, 0]], x)
        root.v.scatter_nd_sub([[2, 3], [1, 1]], x)
        return root.v.read_value()

    root.update = update
    tf.saved_model.save(root, folder)
    yield call(root, "update", floats(2))
    yield call(root, "update", floats(2))


SMALL = [preprocessing_ops, partial_assignments]
