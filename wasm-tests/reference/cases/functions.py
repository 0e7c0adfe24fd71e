"""What TensorFlow's own Python functions give, for our public functions of the same meaning."""

import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from recorder import Data, Entry, array, distinct, sample

type Call = dict[str, object]


def call(name: str, *args: object, gives: object) -> Call:
    """Our function `name`, with its arguments as JavaScript has them. Arrays become tensors."""
    return {"name": name, "args": args, "gives": gives}


def creation() -> Iterator[Call]:
    x = sample((2, 3))
    for dtype in ("float32", "float64", "int32", "int64", "uint8", "bool"):
        yield call("zeros", [2, 0], {"dtype": dtype}, gives=tf.zeros([2, 0], dtype))
        yield call("ones", array([2, 3]), {"dtype": dtype}, gives=tf.ones([2, 3], dtype))
        yield call("zerosLike", x, {"dtype": dtype}, gives=tf.zeros_like(x, dtype))
        yield call("onesLike", sample((3,), dtype), gives=tf.ones([3], dtype))
        yield call("eye", 2, 3, {"dtype": dtype}, gives=tf.eye(2, 3, dtype=dtype))
    yield call("zeros", [], gives=tf.zeros([]))
    yield call("zeros", 3, gives=tf.zeros(3))
    yield call("zeros", [array(2), 1], {"dtype": "string"}, gives=tf.zeros([2, 1], "string"))
    yield call("fill", [2], 1.5, gives=tf.fill([2], 1.5))
    yield call("fill", [2], "a", gives=tf.fill([2], "a"))
    yield call("fill", [2], array(7), gives=tf.fill([2], 7))
    yield call("fill", [2], 7, {"dtype": "int64"}, gives=tf.fill([2], np.int64(7)))
    yield call("eye", array(3), gives=tf.eye(3))
    yield call("eye", 3, 1, gives=tf.eye(3, 1))
    yield call("eye", 0, gives=tf.eye(0))
    for bounds in ([4], [0], [2, 5], [5, 0, -2], [0, 1, 0.25], [2.5], [array(3)]):
        yield call("range", *bounds, gives=tf.range(*bounds))
    yield call("range", 3, {"dtype": "float64"}, gives=tf.range(3, dtype="float64"))
    yield call("range", 1, array(4), {"dtype": "float32"}, gives=tf.range(1, 4, dtype="float32"))
    yield call("linspace", -1, 2, 7, gives=tf.linspace(-1.0, 2.0, 7))
    yield call("linspace", 3, array(4.0), array(1), gives=tf.linspace(3.0, 4.0, 1))
    ids = array([[0, 2], [-1, 1]])
    yield call("oneHot", ids, 3, gives=tf.one_hot(ids, 3))
    yield call("oneHot", ids, array(3), {"axis": 0}, gives=tf.one_hot(ids, 3, axis=0))
    yield call("oneHot", ids, 3, {"dtype": "bool"}, gives=tf.one_hot(ids, 3, True, False))
    yield call("oneHot", ids, 3, {"onValue": 0.9, "offValue": 0.05}, gives=tf.one_hot(ids, 3, 0.9, 0.05))
    labels = array([2, 0], "uint8")
    yield call("oneHot", labels, 3, gives=tf.one_hot(labels, 3))


UNARY = """abs sign floor ceil round square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tan asin
    acos atan sinh cosh tanh asinh acosh atanh erf erfc sigmoid softplus softsign""".split()
BINARY = {
    "add": tf.add,
    "sub": tf.subtract,
    "mul": tf.multiply,
    "div": tf.divide,
    "divNoNan": tf.math.divide_no_nan,
    "floorDiv": tf.math.floordiv,
    "mod": tf.math.floormod,
    "pow": tf.pow,
    "squaredDifference": tf.math.squared_difference,
    "maximum": tf.maximum,
    "minimum": tf.minimum,
    "atan2": tf.atan2,
    "equal": tf.equal,
    "notEqual": tf.not_equal,
    "less": tf.less,
    "lessEqual": tf.less_equal,
    "greater": tf.greater,
    "greaterEqual": tf.greater_equal,
}


