"""Ops that pick parts of a tensor."""

from collections.abc import Iterator
from types import EllipsisType

import numpy as np
from recorder import SIMD_SIZES, TENSORS, Array, Case, Entry, array, distinct, op, sample

NONE = array([], "int32")
CUBE = distinct([2, 3, 4])
MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")

type Item = int | slice | EllipsisType | None


def encode(items: tuple[Item, ...], dtype: str) -> tuple[list[Array], dict[str, int]]:
    """The bounds and masks that Python's `x[items]` stands for."""
    rows = []
    masks = dict.fromkeys(MASKS, 0)
    for i, item in enumerate(items):
        if isinstance(item, slice):
            rows.append((item.start or 0, item.stop or 0, 1 if item.step is None else item.step))
            masks["begin_mask"] |= (item.start is None) << i
            masks["end_mask"] |= (item.stop is None) << i
        elif isinstance(item, int):
            rows.append((item, item + 1, 1))
            masks["shrink_axis_mask"] |= 1 << i
        else:
            rows.append((0, 0, 1))
            masks["new_axis_mask" if item is None else "ellipsis_mask"] |= 1 << i
    bounds = [array([row[i] for row in rows], dtype) for i in range(3)]
    return bounds, {name: mask for name, mask in masks.items() if mask}


def strided(x: Array, items: tuple[Item, ...], dtype: str = "int32") -> Case:
    bounds, masks = encode(items, dtype)
    return op("StridedSlice", x, *bounds, **masks)


def unstrided(x: Array, items: tuple[Item, ...], dtype: str = "int32") -> Case:
    bounds, masks = encode(items, dtype)
    dy = np.asarray(x[items], x.dtype)
    return op("StridedSliceGrad", array(x.shape, dtype), *bounds, dy, **masks)


def boxes() -> Iterator[Entry]:
    for dtype in TENSORS:
        yield op("Slice", sample([3, 4], dtype), [1, 1], [2, 2]).smooth()
    for size in SIMD_SIZES:
        yield op("Slice", distinct([2, 18]), [0, 1], [2, size])
    for begin, size in (([0, 0, 0], [-1, -1, -1]), ([1, 0, 2], [1, -1, -1]), ([0, 3, 0], [2, 0, 4])):
        yield op("Slice", CUBE, begin, size).smooth()
    yield op("Slice", CUBE, array([0, 1, 0], "int64"), array([2, 1, -1], "int64")).smooth()
    yield op("Slice", sample([]), NONE, NONE).smooth()
    yield op("Slice", sample([0, 2]), [0, 1], [-1, 1])
    yield op("Slice", sample([4]), [-1], [1]).invalid("begin -1")
    yield op("Slice", sample([4]), [5], [0]).invalid("begin 5")
    yield op("Slice", sample([4]), [2], [3]).invalid("size 3")
    yield op("Slice", sample([4]), [0], [-2]).invalid("size -2")
    yield op("Slice", sample([4]), [0, 0], [1, 1]).invalid("each axis")


