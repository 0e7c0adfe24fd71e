"""Rows of variables, and IdentityN: grad/variable-rows.test.js does the same."""

import tensorflow as tf

from recorder import Data, array, op, sample

ops = tf.raw_ops


def access(shape, dtype, indices, batch_dims=0):
    initial = sample(shape, dtype)
    variable = tf.Variable(initial)
    given = {"resource": variable.handle, "indices": indices}
    rows = ops.ResourceGather(**given, dtype=variable.dtype, batch_dims=batch_dims)
    record = {"initial": initial, "indices": indices, "batchDims": batch_dims, "rows": rows}
    if batch_dims == 0:
        record["updates"] = sample(rows.shape, dtype, seed=1)
        for name in ("ResourceScatterAdd", "ResourceScatterUpdate"):
            getattr(ops, name)(**given, updates=record["updates"])
            record[name] = variable.numpy()
    return record


def cases():
    yield op("IdentityN", [sample([2, 3]), sample([], "int32"), sample([2], "string")])
    choices = (array(1), array([], "int32"), array([3, 0, 3]), array([[2], [1]], "int64"))
    records = [
        access(shape, dtype, indices)
        for shape, dtype in (([4], "float64"), ([4, 3], "float32"), ([4, 1, 2], "int32"))
        for indices in choices
    ]
    records.append(access([2, 3, 2], "float32", array([[2, 0], [1, 1]]), batch_dims=1))
    covers = ["ResourceGather", "ResourceScatterAdd", "ResourceScatterUpdate"]
    yield Data("access", records, "grad/variable-rows.test.js", covers)