def elementwise() -> Iterator[Call]:
    x = array([-7.5, -1.5, -0.25, 0, 0.5, 2.5, 9], "float32")
    unary = {name: getattr(tf.math, name) for name in UNARY} | {
        "neg": tf.negative,
        "relu": tf.nn.relu,
        "relu6": tf.nn.relu6,
        "leakyRelu": tf.nn.leaky_relu,
        "elu": tf.nn.elu,
        "selu": tf.nn.selu,
        "silu": tf.nn.silu,
        "gelu": tf.nn.gelu,
        "logSigmoid": tf.math.log_sigmoid,
        "identity": tf.identity,
        "stopGradient": tf.stop_gradient,
    }
    for name, function in unary.items():
        yield call(name, x, gives=function(x))
    yield call("leakyRelu", x, {"alpha": 0.01}, gives=tf.nn.leaky_relu(x, 0.01))
    yield call("gelu", x, {"approximate": True}, gives=tf.nn.gelu(x, approximate=True))
    wide = x.astype("float64")
    # tf.nn.gelu rounds its constant to float32.
    yield call("gelu", wide, gives=0.5 * wide * tf.math.erfc(-wide * math.sqrt(0.5)))

    odd = array([math.nan, -math.inf, 1.0])
    yield call("isNaN", odd, gives=tf.math.is_nan(odd))
    yield call("isInf", odd, gives=tf.math.is_inf(odd))
    yield call("isFinite", odd, gives=tf.math.is_finite(odd))
    y = array([[0.5], [-2]])
    for name, function in BINARY.items():
        yield call(name, x, y, gives=function(x, y))
        yield call(name, 2.5, y, gives=function(2.5, y))
    yield call("addN", [x, x, -x], gives=tf.add_n([x, x, -x]))
    yield call("clip", x, -1, 2, gives=tf.clip_by_value(x, -1, 2))
    yield call("clip", x, None, array(2.0), gives=tf.minimum(x, 2))
    yield call("clip", x, 0, None, gives=tf.maximum(x, 0))
    yield call("cast", x, "int64", gives=tf.cast(x, "int64"))
    yield call("cast", x, "float32", gives=x)

    p, q = array([True, False]), array([[True], [False]])
    yield call("logicalAnd", p, q, gives=tf.logical_and(p, q))
    yield call("logicalOr", p, q, gives=tf.logical_or(p, q))
    yield call("logicalXor", p, q, gives=tf.math.logical_xor(p, q))
    yield call("logicalNot", p, gives=tf.logical_not(p))
    yield call("where", q, x, 0, gives=tf.where(q, x, 0))
    yield call("where", p, 7, array([1, 2]), gives=tf.where(p, 7, [1, 2]))
    yield call("where", p, "yes", "no", gives=tf.where(p, "yes", "no"))


def reductions() -> Iterator[Call]:
    x = distinct((2, 3, 4))
    functions = {
        "sum": tf.reduce_sum,
        "prod": tf.reduce_prod,
        "mean": tf.reduce_mean,
        "max": tf.reduce_max,
        "min": tf.reduce_min,
        "logSumExp": tf.reduce_logsumexp,
        "norm": tf.math.reduce_euclidean_norm,
        "all": tf.reduce_all,
        "any": tf.reduce_any,
    }
    for name, function in functions.items():
        y = x > -0.9 if name == "all" else x > 0.9 if name == "any" else x
        yield call(name, y, gives=function(y))
        yield call(name, y, {"keepDims": True}, gives=function(y, keepdims=True))
        yield call(name, y, -1, gives=function(y, -1))
        yield call(name, y, [0, array(2)], {"keepDims": True}, gives=function(y, [0, 2], True))
    yield call("sum", x, [], gives=x)
    yield call("sum", array(2.0), gives=array(2.0))
    steep = array([[1000, 1000], [-math.inf, -math.inf], [math.inf, 0], [-1000, -1001]])
    yield call("logSumExp", steep, 1, gives=tf.reduce_logsumexp(steep, 1))
    for axes, keep in (([0, 1], False), ([-1], True)):
        mean, variance = tf.nn.moments(tf.constant(x), axes, keepdims=keep)
        gives = {"mean": mean, "variance": variance}
        yield call("moments", x, axes, {"keepDims": keep}, gives=gives)

    for name, function in (("argMax", tf.argmax), ("argMin", tf.argmin)):
        yield call(name, x, gives=function(x, output_type="int32"))
        yield call(name, x, -1, {"dtype": "int64"}, gives=function(x, -1))
        yield call(name, x, 1, {"keepDims": True}, gives=function(x, 1, "int32")[:, None])
    for name, function in (("cumsum", tf.cumsum), ("cumprod", tf.math.cumprod)):
        yield call(name, x, gives=function(x))
        yield call(name, x, -1, {"exclusive": True}, gives=function(x, -1, exclusive=True))
        yield call(name, x, {"axis": 1, "reverse": True}, gives=function(x, 1, reverse=True))
    for name, function in (("softmax", tf.nn.softmax), ("logSoftmax", tf.nn.log_softmax)):
        yield call(name, x, gives=function(x))
        for axis in (0, -2, 2, array(1), array(-3)):
            yield call(name, x, axis, gives=function(x, int(axis)))

    ids = array([3, 0, -1, 3, 1])
    for name in ("Sum", "Mean", "Max"):
        function = getattr(tf.math, f"unsorted_segment_{name.lower()}")
        for rows in (sample((5,)), sample((5, 2, 2))):
            yield call(f"segment{name}", rows, ids, array(4), gives=function(rows, ids, 4))
        grid = array([[0, 1, 1], [1, 0, 1]], "int64")
        yield call(f"segment{name}", x, grid, 2, gives=function(x, grid, 2))


