"""Lists of tensors."""

from recorder import TENSORS, Steps, array, op, sample

ANY = -1
SCALAR = array([], "int32")
NO_LENGTHS = array([], "int64")


def reserved(name, shape, count, dtype="float32"):
    steps = Steps(name)
    return steps, steps.op("TensorListReserve", shape, count, element_dtype=dtype)[0]


def unstacked(name, rows, shape=ANY):
    steps = Steps(name)
    return steps, steps.op("TensorListFromTensor", rows, shape)[0]


def get(steps, handle, index, shape=ANY, dtype="float32"):
    return steps.op("TensorListGetItem", handle, index, shape, element_dtype=dtype)


def stack(steps, handle, shape=ANY, dtype="float32", **attrs):
    return steps.op("TensorListStack", handle, shape, element_dtype=dtype, **attrs)


def put(steps, handle, index, item, **attrs):
    return steps.op("TensorListSetItem", handle, index, item, **attrs)


def concat(steps, handle, shape=ANY, lengths=NO_LENGTHS, dtype="float32"):
    return steps.op("TensorListConcatV2", handle, shape, lengths, element_dtype=dtype)


def each_dtype():
    for dtype in TENSORS:
        rows = sample([3, 2], dtype)
        steps, first = unstacked(f"a list of {dtype} is a value", rows, [2])
        second = put(steps, first, 1, sample([2], dtype, seed=1))[0]
        for handle in (first, second):
            get(steps, handle, 1, dtype=dtype)
            stack(steps, handle, dtype=dtype, num_elements=3)
        steps.op("TensorListGather", second, [2, 1, 2], ANY, element_dtype=dtype)
        concat(steps, second, dtype=dtype)
        yield steps


def pushing():
    steps = Steps("push and pop, with shapes that differ")
    handle = steps.op("EmptyTensorList", [-1], -1, element_dtype="float32")[0]
    for size in (2, 0, 3):
        handle = steps.op("TensorListPushBack", handle, sample([size]))[0]
        steps.op("TensorListLength", handle)
    concat(steps, handle)
    for _ in range(3):
        handle = steps.op("TensorListPopBack", handle, ANY, element_dtype="float32")[0]
    steps.op("TensorListPopBack", handle, ANY, element_dtype="float32").invalid("is empty")
    yield steps

    steps = Steps("a push past the limit")
    handle = steps.op("EmptyTensorList", ANY, 1, element_dtype="float32")[0]
    handle = steps.op("TensorListPushBack", handle, 1.0)[0]
    steps.op("TensorListPushBack", handle, 2.0).invalid("at most 1")
    yield steps

    steps, inner = unstacked("a list of lists", sample([2, 3]))
    outer = steps.op("EmptyTensorList", ANY, -1, element_dtype="variant")[0]
    outer = steps.op("TensorListPushBack", outer, inner)[0]
    put(steps, inner, 0, sample([3], seed=1))
    doubled = steps.op("AddN", [outer, outer])[0]
    for handle in (outer, doubled, steps.op("ZerosLike", outer)[0]):
        stack(steps, steps.op("TensorListPopBack", handle, ANY, element_dtype="variant")[1])
    yield steps


def unset_elements():
    steps, handle = reserved("the list gives the shape of zeros", [2], 3)
    get(steps, handle, 2)
    stack(steps, handle)
    concat(steps, handle)
    steps.op("TensorListPopBack", handle, ANY, element_dtype="float32")
    yield steps

    steps, handle = reserved("the reader completes the shape of zeros", [-1, 2], 2)
    get(steps, handle, 0, [3, -1])
    stack(steps, handle, [1, 2])
    concat(steps, handle, lengths=array([1, 2], "int64"))
    yield steps

    steps, handle = reserved("another element gives the shape of zeros", ANY, 3)
    handle = put(steps, handle, 1, sample([2]))[0]
    get(steps, handle, 0)
    stack(steps, handle)
    yield steps

    steps, handle = reserved("nothing gives the shape of zeros", [-1], 1)
    get(steps, handle, 0).invalid("whole shape")
    yield steps

    steps, handle = reserved("an empty list", [2], 0)
    stack(steps, handle)
    steps.op("TensorListGather", handle, SCALAR, ANY, element_dtype="float32")
    yield steps

    steps, handle = reserved("an empty list of unknown shape", ANY, 0)
    stack(steps, handle).invalid("whole shape")
    yield steps


