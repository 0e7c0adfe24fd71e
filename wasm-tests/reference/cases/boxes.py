"""Non-max suppression, and cropping boxes from images."""

import math
from collections.abc import Iterator

import numpy as np
from recorder import Array, Entry, Tolerance, array, distinct, op, sample

TOLERANCES = {
    "NonMaxSuppressionV5": Tolerance(4),
    "CropAndResize": Tolerance(4, scale=4),
    "CropAndResizeGradImage": Tolerance(4, scale=4),
}

NO_LIMIT = -math.inf


def boxes_of(*shape: int) -> Array:
    """Any two opposite corners, some of them outside the image."""
    return sample([*shape, 4], low=-0.1, high=1.1)


def one_list() -> Iterator[Entry]:
    name, boxes, scores = "NonMaxSuppressionV5", boxes_of(24), distinct([24])
    for most, iou, least in ((24, 0.5, NO_LIMIT), (5, 0.1, NO_LIMIT), (30, 0.0, 0.0), (0, 1.0, 0.0)):
        yield op(name, boxes, scores, most, iou, least, 0.0)
        yield op(name, boxes, scores, most, iou, least, 0.0, pad_to_max_output_size=True)
    yield op(name, boxes, abs(scores), 24, 0.5, 0.3, 0.25).named("soft")
    yield op(name, boxes, scores, 24, 0.5, NO_LIMIT, 0.5).named("soft, with scores below zero")
    yield op(name, boxes, scores.round(), 24, 0.3, NO_LIMIT, 0.0).named("ties go to the first")
    yield op(name, boxes[:0], scores[:0], 3, 0.5, 0.0, 0.0)
    yield op(name, boxes[:4], array([math.nan, math.inf, -math.inf, 1]), 4, 0.5, NO_LIMIT, 0.0)
    odd = array([[0, 0, 1, 1], [0, 0, 0, 1], [math.nan, 0, 1, 1], [0, 0, math.inf, 1], [0, 0, 1, 1.0]])
    for least in (NO_LIMIT, 0.0):
        yield op(name, odd, array([5, 4, 3, 2, 1.0]), 5, 0.5, least, 0.0)
    yield op(name, boxes, scores[:3], 3, 0.5, 0.0, 0.0).invalid("scores")
    yield op(name, boxes[:, :3], scores, 3, 0.5, 0.0, 0.0).invalid("boxes")
    yield op(name, boxes, scores, [3], 0.5, 0.0, 0.0).invalid("max_output_size")
    yield op(name, boxes, scores, -1, 0.5, 0.0, 0.0).invalid("max_output_size must be 0 or more")
    yield op(name, boxes, scores, 3, 1.5, 0.0, 0.0).invalid("iou_threshold must be from 0 to 1")
    yield op(name, boxes, scores, 3, 0.5, 0.0, -1.0).invalid("soft_nms_sigma")

    name, overlaps = "NonMaxSuppressionWithOverlaps", sample([8, 8])
    for limit in (-0.5, 1.2, 3.0):
        yield op(name, overlaps, scores[:8], 6, limit, NO_LIMIT)
    yield op(name, overlaps[:0, :0], scores[:0], 6, 0.5, 0.0)
    yield op(name, overlaps[:, :7], scores[:8], 6, 0.5, 0.0).invalid("overlaps")


def combined() -> Iterator[Entry]:
    name, scores = "CombinedNonMaxSuppression", distinct([2, 7, 3]) / 4
    for boxes in (boxes_of(2, 7, 1), boxes_of(2, 7, 3)):
        yield op(name, boxes, scores, 2, 5, 0.2, NO_LIMIT)
        yield op(name, boxes, scores, 9, 12, 0.1, 0.0, clip_boxes=False)
        yield op(name, boxes, scores, 2, 9, 0.2, 0.3, pad_per_class=True)
    yield op(name, boxes, abs(scores * 4).round(), 4, 9, 0.2, 0.0).named("ties")
    yield op(name, boxes, np.where(scores > 0.2, np.float32(math.nan), scores), 2, 5, 0.2, NO_LIMIT)
    yield op(name, boxes[:, :0], scores[:, :0], 2, 3, 0.5, 0.0)
    yield op(name, boxes[:0], scores[:0], 2, 3, 0.5, 0.0)
    yield op(name, boxes[:, :, :2], scores, 2, 3, 0.5, 0.0).invalid("scores")
    yield op(name, boxes, scores, 0, 3, 0.5, 0.0).invalid("positive")
    yield op(name, boxes, scores, 2, 3, 2.0, 0.0).invalid("from 0 to 1")


def cropping() -> Iterator[Entry]:
    boxes = array([[0.1, 0.15, 0.85, 0.9], [0.9, 0.8, 0.2, 0.05], [-0.3, 0.4, 1.2, 1.3]])
    indices = [1, 0, 1]
    for method in ("bilinear", "nearest"):
        for channels, size in ((1, [3, 2]), (3, [1, 1]), (6, [2, 1])):
            x, upstream = sample([2, 4, 4, channels]), sample([3, *size, channels], seed=1)
            yield op("CropAndResize", x, boxes, indices, size, method=method, extrapolation_value=7.0).smooth(0)
            yield op("CropAndResizeGradImage", upstream, boxes, indices, x.shape, T="float32", method=method).smooth(0)
        odd = array([math.nan, 1, 2, 3, 4, 5, 6, 7, math.inf]).reshape([1, 3, 3, 1])
        yield op("CropAndResize", odd, array([[0, 0, 1, 1.0]]), [0], [5, 5], method=method)
    to_the_edge = array([[top / 10, 0, 1, 1] for top in range(10)])
    yield op("CropAndResize", sample([1, 8, 1, 1]), to_the_edge, [0] * 10, [3, 1]).named("rounding at the edge")
    yield op("CropAndResize", x, boxes[:0], array([], "int32"), [2, 2])
    yield op("CropAndResize", x, boxes, [0, 2, 0], [2, 2]).invalid("box 1 is in image 2")
    yield op("CropAndResize", x, boxes * np.float32(math.inf), indices, [2, 2]).invalid("not finite")
    yield op("CropAndResize", x, boxes, [0], [2, 2]).invalid("box_ind")
    yield op("CropAndResize", x, boxes, indices, [2]).invalid(r"\[height, width\]")
    yield op("CropAndResize", x, boxes, indices, [0, 2]).invalid("at least one pixel")
    yield op("CropAndResize", x[:, :0], boxes, indices, [2, 2]).invalid("at least one pixel")


def cases() -> Iterator[Entry]:
    yield from one_list()
    yield from combined()
    yield from cropping()
