"""Strings as bytes: measuring, cutting, joining, splitting, hashing, and numbers."""

import numpy as np
from recorder import FLOATS, INDICES, NUMBERS, SIGNED, array, extremes, op, sample

WORDS = [["Hello, World", "", "naïve ÉTÉ"], ["@AZ[`az{", "日本語", "a\0b"]]
NOT_UTF8 = [b"\x80a\xff\xc3", b"\xe6\x97"]
NO_STRINGS = array([], "string").reshape(0, 2)


def each_string():
    for x in (WORDS, "Scalar", NOT_UTF8, NO_STRINGS):
        yield op("StringLength", x)
        yield op("StringLength", x, unit="UTF8_CHAR")
        yield op("StringLower", x)
        yield op("StringUpper", x)
        yield op("StringStrip", x)
    yield op("StringStrip", [" a b ", "\t\n\v\f\ra\r\n", "   ", "\0a\x1c ", "\u00a0a\u00a0"])
    for name in ("StringLower", "StringUpper"):
        yield op(name, "É", encoding="utf-8").differs(
            "Unicode's case tables are not carried", error="Unimplemented", message="ASCII"
        )
    yield op("StringLength", [1]).invalid("must be string")


def hash_buckets():
    noise = np.random.RandomState(0).bytes(1000)
    lengths = [*range(132), 191, 192, 193, 256, 257, 1000]
    texts = [noise[:length] for length in lengths]
    yield op("StringToHashBucketFast", texts, num_buckets=2**53 - 1).named("every recipe's edges")
    for x in (WORDS, "a", NO_STRINGS):
        yield op("StringToHashBucketFast", x, num_buckets=1000)
    short = [bytes(range(200, 200 + length)) for length in range(26)]
    yield op("StringToHashBucket", short, num_buckets=2**53 - 1)
    yield op("StringToHashBucket", WORDS, num_buckets=10)
    yield op("StringToHashBucketStrong", short, num_buckets=2**53 - 1, key=[98765, -132])
    yield op("StringToHashBucketStrong", WORDS, num_buckets=10, key=[1, 2])
    yield op("StringToHashBucketStrong", WORDS, num_buckets=10, key=[1]).invalid("two integers")
    for data in (WORDS, short, array([[1, 2], [3, 4]], "int64"), [1.5], array([], "string")):
        yield op("Fingerprint", data, "farmhash64")
    yield op("Fingerprint", [["a"], ["b"]], "farmhash64")
    yield op("Fingerprint", WORDS, "md5").invalid("farmhash64")
    yield op("StringToHashBucketFast", WORDS, num_buckets=1)
    yield op("StringToHashBucketFast", WORDS, num_buckets=0).invalid("at least 1 bucket")


def substrings():
    for unit in ("BYTE", "UTF8_CHAR"):
        positions = [0, 0, 1, 1, 1, 2, 3, -1, -3, 0]
        lengths = [0, 2, 1, 100, -1, 2**31 - 1, 1, 5, 2, -7]
        for dtype in INDICES:
            yield op("Substr", "aéc", array(positions, dtype), array(lengths, dtype), unit=unit)
        yield op("Substr", WORDS, 0, 2, unit=unit)
        yield op("Substr", ["日本語", "abc"], [-2, 1], [1, 2], unit=unit)
        yield op("Substr", ["abcdef", "aéc"], 5, 1, unit=unit).invalid('position 5 .* "aéc"')
        yield op("Substr", "aéc", -5, 1, unit=unit).invalid("position -5")
    yield op("Substr", [["abc"], ["def"]], [0, 1, 2], [1, 2, 3])
    yield op("Substr", ["abc", "def"], [[0], [1]], [[1], [2]])
    yield op("Substr", NO_STRINGS, 3, 1)
    yield op("Substr", ["a", "b"], [0, 0], 1).invalid("same shape")
    yield op("Substr", ["a", "b"], [0, 0, 0], [1, 1, 1]).invalid("broadcast")


