"""Random programs, of calls, branches, loops and variables. PROGRAM_SEED chooses others."""

import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import tensorflow as tf

from models import Call, call, floats

COUNT = 25
SHAPE = (3, 5)
# No value is likely to lie so near this that rounding decides a branch.
THRESHOLD = 0.1371

type Block = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

FORMULAS: list[Block] = [
    lambda x, y: tf.tanh(x * y),
    lambda x, y: tf.nn.relu(x) - tf.sigmoid(y),
    lambda x, y: tf.where(x > THRESHOLD, y, tf.sin(x)),
    lambda x, y: tf.nn.softmax(x + y, 0),
    lambda x, y: tf.tanh(x @ tf.transpose(y) @ x / 4),
    lambda x, y: tf.einsum("ij,kj->ij", tf.cos(x), y) / 3,
    lambda x, y: x - tf.reduce_mean(y, 1, keepdims=True),
    lambda x, y: tf.concat([x[1:], y[::-1][:1]], 0),
    lambda x, y: tf.gather(x, [4, 0, 0, 2, 1], axis=1) * tf.math.erf(y),
    lambda x, y: tf.tanh(tf.cumsum(x, 1) + tf.reduce_max(y, 0)),
    lambda x, y: tf.pad(x, [[0, 0], [1, 0]])[:, :-1] + tf.nn.gelu(y) / 2,
    lambda x, y: tf.reshape(tf.transpose(tf.minimum(x, y)), tf.shape(x)),
]


def block(dice: random.Random, variables: list[tf.Variable], depth: int) -> Block:
    if depth == 0:
        return dice.choice(FORMULAS)
    first, second = (block(dice, variables, dice.randrange(depth)) for _ in range(2))
    variable, steps, nested = dice.choice(variables), dice.randrange(4), tf.function(first)

    def update(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        before = first(x, variable.read_value())
        variable.assign(tf.tanh(variable + y))
        return second(before, variable.read_value())

    def branch(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return tf.cond(tf.reduce_sum(x) > THRESHOLD, lambda: first(x, y), lambda: second(y, x))

    def loop(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        def body(i: tf.Tensor, state: tf.Tensor) -> tuple:
            return i + 1, tf.ensure_shape(first(state, y), x.shape)

        return second(tf.while_loop(lambda i, _: i < steps, body, (0, x))[1], x)

    def scan(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        rows = tf.scan(lambda total, row: tf.tanh(total + row), first(x, y))
        return second(rows, y)

    def calls(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return second(nested(x, y), nested(y, x))

    return dice.choice([update, branch, loop, scan, calls])


def random_programs(folder: Path) -> Iterator[Call]:
    dice = random.Random(int(os.environ.get("PROGRAM_SEED", "1")))
    root = tf.Module()
    root.state = [tf.Variable(floats(*SHAPE)) for _ in range(3)]
    specs = [tf.TensorSpec(SHAPE)] * 2
    root.programs = [tf.function(block(dice, root.state, 4), specs) for _ in range(COUNT)]
    tf.saved_model.save(root, folder)
    for i in [*range(COUNT)] * 2:
        yield call(root, f"programs.{i}", floats(*SHAPE), floats(*SHAPE))


LARGE = [random_programs]
