"""Ops on strings: regular expressions, Unicode, n-grams, hashes and encodings."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, Refused, each_input, parts

raw = tf.raw_ops
NONE = np.array([], object)
LINES = ["Ab  c-12.", "", "straße ΟΔΟΣ İ 日本😀", "a\nb\0c"]
MALFORMED = [b"a\xffb ", b"\xe2\x82x\xc0\x80", b"\xf0\x9f\x98", b"x \x80\x01"]
# Surrogates, each encoded as if it were a character, and bad bytes beside the ends of lines.
ILL_FORMED = [b"hi \xed\xa0\xbd\xed\xb8\x80", b"\xed\xb8\x80", b"caf\xe9 ok", b"a\n\xff\nb\xed\xa0 \xf0\x9f\x98\x80\xe9"]
REWRITES = [
    (r"\b", "|"),
    (r"x*", "-"),
    (r"[a-c]*", r"<\0>"),
    (r"(?i)(a)|(b)", r"\2\\\1"),
    (r"^.|.$", ""),
    (r"(?m)^", ">"),
    (r"\s+$", "_"),
    (r"[^$]*\z|\$", "_"),
    (r"[^\pL\d]+", " "),
    (r"\p{Han}|\x{1F600}", "é"),
    (r"a", r"\1"),
    (r"(a)", r"x\qy"),
    (r"", "."),
    (r"(?m)$", "#"),
    (r"(?m:\w$)|k$|(?m)^$", "#"),
    (r"[^a-z ]", ""),
    (r"(?s)(.)(.)?", r"\2\1"),
    (r"\p{Cs}", "?"),
    (r"[\x{D800}-\x{DFFF}]+", "?"),
    (r"c|\Qa", "_"),
]


def replaced(x: tf.Tensor) -> list:
    first = tf.strings.regex_replace(x, r"\w", "_", replace_global=False)
    return [first, *(tf.strings.regex_replace(x, *each) for each in REWRITES)]


def matched(x: tf.Tensor) -> list:
    patterns = ["", ".*", r"(?s).+", r"[A-Z]b\s+c-\d{2}\.", "b"]
    return [tf.strings.regex_full_match(x, pattern) for pattern in patterns]


def with_pattern(x: tf.Tensor, pattern: tf.Tensor) -> list:
    return [tf.strings.regex_replace(x, pattern, "#"), tf.strings.regex_full_match(x, pattern)]


def decoded(x: tf.Tensor) -> list:
    settings = [{}, {"errors": "ignore"}, {"replacement_char": 63, "replace_control_characters": True}]
    return [
        *(raw.UnicodeDecodeWithOffsets(input=x, input_encoding="UTF-8", **s)[:] for s in settings),
        raw.UnicodeDecode(input=x, input_encoding="ISO-8859-1", Tsplits=tf.int32)[:],
    ]


def transcoded(x: tf.Tensor) -> list:
    pairs = [("UTF-8", "UTF-32-BE"), ("UTF-8", "UTF-16-BE"), ("US-ASCII", "UTF-8")]
    wide = ["UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "UTF-32-LE"]
    return [tf.strings.unicode_transcode(x, *pair) for pair in pairs + [(w, "UTF-8") for w in wide]]


def encoded(codes: tf.Tensor, splits: tf.Tensor) -> list:
    settings = [("UTF-8", "replace"), ("UTF-8", "ignore"), ("UTF-16-BE", "replace")]
    inputs = {"input_values": codes, "input_splits": splits}
    return [raw.UnicodeEncode(**inputs, output_encoding=to, errors=how) for to, how in settings]


def ngrams(data: tf.Tensor, splits: tf.Tensor) -> list:
    inputs = {"data": data, "data_splits": splits, "separator": "|", "left_pad": "<", "right_pad": ">"}
    settings = [([1, 2], 0, False), ([3], -1, False), ([3, 2], 1, False), ([5], 1, True), ([], 0, True)]
    return [
        raw.StringNGrams(**inputs, ngram_widths=w, pad_width=pad, preserve_short_sequences=keep)[:]
        for w, pad, keep in settings
    ]


def hashed(x: tf.Tensor) -> list:
    keys = [[1, 2], [2**63 - 1, -(2**62) - 1]]
    return [tf.strings.to_hash_bucket_strong(x, 2**63 - 25, key) for key in keys]


def raw_numbers(x: tf.Tensor) -> list:
    dtypes = [tf.uint8, tf.int8, tf.int16, tf.half, tf.int32, tf.float32, tf.int64]
    swapped = tf.io.decode_raw(x, tf.uint16, little_endian=False)
    results = [swapped, *(tf.io.decode_raw(x, dtype) for dtype in dtypes)]
    return [tf.cast(y, tf.float32) if y.dtype.size < 4 else y for y in results]


def padded_numbers(x: tf.Tensor) -> list:
    return [tf.io.decode_raw(x, tf.int32, order, fixed_length=8) for order in (True, False)]


def text_ops(folder: Path) -> Iterator[Call]:
    wide = [b"\0a\xd8\x3d\xde\0\xdc\0", b"\xd8\x3d\0a\0", b"\0\x01\xf6\0\0\x11\0\0a\0\0\0"]
    codes = [97, 0x1F600, 0, -1, 0xD800, 0xFFFE, 0x110000, 233]
    scripts = [-1, 0, 65, 0x301, 0x378, 0x3A9, 0x65E5, 0xD800, 0x1E900, 0x110000]
    packed = b"abc" * 20000
    cases = {
        "StaticRegexReplace": (replaced, [LINES], [MALFORMED], [ILL_FORMED], [NONE]),
        "StaticRegexFullMatch": (matched, [LINES], [MALFORMED], [ILL_FORMED], [NONE]),
        "Regex": (with_pattern, [LINES, "[a-c]"], [LINES, ".*"], Refused([LINES, "(?=a)"])),
        "Case": (
            lambda x: [tf.strings.lower(x, "utf-8"), tf.strings.upper(x, "utf-8")],
            *([LINES], [MALFORMED], [NONE]),
        ),
        "UnicodeDecode": (decoded, [LINES], [MALFORMED], [NONE]),
        "StrictDecode": (
            lambda x: parts(tf.strings.unicode_decode(x, "UTF-8", "strict")),
            *([LINES], Refused([MALFORMED])),
        ),
        "UnicodeTranscode": (transcoded, [LINES[:3]], [wide]),
        "UnicodeEncode": (encoded, [codes, [0, 3, 3, 8]], [[], [0]], Refused([codes, [0, 9]])),
        "UnicodeScript": (tf.strings.unicode_script, [scripts], [[]]),
        "StringNGrams": (
            ngrams,
            *([list("abcd"), [0, 3, 3, 4]], [NONE, [0, 0]], [["", "long" * 300, "é"], [0, 3]], Refused([list("ab"), [0, 1]])),
        ),
        "UnsortedSegmentJoin": (
            lambda x, ids: tf.strings.unsorted_segment_join(x, ids, 3, "+"),
            [[["a", ""], ["b", "c"], ["", "d"]], [2, 0, 2]],
            Refused([[["a"]], [3]]),
        ),
        "StringToHashBucketStrong": (hashed, [LINES], [NONE]),
        "EncodeBase64": (
            lambda x: [tf.io.encode_base64(x), tf.io.encode_base64(x, pad=True)],
            [[b"", b"\xfb", b"\xfb\xff", b"\xfb\xff\xfe"]],
        ),
        "DecodeBase64": (
            tf.io.decode_base64,
            [["", "-w", "-w==", "-_8=", "-__-"]],
            *(Refused([[bad]]) for bad in ("+/8=", "a", "ab=", "ab c", "====")),
        ),
        "DecodeRaw": (
            raw_numbers,
            *([[b"\x01\x80\xff\x3e\0\0\x80\x3f"] * 2], [[b""]], [NONE]),
            *(Refused([[b"12345678", b""]]), Refused([[b"123"]])),
        ),
        "DecodePaddedRaw": (padded_numbers, [[b"", b"1234", b"123456789"]], [NONE]),
        "Zlib": (
            lambda x: tf.strings.length(tf.io.decode_compressed(x, "ZLIB")),
            [[zlib.compress(packed), zlib.compress(b"")]],
        ),
        "Gzip": (lambda x: tf.io.decode_compressed(x, "GZIP"), [gzip.compress(b"abc", mtime=0)]),
    }
    return each_input(cases, folder)


SMALL = [text_ops]