def joins():
    for separator in ("", ", "):
        yield op("StringJoin", [WORDS, "-", WORDS], separator=separator)
        yield op("StringJoin", ["a", "", "b"], separator=separator)
    yield op("StringJoin", ["x", NOT_UTF8])
    yield op("StringJoin", [["only"]], separator="-")
    yield op("StringJoin", [NO_STRINGS, "a"])
    yield op("StringJoin", [["a"], ["b", "c"]]).invalid("one shape")

    letters = array(list("abcdefghijklmnopqrstuvwx")).reshape(2, 3, 4)
    for axes in (0, 1, -1, [], [0, 2], [2, 0], [2, 1, 0], [0, 1, 2], [[1]]):
        yield op("ReduceJoin", letters, array(axes, "int32"), separator="-")
    yield op("ReduceJoin", letters, [-1, 0], keep_dims=True)
    yield op("ReduceJoin", WORDS, 1, separator="\0")
    yield op("ReduceJoin", "a", array([], "int32"))
    for axis in (0, 1):
        yield op("ReduceJoin", NO_STRINGS, axis, separator="-")
    yield op("ReduceJoin", letters, [0, -3]).invalid("twice")
    yield op("ReduceJoin", letters, 3).differs(
        "a bad axis has the same code as for every other op", error="InvalidArgument", message="axis 3"
    )


def splits():
    texts = ["", " a  b\tc ", ",a,,,b,", "a ", "  ", "é,\0"]
    for separator in ("", ",", ",,", " "):
        for limit in (-1, 0, 1, 2):
            yield op("StringSplitV2", texts, separator, maxsplit=limit)
    for delimiters in ("", ",", ", "):
        for skips in (True, False):
            yield op("StringSplit", ["", ",", "a,,b c,", " é\0"], delimiters, skip_empty=skips)
    yield op("StringSplit", array([], "string"), ",")
    yield op("StringSplitV2", ["aaab", "ab", "a"], "aab")
    yield op("StringSplitV2", ["", " "], "")
    yield op("StringSplitV2", array([], "string"), ",")
    yield op("StringSplitV2", WORDS, ",").invalid("rank 1")
    yield op("StringSplitV2", ["a"], [",", ";"]).invalid("rank 0")


def parsing():
    for dtype in SIGNED:
        yield op("StringToNumber", [["0", "-7", "+7"], ["007", " 12 ", "\t3\n"]], out_type=dtype)
        yield op("StringToNumber", NO_STRINGS, out_type=dtype)
        for text in ("", " ", "-", "1 2", "1e", "1f", "+-1", "1\0", "1,5"):
            yield op("StringToNumber", text, out_type=dtype).invalid(f"as {dtype}")
    floats = ["1.", ".5", "-0", "0.1", "1e3", "1e-40", "1e999", "1e-999", "0x1p3", "1" * 40]
    for dtype in FLOATS:
        yield op("StringToNumber", [*floats, "inf", "-Infinity", "NaN"], out_type=dtype)
    yield op("StringToNumber", "1.00000005960464477550").named("rounds once, not through float64")
    for dtype, bits in (("int32", 31), ("int64", 63)):
        yield op("StringToNumber", [str(2**bits - 1), str(-(2**bits))], out_type=dtype)
        for text in (str(2**bits), str(-(2**bits) - 1), str(2**64 + 1), "1.0", "0x10"):
            yield op("StringToNumber", ["1", text], out_type=dtype).invalid("at element 1")


def formatting():
    for dtype in (*NUMBERS, "bool"):
        yield op("AsString", sample([2, 2], dtype))
    for dtype in NUMBERS:
        yield op("AsString", extremes(dtype))
    yield op("AsString", sample([0, 2]))
    styles = ({"precision": 2}, {"scientific": True}, {"shortest": True, "precision": 9})
    for dtype in FLOATS:
        for style in styles:
            yield op("AsString", array([1.005, -0.0, 1e20, 1e-7, np.inf], dtype), **style)
    for fill in ("", " ", "0", "-", "+", "#"):
        yield op("AsString", [2.5, -3.0, np.nan], width=6, precision=0, fill=fill)
        yield op("AsString", [0, -42, 1234567], width=6, fill=fill)
        yield op("AsString", ["ab", "too long"], width=4, fill=fill)
    yield op("AsString", True, width=7)
    yield op("AsString", 1, precision=2).invalid("for floats")
    yield op("AsString", 1.0, scientific=True, shortest=True).invalid("not both")
    yield op("AsString", 1.0, fill="n").invalid("fill must be")


def cases():
    for family in (each_string, hash_buckets, substrings, joins, splits, parsing, formatting):
        yield from family()