def strides() -> Iterator[Entry]:
    s = np.s_
    for make in (strided, unstrided):
        for dtype in TENSORS:
            yield make(sample([3, 4], dtype), s[1:, ::-2]).smooth()
        for items in (
            s[1,],
            s[-1, -3, 2],
            s[:, 1:3],
            s[..., 1],
            s[0, ..., ::-1],
            s[0, 1, ..., 2],
            s[None, :, None, -2:],
            s[..., None],
            s[None, ..., None, 0],
            s[::-1, ::2, 3:0:-2],
            s[-9:9, 9:-9:-1, ::7],
            s[:, 2:1],
            s[:, -9:-8:-1],
            s[:, :-1, :1:-1],
        ):
            yield make(CUBE, items).smooth()
        yield make(CUBE, s[1, ::-1], "int64").smooth()
        yield make(sample([]), (None,)).smooth()
        yield make(sample([0, 3]), s[::-1, 1])
    for size in SIMD_SIZES:
        yield strided(distinct([34]), s[: 2 * size : 2,])
    yield strided(CUBE, ())
    yield strided(CUBE, s[-(2**62) : 2**62, :: 2**40, :: -(2**40)], "int64")
    yield op("StridedSlice", CUBE, [1], [0], [1], shrink_axis_mask=1, begin_mask=1).named(
        "an index ignores the end and its masks"
    )
    yield op("StridedSlice", CUBE, [1], [2], [1], shrink_axis_mask=1, new_axis_mask=1).named(
        "a new axis wins over an index"
    )
    yield strided(CUBE, s[:, 3]).invalid("index 3")
    yield strided(CUBE, s[-3,]).invalid("index -3")
    yield strided(CUBE, s[::0,]).invalid("stride cannot be 0")
    yield strided(CUBE, s[..., 0, ...]).invalid("one ellipsis")
    yield strided(CUBE, s[0, 0, 0, 0]).invalid("4 axes")
    yield op("StridedSlice", CUBE, [0], [1], [-1], shrink_axis_mask=1).invalid("negative stride")
    yield op("StridedSlice", CUBE, [0], [1, 1], [1]).invalid("length")
    yield op("StridedSliceGrad", [4], [0], [2], [1], sample([3])).invalid(r"\[2\]")


def gathering() -> Iterator[Entry]:
    for dtype in TENSORS:
        yield op("GatherV2", sample([3, 2], dtype), [2, 0, 2], 0).smooth()
        yield op("GatherNd", sample([3, 2], dtype), [[2, 0], [0, 1], [2, 0]]).smooth()
    for size in SIMD_SIZES:
        yield op("GatherV2", distinct([2, size]), [1, 0], 0)
    for axis in (0, 1, 2, -1, -3):
        for indices in (1, [1, 1, 0], [[0], [1]]):
            yield op("GatherV2", CUBE, indices, axis).smooth()
    yield op("GatherV2", CUBE, array([2, 0], "int64"), array(1, "int64")).smooth()
    for indices, axis, batch_dims in (
        ([2, 0], 1, 1),
        ([[2, 2], [0, 1]], 1, 1),
        ([[3, 3], [0, 1]], 2, 1),
        ([[3, 3], [0, 1]], -1, -1),
        (sample([2, 3, 2], "int32", 0, 4), 2, 2),
    ):
        yield op("GatherV2", CUBE, indices, axis, batch_dims=batch_dims).smooth()
    yield op("GatherV2", CUBE, NONE, 1).smooth()
    yield op("GatherV2", sample([0, 2]), NONE, 0)
    yield op("GatherV2", sample([2, 0]), [1], 0)
    for index in (3, -1, array(2**32, "int64")):
        yield op("GatherV2", CUBE, index, 1).invalid(f"index {index} ")
    yield op("GatherV2", CUBE, 0, 3).invalid("axis 3")
    yield op("GatherV2", sample([]), 0, 0).invalid("at least 1")
    yield op("GatherV2", CUBE, [0.0], 0).invalid("int32 or int64")
    yield op("GatherV2", CUBE, [0, 0, 0], 1, batch_dims=1).invalid("batch sizes differ")
    yield op("GatherV2", CUBE, [0, 0], 0, batch_dims=1).invalid("must come after")
    yield op("GatherV2", CUBE, [0, 0], 2, batch_dims=2).invalid("batch axes")

    for indices in ([1], [1, 2, 3], [[1], [1]], [[[0, 2]], [[1, 0]]], array([[1, 1]], "int64")):
        yield op("GatherNd", CUBE, indices).smooth()
    yield op("GatherNd", sample([3]), NONE.reshape(2, 0)).smooth().named("each takes the whole")
    yield op("GatherNd", CUBE, NONE.reshape(0, 2)).smooth()
    yield op("GatherNd", CUBE, [[0, 3]]).invalid("index 3 .* axis 1")
    yield op("GatherNd", CUBE, [[-1, 0]]).invalid("index -1 ")
    yield op("GatherNd", CUBE, [0, 0, 0, 0]).invalid("4 axes")
    yield op("GatherNd", CUBE, 0).invalid("at least 1")


def cases() -> Iterator[Entry]:
    yield from boxes()
    yield from strides()
    yield from gathering()