def ordering() -> Iterator[Call]:
    x = sample((2, 3, 5), "int32", -2, 3)
    for direction in ("ascending", "descending"):
        for axis in (-1, 0, array(1)):
            options, theirs = {"direction": direction}, (int(axis), direction.upper())
            yield call("sort", x, axis, options, gives=tf.sort(x, *theirs))
            yield call("argSort", x, axis, options, gives=tf.argsort(x, *theirs, stable=True))
    for y in (sample((9,)), sample((9,), "uint8"), sample((0,))):
        yield call("sort", y, gives=np.sort(y))
        yield call("argSort", y, gives=np.argsort(y, kind="stable").astype("int32"))
    yield call("topK", x, gives=tf.math.top_k(x)._asdict())
    yield call("topK", x, array(3), gives=tf.math.top_k(x, 3)._asdict())
    values, indices = tf.unique(x.ravel())
    yield call("unique", x.ravel(), gives={"values": values, "indices": indices})


def layout() -> Iterator[Call]:
    x = distinct((2, 3, 4), "int32")
    yield call("shape", x, gives=tf.shape(x))
    yield call("rank", x, gives=tf.rank(x))
    yield call("size", x, gives=tf.size(x))
    yield call("ensureShape", x, [2, None, 4], gives=x)
    yield call("reshape", x, [-1, array(6)], gives=tf.reshape(x, [-1, 6]))
    yield call("reshape", x, -1, gives=x.ravel())
    yield call("reshape", array([[5]]), [], gives=array(5))
    yield call("expandDims", x, gives=x[None])
    yield call("expandDims", x, array(-1), gives=x[..., None])
    yield call("squeeze", x[:1, :, :1], gives=x[0, :, 0])
    yield call("squeeze", x[:1, :, :1], -1, gives=x[:1, :, 0])
    yield call("transpose", x, gives=tf.transpose(x))
    yield call("transpose", x, [0, -1, -2], gives=tf.transpose(x, [0, 2, 1]))
    yield call("transpose", x, array([1, 2, 0]), gives=tf.transpose(x, [1, 2, 0]))
    yield call("reverse", x, gives=tf.reverse(x, [0, 1, 2]))
    yield call("reverse", x, array(1), gives=tf.reverse(x, [1]))
    yield call("tile", x[0], [2, array(2)], gives=tf.tile(x[0], [2, 2]))
    yield call("broadcastTo", x[0, 0], [array(2), 4], gives=tf.broadcast_to(x[0, 0], [2, 4]))
    pads = [[1, 0], [2, 1]]
    yield call("pad", x[0], [[array(1), 0], [2, 1]], gives=tf.pad(x[0], pads))
    yield call("pad", x[0], array(pads), {"value": -1}, gives=tf.pad(x[0], pads, constant_values=-1))
    yield call("pad", array(3), [], gives=array(3))
    for mode in ("reflect", "symmetric"):
        yield call("pad", x[0], pads, {"mode": mode}, gives=tf.pad(x[0], pads, mode))

    yield call("slice", x, [1, 0, 1], [1, -1, 2], gives=x[1:2, :, 1:3])
    yield call("slice", x, [0, array(1)], gives=x[:, 1:])
    yield call("slice", x, array(1), 1, gives=x[1:])
    yield call("slice", x, array([0, 1], "int64"), [1], gives=x[:1, 1:])
    yield call("stridedSlice", x, [0, 1], [9, -1], gives=x[0:9, 1:-1])
    yield call("stridedSlice", x, array([1]), array([2]), gives=x[1:2])
    yield call("stridedSlice", x, [None, 2], [None, None], [-1, -2], gives=x[::-1, 2::-2])
    masks = {"ellipsisMask": 1, "newAxisMask": 2, "shrinkAxisMask": 4}
    yield call("stridedSlice", x, [0, 0, -1], [0, 0, 0], masks, gives=x[..., None, -1])
    yield call("split", x, 2, gives=tf.split(x, 2))
    yield call("split", x, [1, -1, array(0)], array(2), gives=tf.split(x, [1, -1, 0], 2))
    yield call("unstack", x, 1, {"count": 3}, gives=tf.unstack(x, axis=1))
    yield call("concat", [x, x[:1]], gives=tf.concat([x, x[:1]], 0))
    yield call("concat", [x, x[..., :1]], array(-1), gives=tf.concat([x, x[..., :1]], -1))
    yield call("concat", [x], 1, gives=x)
    yield call("concat", [array([1]), [2, 3]], gives=array([1, 2, 3]))
    yield call("stack", [x[0], x[1]], -1, gives=tf.stack([x[0], x[1]], -1))
    yield call("stack", [1, array(2)], gives=array([1, 2]))

    picks = array([[2, 0], [1, 1]])
    yield call("gather", x, [1, 0, 1], gives=tf.gather(x, [1, 0, 1]))
    yield call("gather", x, 2, {"axis": -1}, gives=x[..., 2])
    yield call("gather", x, picks, array(1), gives=tf.gather(x, picks, axis=1))
    yield call("gather", x, picks, {"batchDims": 1}, gives=tf.gather(x, picks, batch_dims=1))
    at, rows = [[1, 2], [0, 0]], sample((2, 4), "int32")
    yield call("gatherNd", x, at, gives=tf.gather_nd(x, at))
    yield call("argWhere", x > 20, gives=tf.cast(tf.where(x > 20), "int32"))
    yield call("scatterNd", array(at, "int64"), rows, [2, 3, 4], gives=tf.scatter_nd(at, rows, [2, 3, 4]))
    yield call("scatterAdd", x, at, rows, gives=tf.tensor_scatter_nd_add(x, at, rows))
    yield call("scatterUpdate", x, [[0, 1, 2]], [-1], gives=tf.tensor_scatter_nd_update(x, [[0, 1, 2]], [-1]))


