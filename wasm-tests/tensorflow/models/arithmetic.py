"""The ops that the loader builds from formulas, on extreme values."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from models import Call, call, each_op, floats

raw = tf.raw_ops
# No finite one is large, since an answer is compared to within a share of its largest element.
SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.5, -2.5, 7])
EDGES = np.int32([-(2**31), 2**31 - 1, -1, 0, 7, -7])
DIVISORS = np.int32([[-(2**31)], [2**31 - 1], [3], [-3], [1]])


def formulas(x: tf.Tensor) -> list[tf.Tensor]:
    y = x[:, None]
    binary = (raw.Div, raw.Mod, raw.TruncateDiv, raw.MulNoNan, raw.Xdivy, raw.Xlogy, raw.Xlog1py)
    slopes = (raw.ReciprocalGrad, raw.SqrtGrad, raw.RsqrtGrad)
    return [
        *(op(x=x, y=y) for op in binary),
        *(op(y=x, dy=x[::-1]) for op in slopes),
        raw.ApproximateEqual(x=x, y=x + 0.25 * x, tolerance=0.2),
        tf.bitcast(tf.where(x == x, raw.NextAfter(x1=x, x2=x[3:, None]), 0), tf.int32),
        raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.0),
        raw.Rint(x=x),
        raw.Inv(x=x[3:]),
        raw.L2Loss(t=x[1:]),
        tf.math.reduce_euclidean_norm(y, 1),
    ]


def whole_numbers(x: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
    norms = [tf.cast(x[2:], dtype) * 9 for dtype in (tf.int32, tf.int64, tf.uint8)]
    return [
        *(op(x=x, y=y) for op in (raw.Div, raw.TruncateDiv, raw.Mod, raw.TruncateMod)),
        *map(tf.math.reduce_euclidean_norm, norms),
        raw.PopulationCount(x=x),
        raw.Invert(x=x),
    ]


def rearranged(x: tf.Tensor, rows: tf.Tensor) -> list[tf.Tensor]:
    images = tf.reshape(x[:, :4], [4, 2, 2, 1])
    return [
        # These three overwrite their operands.
        raw.InplaceAdd(x=x + 2, i=rows, v=x[:3]),
        raw.InplaceSub(x=x + 3, i=rows, v=x[:3]),
        raw.InplaceUpdate(x=x + 1, i=rows[1:], v=x[:2]),
        raw.TensorStridedSliceUpdate(input=x, begin=[3], end=[0], strides=[-2], value=x[:2] * 2),
        raw.ScatterNdNonAliasingAdd(input=x + 4, indices=rows[:, None] % 4, updates=x[:3]),
        raw.Reverse(tensor=x, dims=[False, True]),
        raw.Empty(shape=tf.shape(x), dtype=tf.int64, init=True),
        raw.SpaceToBatch(input=images, paddings=[[1, 1], [0, 2]], block_size=2),
        raw.BatchToSpace(input=images, crops=[[1, 0], [0, 2]], block_size=2),
        tf.unravel_index(tf.abs(rows), [2, 1, 3]),
        tf.unravel_index(rows[1], [2, 3]),
        *tf.dynamic_partition(x[:3], rows % 2, 3),
        tf.dynamic_stitch([rows % 4, [0, 2]], [x[:3], x[2:]]),
    ]


def distinct(x: tf.Tensor) -> list[tf.Tensor]:
    return [
        raw.ListDiff(x=x[1], y=x[0, :2], out_idx=tf.int64),
        raw.ListDiff(x=x[0], y=x[0, :0]),
        raw.ListDiff(x=x[0, :0], y=x[0]),
        *(raw.UniqueWithCountsV2(x=x, axis=[axis]) for axis in (0, -1)),
        raw.UniqueV2(x=x[:0], axis=[0]),
        raw.UniqueV2(x=x[0], axis=tf.zeros([0], tf.int32)),
    ]


def ranked(x: tf.Tensor, classes: tf.Tensor) -> list[tf.Tensor]:
    return [
        *(raw.NthElement(input=x[1:], n=1, reverse=reverse) for reverse in (False, True)),
        tf.math.in_top_k(classes, x, 2),
        raw.InTopK(predictions=x, targets=classes, k=1),
        tf.nn.compute_accidental_hits(tf.reshape(classes[2:], [-1, 1]), classes, 1),
    ]


def decoded(logits: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
    inputs = {"inputs": logits, "sequence_length": lengths}
    return [raw.CTCGreedyDecoder(**inputs, merge_repeated=True), raw.CTCGreedyDecoder(**inputs, blank_index=0)]


def searched(logits: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
    inputs = {"inputs": logits, "sequence_length": lengths}
    return [
        raw.CTCBeamSearchDecoder(**inputs, beam_width=width, top_paths=2, merge_repeated=merges)
        for width, merges in [(2, True), (3, False), (50, False)]
    ] + [tf.nn.isotonic_regression(logits[:, 0], axis=0), tf.nn.isotonic_regression(tf.ones([3]))]


def distances(x: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
    a, b = (tf.strings.bytes_split(text).to_sparse() for text in (x, y))
    return [tf.edit_distance(a, b), tf.edit_distance(b, a, normalize=False)]


def plumbing(x: tf.Tensor, sizes: tf.Tensor) -> list[tf.Tensor]:
    pair = raw.OptionalFromValue(components=[x, x[:1]])
    specs = {"output_types": [x.dtype] * 2, "output_shapes": [None] * 2}
    rows = raw.TensorListScatter(tensor=x[:2], indices=[1, 0], element_shape=-1)
    # To defun, == on unknown sizes has no known rank.
    matches = tf.cast(x[:, None] == -x[:, None], tf.int32)
    return [
        *(raw.ToBool(input=y) for y in (x[:0], x[3:4], x[3], x[0], "", "a")),
        *(raw.OptionalHasValue(optional=y) for y in (pair, raw.OptionalNone())),
        raw.OptionalGetValue(optional=pair, **specs),
        raw.TensorListStack(input_handle=rows, element_shape=-1, element_dtype=x.dtype),
        raw.DataFormatDimMap(x=sizes, src_format="NCHW", dst_format="HWCN"),
        *(raw.DataFormatVecPermute(x=y, dst_format="NCWH") for y in (sizes, sizes[:2])),
        raw.DeviceIndex(device_names=["GPU"]),
        raw.Print(input=x, data=[x], first_n=0),
        tf.nondifferentiable_batch_function(1, 16, 1)(lambda y: y + 1)(x),
        tf.histogram_fixed_width(x[1:], [-1.0, 1.0], 4, tf.int64),
        tf.reverse_sequence(matches, tf.ones([10], tf.int32), 1),
    ]


def arithmetic_ops(folder: Path) -> Iterator[Call]:
    scores = np.float32([[np.nan, 1, 2], [3, 3, 1], [0, np.inf, -np.inf], [1, 2, 3], [5, 4, 4]])
    words = np.array([[b"kitten", b"", b"flaw", b""], [b"sitting", b"ab", b"", b""]], object)
    cases = {
        "formulas": (formulas, SPECIAL),
        "whole_numbers": (whole_numbers, EDGES, DIVISORS),
        "rearranged": (rearranged, floats(4, 5), np.int32([-1, 5, 3])),
        "distinct_floats": (distinct, np.float32([[0, 1, 0, 1], [1, 7, 1, 7], [0, 1, 0, 1]])),
        "distinct_strings": (distinct, np.array([[b"a", b"", b"a"], [b",", b"", b","]], object)),
        "unequal_shapes": (lambda x, y: x == y, floats(2), floats(3)),
        "ranked": (ranked, scores, np.int64([1, 1, 0, 2**40, 2])),
        "searched": (searched, floats(12, 3, 4), np.int32([12, 1, 7])),
        "distances": (distances, *words),
        "plumbing": (plumbing, SPECIAL, np.int32([-4, 1, 3, -2])),
        "decoded": (decoded, floats(9, 3, 3), np.int32([9, 0, 6])),
    }
    return each_op(cases, folder)


def quantized(x: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> list[tf.Tensor]:
    q = tf.quantization
    results = [q.fake_quant_with_min_max_args(x, -1, 0.7, 5, True)]
    with tf.GradientTape() as tape:
        tape.watch([x, low, high])
        results += [q.fake_quant_with_min_max_vars(x, low[i], high[i]) for i in (0, 2)]
        results += [q.fake_quant_with_min_max_vars_per_channel(x, low, high, 4)]
        results += [q.quantize_and_dequantize_v2(x, low[0], high[0], range_given=True)]
        total = tf.reduce_sum(tf.stack(results) * tf.range(3.0))
    results += tape.gradient(total, [x, low, high])
    results += [q.quantize_and_dequantize_v2(x[2:], low, high, num_bits=4, round_mode="HALF_UP", axis=1)]
    for dtype in (tf.qint8, tf.quint8, tf.qint16):
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            each = q.quantize(x, low[0], high[0], dtype, mode)
            levels = tf.bitcast(each.output, dtype.name[1:])
            results += [tf.cast(levels, tf.int32), *each[1:], q.dequantize(*each, mode)]
    how = {"mode": "SCALED", "axis": 1, "narrow_range": True}
    each = q.quantize(x, low, high, tf.qint8, round_mode="HALF_TO_EVEN", **how)
    return [*results, q.dequantize(*each, **how)]


def quantization_ops(folder: Path) -> Iterator[Call]:
    x = np.concatenate([np.float32([[np.inf, -np.inf, 1e30], [0, 0.5, -0.5]]), floats(6, 3)])
    return each_op({"all": (quantized, x, np.float32([-1.3, 0.2, 0]), np.float32([0.9, 2, 0]))}, folder)


OPTIMIZERS = """GradientDescent ProximalGradientDescent Momentum KerasMomentum Adagrad AdagradV2
    ProximalAdagrad Adadelta Adam AdamWithAmsgrad AdaMax RMSProp CenteredRMSProp Ftrl FtrlV2""".split()
SETTINGS = {"lr_power": -0.5, "beta1_power": 0.7, "beta1": 0.8, "beta2": 0.9, "rho": 0.95, "l1": 0.6}


def step(name: str, variables: list[tf.Variable], g: tf.Tensor, indices: tf.Tensor) -> list:
    """The variables that an op has come first. Each other setting is small, and unlike the rest."""
    definition = op_def_registry.get(name)
    given = {**SETTINGS, "grad": g, "delta": g, "indices": indices}
    inputs = {
        arg.name: variables[i].handle if arg.type == tf.resource else given.get(arg.name, 0.03 * i)
        for i, arg in enumerate(definition.input_arg)
    }
    flags = [a.name for a in definition.attr if a.name in ("use_nesterov", "multiply_linear_by_lr")]
    getattr(raw, name)(**inputs)
    getattr(raw, name)(**inputs, **dict.fromkeys(flags, True))
    return [variable.read_value() for variable in variables]


def optimizer_steps(folder: Path) -> Iterator[Call]:
    names = [f"Resource{form}Apply{name}" for name in OPTIMIZERS for form in ("", "Sparse")]
    names = [name for name in names if hasattr(raw, name)]
    root = tf.Module()
    root.state = {}
    specs = [tf.TensorSpec([None, 2]), tf.TensorSpec([None], tf.int32)]
    for name in names:
        count = sum(arg.type == tf.resource for arg in op_def_registry.get(name).input_arg)
        root.state[name] = [tf.Variable(np.abs(floats(3, 2)) / 4 + i) for i in range(count)]
        setattr(root, name, tf.function(partial(step, name, root.state[name]), specs, autograph=False))
    tf.saved_model.save(root, folder)
    for name in names:
        for indices in ([2, 0, 1], [1, 2, 1]):
            yield call(root, name, floats(3, 2) * np.float32([1, 0]), np.int32(indices))
