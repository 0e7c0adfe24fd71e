"""Ops that report shapes or change them."""

from collections.abc import Iterator

from recorder import INDICES, TENSORS, Entry, array, op, sample

NONE = array([], "int32")


def measuring() -> Iterator[Entry]:
    for name in ("Shape", "Rank", "Size"):
        for dtype in TENSORS:
            yield op(name, sample([2, 3], dtype))
        for shape in ([], [0], [2, 0, 3], [1] * 8):
            yield op(name, sample(shape))
    for name in ("Shape", "Size"):
        yield op(name, sample([2, 3]), out_type="int64")
        yield op(name, sample([2, 3]), out_type="float32").invalid("float32")
    for dtype in INDICES:
        yield op("ShapeN", [sample([2, 3]), sample([]), sample([0])], out_type=dtype)

    for dtype in TENSORS:
        yield op("EnsureShape", sample([2, 3], dtype), shape=[None, 3]).smooth()
    yield op("EnsureShape", sample([2, 3]), shape=None)
    yield op("EnsureShape", sample([]), shape=[])
    yield op("EnsureShape", sample([2, 3]), shape=[None, 4]).invalid(r"\[null,4\].*3\]")
    yield op("EnsureShape", sample([2, 3]), shape=[None]).invalid(r"\[null\]")


def broadcasting() -> Iterator[Entry]:
    pairs = [
        ([2, 3], [2, 3]),
        ([1, 3], [1, 3]),
        ([2, 1, 3], [4, 1]),
        ([], [2, 1]),
        ([], []),
        ([1], [1, 1]),
        ([1, 3], [1, 1]),
        ([0, 1], [1, 5]),
    ]
    for name in ("BroadcastArgs", "BroadcastGradientArgs"):
        for a, b in pairs:
            yield op(name, array(a, "int32"), array(b, "int32"))
        yield op(name, array([5, 1], "int64"), array([2], "int64"))
        yield op(name, [2, 3], [4]).invalid(r"\[2,3\].*\[4\]")
        yield op(name, [[2]], [2]).invalid("rank 1")


def reshaping() -> Iterator[Entry]:
    for dtype in TENSORS:
        x = sample([2, 1, 3], dtype)
        yield op("Reshape", x, [3, 2]).smooth()
        yield op("ExpandDims", x, 1).smooth()
        yield op("Squeeze", x).smooth()

    x = sample([2, 3, 2])
    for sizes in ([-1], [4, -1], [-1, 1, 2], [12, -1]):
        yield op("Reshape", x, sizes).smooth()
    yield op("Reshape", x, array([-1, 3], "int64"))
    yield op("Reshape", x, -1)
    yield op("Reshape", sample([1, 1]), NONE).smooth()
    yield op("Reshape", sample([]), [1, -1]).smooth()
    for sizes in ([0], [-1], [5, 0], [5, -1], [0, -1], [-1, 0, 2]):
        yield op("Reshape", sample([0, 3, 4]), sizes)
    yield op("Reshape", x, [5, 2]).invalid(r"\[5,2\]")
    yield op("Reshape", x, [5, -1]).invalid(r"\[5,-1\]")
    yield op("Reshape", x, [0, -1]).invalid(r"\[0,-1\]")
    yield op("Reshape", x, NONE).invalid(r"\[\]")
    yield op("Reshape", sample([0]), [1]).invalid()
    yield op("Reshape", x, [-1, -1]).invalid("only one size")
    yield op("Reshape", x, [-2, -6]).invalid("-2")
    yield op("Reshape", x, [65536, 65536, 12]).invalid("65536")
    yield op("Reshape", x, [[12]]).invalid("rank")

    for axis in (0, 2, -1, -3, [1], array(1, "int64")):
        yield op("ExpandDims", sample([2, 3]), axis).smooth()
    yield op("ExpandDims", sample([]), -1).smooth()
    yield op("ExpandDims", sample([0]), 0)
    for axis in (3, -4):
        yield op("ExpandDims", sample([2, 3]), axis).invalid(f"axis {axis}")
    yield op("ExpandDims", sample([2, 3]), [0, 1]).invalid("one integer")

    x = sample([1, 2, 1, 1])
    for axes in ([0], [-1], [3, 0], [2, -2], []):
        yield op("Squeeze", x, squeeze_dims=axes).smooth()
    for shape in ([], [1, 1], [1, 0]):
        yield op("Squeeze", sample(shape))
    yield op("Squeeze", x, squeeze_dims=[1]).invalid("axis 1 .* size 1")
    yield op("Squeeze", x, squeeze_dims=[4]).invalid("axis 4")


def cases() -> Iterator[Entry]:
    yield from measuring()
    yield from broadcasting()
    yield from reshaping()
