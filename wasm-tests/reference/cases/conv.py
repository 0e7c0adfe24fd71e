"""Convolutions, plain and depthwise, each with the two ops of its gradient."""

import math
from collections.abc import Iterator
from typing import Any

from recorder import FLOATS, Case, Entry, Tolerance, array, op, sample
from recorder.registry import call

PLAIN, DEPTHWISE = "Conv2D", "DepthwiseConv2dNative"
TOLERANCES = {
    name + suffix: Tolerance(4, scale=16)
    for name in (PLAIN, DEPTHWISE)
    for suffix in ("", "BackpropInput", "BackpropFilter")
}


def window(
    padding: str | list[int] = "VALID",
    strides: tuple[int, int] = (1, 1),
    dilations: tuple[int, int] | None = None,
) -> dict[str, Any]:
    attrs: dict[str, Any] = {"strides": [1, *strides, 1], "padding": padding}
    if dilations:
        attrs["dilations"] = [1, *dilations, 1]
    if not isinstance(padding, str):
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *padding, 0, 0]}
    return attrs


def trio(
    name: str, images: list[int], taps: list[int], attrs: dict[str, Any], dtype: str = "float32"
) -> list[Case]:
    """The convolution and both of its gradients."""
    x, w = sample(images, dtype), sample(taps, dtype, seed=1)
    upstream = sample(call(name, [x, w], attrs)[0].shape, dtype, seed=2)
    return [
        op(name, x, w, **attrs),
        op(name + "BackpropInput", images, w, upstream, **attrs),
        op(name + "BackpropFilter", x, taps, upstream, **attrs),
    ]


def cases() -> Iterator[Entry]:
    for name in (PLAIN, DEPTHWISE):
        for attrs in (window(), window("SAME"), window("SAME", (2, 2)), window([2, 0, 1, 1], (2, 2))):
            yield from (case.smooth() for case in trio(name, [1, 4, 3, 2], [3, 2, 2, 2], attrs))
        for dtype in FLOATS:
            yield from trio(name, [2, 3, 4, 3], [2, 2, 3, 1], window("SAME"), dtype)
        for channels, outputs in ((1, 9), (5, 1), (17, 1)):
            yield from trio(name, [1, 3, 3, channels], [3, 3, channels, outputs], window("SAME"))
        yield from trio(name, [1, 2, 2, 1], [5, 5, 1, 1], window("SAME"))
        yield from trio(name, [1, 7, 6, 1], [2, 2, 1, 1], window("VALID", (3, 3)))
        # For an empty batch, TensorFlow leaves the gradient of a depthwise filter uninitialised.
        empty = trio(name, [0, 3, 3, 2], [2, 2, 2, 1], window())
        yield from (case for case in empty if case.op != "DepthwiseConv2dNativeBackpropFilter")

        x, w = sample([1, 3, 3, 2]), sample([2, 2, 2, 1])
        yield op(name, x, sample([2, 2, 3, 1]), **window()).invalid("has 2 channels.*takes 3")
        yield op(name, x[0], w, **window()).invalid("rank 4")
        yield op(name, x, w[0], **window()).invalid("rank 4")
        yield op(name, x, sample([6, 2, 2, 1]), **window()).invalid("height 6 does not fit")
        yield op(name, x, w, strides=[1, 1], padding="SAME").invalid("strides must have 4")
        yield op(name, x, w, **window([0, -1, 0, 0])).invalid("explicit_paddings")
        wrong = sample([1, 3, 3, 1])
        yield op(name + "BackpropInput", x.shape, w, wrong, **window()).invalid("out_backprop")
        yield op(name + "BackpropFilter", x, w.shape, wrong, **window()).invalid("out_backprop")

    # On the CPU, TensorFlow dilates and groups only in the plain forward op.
    x = sample([1, 5, 6, 2])
    for attrs in (window("SAME", dilations=(2, 3)), window("VALID", (1, 2), (2, 1))):
        yield op(PLAIN, x, sample([2, 2, 2, 2]), **attrs).smooth()
    yield op(PLAIN, sample([1, 3, 3, 4]), sample([2, 2, 2, 6]), **window()).smooth().named("groups")

    yield from trio(PLAIN, [1, 4, 5, 1], [2, 2, 1, 2], window("SAME", (1, 2)))
    w, upstream = sample([2, 2, 2, 1], "int32"), sample([1, 2, 2, 1], "int32")
    yield op(PLAIN, sample([1, 3, 3, 2], "int32"), w, **window())
    yield op(PLAIN + "BackpropInput", [1, 3, 3, 2], w, upstream, **window())
    yield op(
        PLAIN + "BackpropInput", [3, 3], sample([2, 2, 2, 1]), sample([1, 2, 2, 1]), **window()
    ).named("only the height and the width are given")
    special = array([math.nan, 1, 2, math.inf, 3]).reshape([1, 1, 5, 1])
    yield op(PLAIN, special, array([1.0, -1]).reshape([1, 2, 1, 1]), **window())
