"""Ops that write into a dense tensor at given coordinates."""

from collections.abc import Iterator

from recorder import (
    INDICES,
    NUMBERS,
    PLAIN,
    SIMD_SIZES,
    TENSORS,
    Array,
    Case,
    Entry,
    array,
    extremes,
    op,
    sample,
)

DTYPES = {"ScatterNd": PLAIN, "TensorScatterAdd": NUMBERS, "TensorScatterUpdate": TENSORS}


def scatter(name: str, shape: list[int], indices: object, updates: Array, **attrs: object) -> Case:
    if name == "ScatterNd":
        return op(name, indices, updates, array(shape, array(indices).dtype.name), **attrs)
    dtype = "string" if updates.dtype == object else updates.dtype.name
    return op(name, sample(shape, dtype, seed=1), indices, updates, **attrs)


def scatter_cases(name: str) -> Iterator[Entry]:
    for dtype in DTYPES[name]:
        yield scatter(name, [4, 2], [[3], [0], [3]], sample([3, 2], dtype)).smooth()
    for dtype in INDICES:
        yield scatter(name, [2, 3], array([[1, 2], [0, 0]], dtype), sample([2])).smooth()
    for width in SIMD_SIZES:
        yield scatter(name, [3, width], [[2], [0]], sample([2, width]))
    yield scatter(name, [2, 2, 3], [[[1, 0], [0, 1]], [[1, 1], [1, 0]]], sample([2, 2, 3])).smooth()
    yield scatter(name, [10], [[i] for i in range(10)], extremes())
    yield scatter(name, [3, 2], sample([0, 1], "int32"), sample([0, 2])).smooth()
    yield scatter(name, [0], sample([0, 1], "int32"), sample([0]))
    yield scatter(name, [3], [[5], [1], [-1]], sample([3]), bad_indices_policy="IGNORE").smooth()
    yield scatter(name, [3], [[3]], sample([1])).invalid(r"index 3 .*\[3\]")
    yield scatter(name, [3, 2], [[0, -1]], sample([1])).invalid("index -1 .*axis 1")
    yield scatter(name, [3], array([[2**40]], "int64"), sample([1])).invalid(str(2**40))
    yield scatter(name, [3], [[0, 0]], sample([1])).invalid("2 axes")
    yield scatter(name, [3, 2], [[0]], sample([1, 3])).invalid(r"updates of float32\[1,2\]")
    yield scatter(name, [3], [[0], [1]], sample([3])).invalid()
    yield scatter(name, [3], 0, sample([1])).invalid("rank")


def to_dense_cases() -> Iterator[Entry]:
    name = "SparseToDense"
    for dtype in TENSORS:
        values, default = sample([3], dtype), sample([], dtype)
        yield op(name, [[0, 1], [1, 0], [1, 2]], [2, 3], values, default).smooth()
    yield op(name, array([[0], [2]], "int64"), array([3], "int64"), [1.5, 2.5], 0.0).smooth()
    yield op(name, [0, 3], [4], 7.0, -1.0).smooth().named("one value for all the indices")
    yield op(name, 1, [3], 2.0, 0.0).smooth()
    yield op(name, sample([0, 2], "int32"), [2, 2], sample([0]), 1.0).smooth()
    yield op(name, sample([0, 1], "int32"), [0], sample([0]), 1.0)
    yield op(name, [2, 0, 2], [4], sample([3]), 0.5, validate_indices=False).smooth()
    yield op(name, [2, 0], [4], sample([2]), 0.0).invalid("position 1 is out of order")
    yield op(name, [2, 2], [4], sample([2]), 0.0).invalid("position 1 is repeated")
    yield op(name, [4], [4], 1.0, 0.0, validate_indices=False).invalid("index 4")
    yield op(name, [-1], [4], 1.0, 0.0).invalid("index -1")
    yield op(name, [[0, 0]], [4], 1.0, 0.0).invalid("rank")
    yield op(name, [0, 1], [4], sample([3]), 0.0).invalid("one value")
    yield op(name, [0], [4], 1.0, [0.0]).invalid("default_value")
    yield op(name, [0], [-4], 1.0, 0.0).invalid("-4")


def one_hot_cases() -> Iterator[Entry]:
    name = "OneHot"
    for dtype in TENSORS:
        on, off = (array(value, dtype) for value in (("on", "") if dtype == "string" else (1, 0)))
        yield op(name, [2, 0, 1], 3, on, off).smooth()
    for dtype in (*INDICES, "uint8"):
        yield op(name, extremes(dtype), 3, 1.0, 0.0).named("an index out of range is all off")
    for axis in (-1, 0, 1, 2):
        yield op(name, [[0, 3, 1], [2, -1, 0]], 4, 0.9, 0.1, axis=axis).smooth()
    yield op(name, 1, 2, "yes", "no")
    yield op(name, [0, 1], 0, 1.0, 0.0)
    yield op(name, array([], "int32"), 3, 1.0, 0.0)
    yield op(name, [0], -1, 1.0, 0.0).invalid("-1")
    yield op(name, [0], [2], 1.0, 0.0).invalid("depth")
    yield op(name, [0], 2, [1.0], 0.0).invalid("on_value")
    yield op(name, [0], 2, 1.0, 0.0, axis=2).invalid("axis")
    yield op(name, [0], 2, 1.0, 0.0, axis=-2).invalid("axis")
    yield op(name, [0.0], 2, 1.0, 0.0).invalid("indices")


def cases() -> Iterator[Entry]:
    for name in DTYPES:
        yield from scatter_cases(name)
    yield op("ScatterNd", [[0]], [1.0], [-2]).invalid("-2")
    yield op("ScatterNd", [[0], [0]], ["a", "b"], [1]).differs(
        "strings do not add up; TensorFlow joins them", error="InvalidArgument"
    )
    yield (
        op("TensorScatterUpdate", [1.0, 2.0], [1], 5.0)
        .differs("one coordinate takes a scalar, as GatherNd gives one", [1.0, 5.0])
        .smooth()
    )
    yield op("GatherNd", sample([2, 2]), [[2], [1], [-1]], bad_indices_policy="IGNORE").smooth()
    yield from to_dense_cases()
    yield from one_hot_cases()
