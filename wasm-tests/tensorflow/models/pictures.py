"""Image files of each kind, made here, and the ops that decode and encode them."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, rng

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def png(color_type: int, depth: int, *, interlaced: bool = False, **extra: bytes) -> bytes:
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color_type]
    samples = rng.integers(2**depth, size=(2, 3, channels))
    samples[0, 1] = 1

    def row(pixels: np.ndarray) -> bytes:
        bits = (pixels.reshape(-1, 1) >> np.arange(depth)[::-1]) & 1
        return b"\0" + np.packbits(bits.flatten()).tobytes()

    passes = [samples[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [samples]
    data = b"".join(row(pixels) for part in passes for pixels in part if pixels.size)
    header = struct.pack(">IIBBBBB", 3, 2, depth, color_type, 0, 0, interlaced)
    chunks = {"IHDR": header, **extra, "IDAT": zlib.compress(data), "IEND": b""}
    named = [name.encode() + content for name, content in chunks.items()]
    parts = [struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in named]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def bmp(channels: int, rows: int) -> bytes:
    pixels = rng.bytes(abs(rows) * 4 * ((3 * channels + 3) // 4))
    return b"BM" + struct.pack("<IIIIiiHH24x", 54 + len(pixels), 0, 54, 40, 3, rows, 1, 8 * channels) + pixels


def narrow(x: tf.Tensor) -> list[tf.Tensor]:
    """Hosted ops on dtypes that defun holds in wider ones."""
    wide = tf.io.decode_png(tf.io.encode_png(tf.cast(x, tf.uint16)), dtype=tf.uint16)
    guess, truth = (tf.sparse.from_dense(tf.cast(each, tf.int16)) for each in (x, x[::-1]))
    parsed = tf.io.parse_tensor(tf.make_tensor_proto([1, 65535], tf.uint16).SerializeToString(), tf.uint16)
    fitted, _ = tf.raw_ops.IsotonicRegression(input=tf.cast(x % 7, tf.half), output_dtype=tf.half)
    common = tf.sets.intersection(tf.cast(x, tf.int16), tf.cast(x[::-1], tf.int16)).values
    return [tf.cast(y, tf.float32) for y in (wide, tf.edit_distance(guess, truth), parsed, fitted, common)]


def pictures(folder: Path) -> Iterator[Call]:
    def of_file(f: object) -> object:
        return tf.function(f, [tf.TensorSpec([], tf.string)], autograph=False)

    root = tf.Module()
    root.decode = of_file(tf.io.decode_image)
    root.channels = of_file(lambda data: [tf.io.decode_png(data, n) for n in (1, 3, 4)])
    root.fractions = of_file(lambda data: tf.io.decode_image(data, 3, tf.float32, expand_animations=False))
    root.frames = of_file(tf.io.decode_gif)
    root.bmp = of_file(lambda data: [tf.io.decode_bmp(data, n) for n in (3, 4)])
    root.jpeg = of_file(
        lambda data: [
            tf.io.extract_jpeg_shape(data),
            tf.io.decode_jpeg(data, 1, ratio=2),
            tf.io.decode_jpeg(data, 3, fancy_upscaling=False, dct_method="INTEGER_ACCURATE")[-2:],
            tf.io.decode_and_crop_jpeg(data, [3, 7, 2, 8]),
        ]
    )
    root.encode = tf.function(
        lambda x: [
            tf.io.encode_jpeg(x),
            tf.io.encode_jpeg(x, quality=30, chroma_downsampling=False, density_unit="cm", xmp_metadata="a"),
            tf.raw_ops.EncodeJpegVariableQuality(images=x, quality=tf.shape(x)[0]),
            tf.io.decode_png(tf.io.encode_png(tf.stack([x // 2, x]))[1])[:2],
        ],
        [tf.TensorSpec([None] * 3, tf.uint8)],
    )
    root.narrow = tf.function(narrow, [tf.TensorSpec([None] * 3, tf.int32)])
    tf.saved_model.save(root, folder)

    palette, one = rng.bytes(48), b"\0\1"
    pngs = [png(kind, depth) for kind in (0, 2, 4, 6) for depth in (8, 16)]
    pngs += [png(0, 1), png(0, 4, tRNS=one), png(2, 8, tRNS=one * 3), png(6, 8, interlaced=True)]
    pngs += [png(3, 4, PLTE=palette), png(3, 2, PLTE=palette[:12], tRNS=b"\7\x80"), png(2, 8, sRGB=b"\0")]
    for data in pngs:
        yield from (call(root, name, data) for name in ("decode", "channels", "fractions"))
    yield call(root, "frames", pngs[2])
    for data in (bmp(1, 2), bmp(3, 2), bmp(4, -2)):
        yield from (call(root, name, data) for name in ("decode", "bmp"))

    ramp = np.add.outer(np.arange(9) * 9, np.arange(19) * 5)[..., None] * [1, 2, -1]
    photo = np.uint8((ramp + rng.integers(30, size=ramp.shape)) % 256)
    for image, settings in ((photo, {}), (photo, {"progressive": True}), (photo[..., :1], {})):
        data = tf.io.encode_jpeg(image, quality=80, **settings).numpy()
        yield from (call(root, name, data) for name in ("decode", "jpeg"))
    yield from (call(root, "encode", image) for image in (photo, photo[:3, :5, :1]))
    yield call(root, "narrow", np.int32([[[1, 300, 65535]], [[1, 9, 40000]]]))