def sizes():
    for shape in (ANY, SCALAR, [2, -1]):
        steps, handle = reserved(f"the element shape {shape}", shape, 1)
        for dtype in ("int32", "int64"):
            steps.op("TensorListElementShape", handle, shape_type=dtype)
        yield steps

    steps, handle = unstacked("resizing", sample([3]), SCALAR)
    for size in (5, 1, 2, 0):
        handle = steps.op("TensorListResize", handle, size)[0]
        stack(steps, handle)
    stack(steps, put(steps, handle, 2, 7.0, resize_if_index_out_of_bounds=True)[0])
    steps.op("TensorListResize", handle, -1).invalid("negative")
    yield steps

    yield op("TensorListReserve", ANY, -1, element_dtype="float32").invalid("negative")
    yield op("TensorListReserve", 2, 1, element_dtype="float32").invalid("vector")
    yield op("TensorListFromTensor", 1.0, ANY).invalid("rank")
    yield op("TensorListFromTensor", sample([2, 3]), [2]).invalid("holds float32")


def scattering():
    steps = Steps("scattering")
    for count in (-1, 5):
        handle = steps.op("TensorListScatterV2", sample([2, 3]), [3, 1], [3], count)[0]
        stack(steps, handle)
    rows = sample([2, 3], seed=1)
    stack(steps, steps.op("TensorListScatterIntoExistingList", handle, rows, [6, 1])[0])
    steps.op("TensorListScatterIntoExistingList", handle, rows, [0]).invalid("each row")
    yield steps

    yield op("TensorListScatterV2", sample([1]), [2], ANY, 2).invalid("index 2")
    yield op("TensorListScatterV2", sample([1]), [-1], ANY, -1).invalid("index -1")

    steps = Steps("splitting")
    handle = steps.op("TensorListSplit", sample([5, 2]), [-1, 2], array([2, 0, 3], "int64"))[0]
    for index in range(3):
        get(steps, handle, index)
    concat(steps, handle)
    stack(steps, handle).invalid("differ in shape")
    yield steps

    for lengths in ([2, 2], [4, 2], [6, -1]):
        yield op("TensorListSplit", sample([5]), ANY, array(lengths, "int64")).invalid("add up")


def sums():
    steps, full = unstacked("sums and zeros of lists", sample([3, 2]), [2])
    blank = steps.op("TensorListReserve", ANY, 3, element_dtype="float32")[0]
    one = put(steps, blank, 1, sample([2], seed=1))[0]
    for terms in ([full, one], [one, full, full], [blank, one]):
        stack(steps, steps.op("AddN", terms)[0])
    for handle in (full, one):
        stack(steps, steps.op("ZerosLike", handle)[0])
    shorter = steps.op("TensorListResize", full, 2)[0]
    steps.op("AddN", [full, shorter]).invalid("differ in length")
    yield steps


def mistakes():
    for index in (2, -1):
        steps, handle = reserved(f"reading at {index}", SCALAR, 2)
        get(steps, handle, index).invalid(f"index {index} is out of range")
        yield steps

    steps, handle = reserved("writing past the end", SCALAR, 2)
    put(steps, handle, 2, 1.0).invalid("index 2 is out of range")
    yield steps

    for item in (sample([3]), sample([2], "int32")):
        steps, handle = reserved(f"writing {item.dtype}{list(item.shape)}", [2], 1)
        put(steps, handle, 0, item).invalid("holds float32")
        yield steps

    steps, handle = reserved("reading another dtype", [2], 1)
    get(steps, handle, 0, dtype="int32").invalid("holds float32")
    yield steps

    steps, handle = reserved("stacking another number of elements", [2], 1)
    stack(steps, handle, num_elements=2).invalid("list of 2")
    yield steps

    steps, handle = unstacked("concatenating scalars", sample([2]))
    concat(steps, handle).invalid("concatenated")
    yield steps


def cases():
    for group in (each_dtype, pushing, unset_elements, sizes, scattering, sums, mistakes):
        yield from group()