def products() -> Iterator[Call]:
    a, b, batch = sample((2, 3)), sample((3, 4)), sample((2, 1, 4, 3))
    yield call("matmul", a, b, gives=a @ b)
    yield call("matmul", b, a, {"transposeA": True, "transposeB": True}, gives=b.T @ a.T)
    yield call("matmul", batch, sample((2, 3, 2)), gives=batch @ sample((2, 3, 2)))
    yield call("matmul", batch, a, {"transposeB": True}, gives=batch @ a.T)
    yield call("bandPart", b, -1, 0, gives=np.tril(b))
    yield call("bandPart", b, array(1, "int64"), 0, gives=tf.linalg.band_part(b, 1, 0))
    for equation, *shapes in (
        ("ij,jk->ik", (2, 3), (3, 4)),
        (" b a , b c ", (2, 3), (2, 4)),
        ("ii", (3, 3)),
        ("ji", (2, 3)),
        ("...ij,jk", (2, 2, 3), (3, 2)),
        ("i,ij,j", (2,), (2, 3), (3,)),
        ("...i,ij,...j,k->...k", (2, 3), (3, 2), (2, 2), (3,)),
        ("ab,ab,ab->b", (2, 3), (2, 3), (2, 3)),
    ):
        operands = [sample(shape, seed=i) for i, shape in enumerate(shapes)]
        yield call("einsum", equation, *operands, gives=np.einsum(equation, *operands))


