"""Branches and loops, whose attributes are functions: control-reference.test.js builds the same."""

import tensorflow as tf

from recorder import Data, array

TEST = "graphs/control-reference.test.js"
VECTOR = tf.TensorSpec([None])


def concrete(function, *specs):
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def branches():
    bodies = (lambda x: x * 2, lambda x: x[:1], lambda x: -x)
    return [concrete(body, VECTOR) for body in bodies]


def cases():
    x = array([1.0, 2.0])
    double, first, negate = branches()

    predicates = (True, False, 0, 3, 0.0, float("nan"), "", "no", [0.0], array([], "bool"))
    taken = [
        {
            "predicate": array(predicate),
            "x": x,
            "result": tf.raw_ops.If(
                cond=array(predicate),
                input=[x],
                Tout=[tf.float32],
                then_branch=double,
                else_branch=first,
            )[0],
        }
        for predicate in predicates
    ]
    yield Data("if", taken, TEST, ["If"])

    chosen = [
        {
            "index": array(index),
            "x": x,
            "result": tf.raw_ops.Case(
                branch_index=index, input=[x], Tout=[tf.float32], branches=[double, first, negate]
            )[0],
        }
        for index in (0, 1, 2, 3, -1, -(2**31))
    ]
    yield Data("case", chosen, TEST, ["Case"])

    specs = (tf.TensorSpec([], tf.int32), VECTOR)
    cond = concrete(lambda n, x: n, *specs)
    body = concrete(lambda n, x: (n - 1, tf.concat([x, x * 2], 0)), *specs)
    loops = [
        {
            "state": [array(n), x],
            "result": tf.raw_ops.While(input=[array(n), x], cond=cond, body=body),
        }
        for n in (0, 1, 3)
    ]
    yield Data("while", loops, TEST, ["While"])
