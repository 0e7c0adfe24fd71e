"""The ops on images and of neural networks that the loader builds itself, and their gradient ops."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, each_op, floats

raw = tf.raw_ops
ONES = [1, 1, 1, 1]


def spoiled(x: np.ndarray) -> np.ndarray:
    """A copy with a NaN in one corner, and infinities far from it."""
    x = x.copy()
    x.flat[[0, x.size // 2 + 1, -1]] = math.nan, -math.inf, math.inf
    return x


def with_gradients(f: Callable[..., object]) -> Callable[..., list]:
    """`f`, and the gradient ops that a train step would hold for its first result."""

    def both(*xs: tf.Tensor) -> list:
        with tf.GradientTape() as tape:
            tape.watch(xs)
            results = tf.nest.flatten(f(*xs))
            y = tf.reshape(results[0], [-1])
            total = tf.reduce_sum(y * tf.cos(tf.cast(tf.range(tf.size(y)), y.dtype)))
        return [*results, *tape.gradient(total, xs)]

    return both


def resized(x: tf.Tensor) -> list:
    methods = ["area", "bicubic", "lanczos3", "gaussian"]
    sharp = [tf.image.resize(x, [3, 7], "bicubic"), raw.ResizeBicubic(images=x, size=[3, 2], align_corners=True)]
    return [*sharp, *(tf.image.resize(x, [5, 4], each, antialias=True) for each in methods)]


def scaled(x: tf.Tensor) -> list:
    moved = {"size": [3, 4], "scale": [0.5, 1.3], "translation": [1.5, -0.7]}
    return [raw.ScaleAndTranslate(images=x, kernel_type=each, **moved) for each in ("keyscubic", "box", "lanczos1")]


def colors(x: tf.Tensor) -> list:
    adjusted = [tf.image.adjust_hue(x, -0.7), tf.image.adjust_saturation(x, 1.6), tf.image.adjust_contrast(x, 2.0)]
    return [tf.image.rgb_to_hsv(x), tf.image.hsv_to_rgb(x), *adjusted]


def warped(x: tf.Tensor) -> list:
    given = {"images": x, "transforms": [[-1.9, 0.7, 2.4, -0.6, 2.1, -3.3, 0.02, -0.5]], "output_shape": [3, 4]}
    return [
        raw.ImageProjectiveTransformV3(**given, fill_value=7, interpolation="BILINEAR"),
        raw.ImageProjectiveTransformV2(**given, interpolation="NEAREST", fill_mode="REFLECT"),
    ]


def glimpses(x: tf.Tensor) -> list:
    offsets = [[-0.4, 0.9], [1.2, 0.3]]
    settings = [(True, True), (False, True), (True, False), (False, False)]
    first = raw.ExtractGlimpse(input=x, size=[2, 3], offsets=offsets, uniform_noise=False, noise="zero")
    return [first, *(tf.image.extract_glimpse(x, [2, 3], offsets, *each, noise="zero") for each in settings)]


def outlined(x: tf.Tensor) -> list:
    boxes = [[[0.1, 0.0, 0.8, 0.7], [-0.5, 0.4, 0.6, 1.9], [0.9, 0.9, 0.1, 0.1]]]
    colors = [[1, 2, 3, 4], [5, 6, 7, 8]]
    return [tf.image.draw_bounding_boxes(y, boxes, c) for y in (x, x[..., :1]) for c in (colors, None)]


def suppressed(boxes: tf.Tensor, scores: tf.Tensor) -> list:
    given = {"boxes": boxes, "scores": scores, "max_output_size": 9, "iou_threshold": 0.1}
    padded = raw.NonMaxSuppressionV4(**given, score_threshold=0.0, pad_to_max_output_size=True)
    return [raw.NonMaxSuppression(**given), raw.NonMaxSuppressionV2(**given), *padded]


def patches(x: tf.Tensor) -> list:
    volume = tf.extract_volume_patches(x[None], [1, 2, 2, 1, 1], [1, 1, 3, 2, 1], "SAME")
    return [volume, tf.image.extract_patches(x, [1, 2, 1, 1], [1, 2, 3, 1], [1, 2, 1, 1], "SAME")]


def dilated(x: tf.Tensor, kernel: tf.Tensor) -> list:
    shrunk = tf.nn.erosion2d(x, kernel, ONES, "VALID", "NHWC", ONES)
    return [tf.nn.dilation2d(x, kernel, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]), shrunk]


def pooled(x: tf.Tensor) -> list:
    return [
        raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"),
        tf.nn.max_pool(x, 2, 2, "VALID"),
    ]


def routed(x: tf.Tensor) -> list:
    """The results are raised, since one that is huge would excuse any error in the others."""
    y, dx = with_gradients(lambda x: tf.nn.max_pool1d(x, 3, 3, "VALID"))(x)
    return [tf.maximum(y, -9), y == x.dtype.min, dx]


def with_argmax(x: tf.Tensor) -> list:
    return [
        tf.nest.flatten(tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", include_batch_in_index=whole))
        for whole in (False, True)
    ]


def in_fractions(x: tf.Tensor) -> list:
    most = tf.nn.fractional_max_pool(x, [1, 1.4, 1.3, 1], seed=3)
    mean = tf.nn.fractional_avg_pool(tf.ensure_shape(x, [2, 5, 4, 1]), [1, 1.4, 1.3, 1], True, True, seed=3)
    return [most[0] + mean[0], *most[1:], *mean[1:]]


def distorted(boxes: tf.Tensor) -> list:
    size, seeds = [300, 211, 3], [[1, 2], [3, 4], [5, 6]]
    whole = tf.image.sample_distorted_bounding_box(size, boxes, min_object_covered=2.0)
    return [*whole, *(list(tf.image.stateless_sample_distorted_bounding_box(size, boxes, seed, 0.9)) for seed in seeds)]


def normalized(x: tf.Tensor, scale: tf.Tensor) -> list:
    given = {"x": x, "scale": scale, "offset": -scale, "mean": [], "variance": []}
    results = [op(**given) for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2, raw.FusedBatchNormV3)]
    return [sum(each.y**2 for each in results), results[0].batch_variance]


def reordered(x: tf.Tensor) -> list:
    pair = raw.DataFormatVecPermute(x=tf.ensure_shape(x[:2], [2]), src_format="NCHW", dst_format="WHCN")
    return [raw.DataFormatDimMap(x=x), raw.DataFormatVecPermute(x=tf.ensure_shape(x, [4])), pair]


def cells(xs: tf.Tensor, state: tf.Tensor, w: tf.Tensor) -> list:
    given = {"cs_prev": state * 9, "h_prev": state, "w": w, "wci": w[0, :2], "wcf": w[1, :2], "wco": w[2, :2], "b": w[3]}
    gru = raw.GRUBlockCell(x=xs[0], h_prev=state, w_ru=w[:, :4], w_c=w[:, 6:], b_ru=w[0, 4:], b_c=w[1, 6:])
    first = raw.BlockLSTM(seq_len_max=2, x=xs, **given)
    second = raw.BlockLSTMV2(seq_len_max=3, x=xs, use_peephole=True, **given)
    return [*raw.LSTMBlockCell(x=xs[0], use_peephole=True, **given), *gru, first.h, first.cs, second.h]


LENGTHS = [6, 3, 0, 4]


def decoded(logits: tf.Tensor) -> list:
    results = [
        tf.nn.ctc_greedy_decoder(logits, LENGTHS),
        tf.nn.ctc_greedy_decoder(logits, LENGTHS, False, 0),
        tf.compat.v1.nn.ctc_beam_search_decoder(logits, LENGTHS, 2),
        tf.nn.ctc_beam_search_decoder(logits[:, :2], LENGTHS[:2], 5, 3),
    ]
    return tf.nest.flatten(results, expand_composites=True)


def ctc_losses(logits: tf.Tensor) -> list:
    """The second sequence has no room for a blank between its repeats."""
    indices = [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]
    given = {"inputs": logits[:, :2], "labels_indices": indices, "labels_values": [0, 1, 1, 1, 1, 0]}
    settings = [{}, {"preprocess_collapse_repeated": True}, {"ctc_merge_repeated": False}]
    return [list(raw.CTCLoss(**given, sequence_length=LENGTHS[:2], **each)) for each in settings]


def vision_ops(folder: Path) -> Iterator[Call]:
    x, rgb, wide = floats(2, 5, 4, 1), floats(1, 2, 3, 3), floats(1, 12, 12, 1)
    grey = np.float32([[[[0, 0, 0], [0.5, 0.5, 0.5], [1, 0, 0], [1, 1, 0]]]])
    boxes = np.float32([[0.1, 0.15, 0.85, 0.9], [0.9, 0.8, 0.2, 0.05], [-0.3, 0.4, 1.2, 1.3]])
    margins = [[0, 0], [2, 1], [0, 3], [0, 0]]
    holes = [[math.nan, 1, 2], [1, math.nan, 2], [math.nan] * 3, [-math.inf] * 3, [1, math.inf, 1]]
    smooth = {
        "Bicubic": (lambda x: tf.image.resize(x, [3, 7], "bicubic"), x),
        "CropAndResize": (lambda x, at: tf.image.crop_and_resize(x, at, [1, 0, 1], [3, 2]), x, boxes),
        "Dilation2D": (dilated, x, floats(2, 2, 1)),
        "FractionalPools": (in_fractions, x),
        "FusedBatchNorm": (normalized, rgb, floats(3)),
        "LRN": (lambda x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75), rgb),
        "MaxPoolV2": (pooled, x),
        "MaxPoolWithArgmax": (with_argmax, x),
        "MirrorPad": (lambda x: tf.pad(x, margins, "REFLECT") + tf.pad(x, margins, "SYMMETRIC"), x[:1]),
        "ScaleAndTranslate": (scaled, x),
    }
    cases = {name: (with_gradients(f), *args) for name, (f, *args) in smooth.items()} | {
        "Cells": (cells, floats(3, 2, 2), floats(2, 2), floats(4, 8)),
        "Channels": (lambda x: tf.nn.max_pool(x, [1, 1, 1, 3], [1, 1, 1, 3], "VALID"), rgb),
        "Colors": (colors, rgb),
        "ColorsOfGrey": (colors, grey),
        "CtcDecoders": (decoded, floats(6, 4, 3)),
        "CtcLoss": (ctc_losses, floats(6, 4, 3)),
        "DataFormats": (reordered, np.int32([0, -1, 2, 1])),
        "DistortedBoxes": (distorted, boxes[None, :1]),
        "DrawBoundingBoxes": (outlined, floats(1, 4, 5, 3)),
        "Glimpses": (glimpses, spoiled(x)),
        "IsotonicRegression": (lambda x: list(tf.nn.isotonic_regression(x)), spoiled(floats(3, 6).round())),
        "NonMaxSuppression": (suppressed, floats(12, 4), spoiled(floats(12))),
        "Patches": (patches, spoiled(x)),
        "SpoiledDilation": (dilated, spoiled(x), floats(2, 2, 1)),
        "SpoiledPools": (lambda x: [pooled(x), with_argmax(x)], spoiled(x)),
        "SpoiledWindows": (routed, np.float32(holes).reshape(1, -1, 1)),
        "SpoiledResizing": (resized, spoiled(wide)),
        "SpoiledWarps": (warped, spoiled(x)),
        "WarpedBytes": (warped, np.uint8(abs(x) * 60)),
        "NoImages": (lambda x: [resized(x), warped(x), pooled(x), colors(tf.tile(x, [1, 1, 1, 3]))[:2]], x[:0]),
    }
    return each_op(cases, folder)


def layouts(x: tf.Tensor, kernel: tf.Tensor, first: bool) -> list:
    """The same ops with the channels first or last. All their results have the channels last."""
    order = [0, 3, 1, 2] if first else [0, 1, 2, 3]
    x, form = tf.transpose(x, order), "NCHW" if first else "NHWC"

    def axes(*items: object) -> list:
        return [items[axis] for axis in order]

    def convolved(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        margins = axes([0, 0], [1, 2], [0, 1], [0, 0])
        y = tf.nn.conv2d(x, kernel, axes(1, 2, 1, 1), margins, form)
        y = tf.nn.depthwise_conv2d(y, kernel[..., :1], ONES, "SAME", form)
        y = tf.nn.bias_add(y, [1.0, -1.0], form)
        y = tf.nn.max_pool(y, axes(1, 2, 1, 1), ONES, "SAME", form)
        y = tf.nn.avg_pool(y, axes(1, 1, 3, 1), axes(1, 1, 2, 1), "SAME", form)
        depth, deep_form = (2, "NCDHW") if first else (1, "NDHWC")
        y = tf.nn.conv3d(tf.stack([y, -y], depth), kernel[None], [1] * 5, "SAME", deep_form)
        y = tf.reduce_sum(tf.nn.max_pool3d(y, [2, 1, 2], 1, "VALID", deep_form), depth)
        return tf.transpose(y, np.argsort(order))

    y, dx, dkernel = with_gradients(convolved)(x, kernel)
    return [y, tf.transpose(dx, np.argsort(order)), dkernel]


def channels_first(folder: Path) -> Iterator[Call]:
    """TensorFlow runs these only on a GPU, so its answers are those with the channels last."""
    root, args = tf.Module(), [floats(2, 5, 4, 2), floats(3, 2, 2, 2)]
    specs = [tf.TensorSpec([None, None, None, 2]), tf.TensorSpec(args[1].shape)]
    root.run = tf.function(lambda x, kernel: layouts(x, kernel, True), specs, autograph=False)
    tf.saved_model.save(root, folder)
    yield {"path": "run", "args": args, "result": layouts(*map(tf.constant, args), False)}