def images() -> Iterator[Call]:
    x, w = sample((1, 5, 6, 2)), sample((2, 3, 2, 2))
    explicit = [[0, 0], [1, 0], [2, 1], [0, 0]]
    for options, strides, padding, dilations in (
        ({}, 1, "VALID", 1),
        ({"strides": 2, "padding": "same"}, 2, "SAME", 1),
        ({"dilations": [2, 1], "padding": "SAME"}, 1, "SAME", [2, 1]),
        ({"strides": [1, 2, 2, 1], "padding": explicit}, 2, explicit, 1),
        ({"padding": explicit[1:3]}, 1, explicit, 1),
        ({"padding": 1}, 1, [[0, 0], [1, 1], [1, 1], [0, 0]], 1),
        ({"padding": [0, 2]}, 1, [[0, 0], [0, 0], [2, 2], [0, 0]], 1),
    ):
        yield call("conv2d", x, w, options, gives=tf.nn.conv2d(x, w, strides, padding, dilations=dilations))
    yield call("conv2d", x, w, {"strides": [2, 3]}, gives=tf.nn.conv2d(x, w, [2, 3], "VALID"))
    options = {"strides": 2, "padding": "same"}
    yield call("depthwiseConv2d", x, w, options, gives=tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"))

    small, up = sample((2, 2, 3, 2)), sample((2, 3, 1, 2))
    for strides in (1, 2, 3):
        for padding in ("valid", "same"):
            layer = tf.keras.layers.Conv2DTranspose(1, (2, 3), strides, padding, use_bias=False)
            layer.build(small.shape)
            layer.set_weights([up])
            options = {"strides": strides, "padding": padding}
            yield call("conv2dTranspose", small, up, options, gives=layer(small))
    gives = tf.nn.conv2d_transpose(small, up, [2, 3, 5, 1], 2, "SAME")
    for shape in ([3, 5], array([2, 3, 5, 1])):
        yield call("conv2dTranspose", small, up, shape, {"strides": 2, "padding": "same"}, gives=gives)
    gives = tf.nn.conv2d_transpose(small, up, [2, 3, 4, 1], 2, explicit)
    yield call("conv2dTranspose", small, up, {"strides": 2, "padding": explicit}, gives=gives)

    for name, function in (("maxPool", tf.nn.max_pool2d), ("avgPool", tf.nn.avg_pool2d)):
        yield call(name, x, 2, gives=function(x, 2, 2, "VALID"))
        options = {"size": [3, 2], "strides": 2, "padding": "same"}
        yield call(name, x, options, gives=function(x, [3, 2], 2, "SAME"))
    yield call("maxPool", x, 3, {"padding": explicit}, gives=tf.nn.max_pool2d(x, 3, 3, explicit))

    pixels = sample((1, 3, 4, 1), "uint8", 0, 256)
    yield call("resize", x, [3, array(7)], gives=tf.image.resize(x, [3, 7]))
    yield call("resize", pixels, [5, 2], gives=tf.image.resize(pixels, [5, 2]))
    nearest = tf.cast(tf.image.resize(pixels, [5, 3], "nearest"), "float32")
    yield call("resize", pixels, array([5, 3]), {"method": "nearest"}, gives=nearest)


def image_namespace() -> Iterator[Call]:
    x, pixels = sample((2, 2, 3, 3), low=0, high=1), sample((2, 2, 3), "uint8", high=256)
    for name, theirs in (("rgbToHsv", tf.image.rgb_to_hsv), ("hsvToRgb", tf.image.hsv_to_rgb)):
        yield call(f"image.{name}", x, gives=theirs(x))
    for y in (x, pixels):
        yield call("image.rgbToGrayscale", y, gives=tf.image.rgb_to_grayscale(y))
        for name in ("brightness", "contrast", "hue", "saturation"):
            yield call(f"image.adjust{name.title()}", y, 0.37, gives=getattr(tf.image, f"adjust_{name}")(y, 0.37))

    boxes, scores = sample((9, 4), low=0, high=1), sample((9,), low=0, high=1)
    yield call("image.nonMaxSuppression", boxes, scores, gives=tf.image.non_max_suppression(boxes, scores, 9))
    kept = tf.image.non_max_suppression(boxes, scores, 3, 0.1)
    yield call("image.nonMaxSuppression", boxes, scores, array(3), {"iouThreshold": 0.1}, gives=kept)
    kept, lowered = tf.image.non_max_suppression_with_scores(boxes, scores, 9, 0.5, 0.3, 0.1)
    soft = {"scoreThreshold": 0.3, "softNmsSigma": 0.1}
    yield call("image.nonMaxSuppressionWithScores", boxes, scores, soft, gives={"indices": kept, "scores": lowered})
    crops = tf.image.crop_and_resize(pixels[None], boxes[:2] * 2, [0, 0], [2, 2], "nearest", 7)
    nearest = {"method": "nearest", "extrapolationValue": 7}
    yield call("image.cropAndResize", pixels[None], boxes[:2] * 2, [0, 0], [2, 2], nearest, gives=crops)

    transforms = sample((2, 8), seed=1) * array([1, 1, 1, 1, 1, 1, 0.1, 0.1])
    for mode in ("constant", "reflect", "wrap", "nearest"):
        given = {"images": x, "transforms": transforms, "output_shape": [3, 2], "fill_value": 0.5}
        y = tf.raw_ops.ImageProjectiveTransformV3(**given, interpolation="BILINEAR", fill_mode=mode.upper())
        yield call("image.transform", x, transforms, {"fillMode": mode, "fillValue": 0.5, "outputShape": [3, 2]}, gives=y)


def cases() -> Iterator[Entry]:
    for group in (creation, elementwise, reductions, ordering, layout, products, images, image_namespace):
        yield Data(group.__name__, list(group()), "ops/functions.test.js")
