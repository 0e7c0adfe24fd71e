"""What a family's `cases()` may yield: a Case, Steps or Data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Tolerance:
    """A float may be off by `epsilons` times its dtype's epsilon times max(|expected|, `scale`).

    `scale` is for results that cancel, such as sums: give the size of their terms. Without a
    tolerance, floats must be identical, in the sign of zero too.
    """

    epsilons: float
    scale: float = 0


@dataclass(frozen=True)
class Difference:
    """Where defun departs from TensorFlow on purpose."""

    reason: str
    outputs: Sequence[object]
    error: str | None


@dataclass(eq=False)
class Case:
    """One call of an op. Make it with `op`, and qualify it with the methods below."""

    op: str
    inputs: Sequence[object]
    attrs: dict[str, object]
    note: str | None = None
    fails: bool = False
    message: str | None = None
    tolerance: Tolerance | None = None
    difference: Difference | None = None
    smooth_inputs: Sequence[int] | None = None

    def named(self, note: str) -> Self:
        """Says what the case shows. Failures quote it."""
        self.note = note
        return self

    def invalid(self, message: str | None = None) -> Self:
        """TensorFlow must refuse the call. Our error has its code, and matches `message`."""
        self.fails = True
        self.message = message
        return self

    def within(self, epsilons: float, scale: float = 0) -> Self:
        """Sets a Tolerance, in place of the op's entry in the family's TOLERANCES."""
        self.tolerance = Tolerance(epsilons, scale)
        return self

    def differs(
        self, reason: str, *outputs: object, error: str | None = None, message: str | None = None
    ) -> Self:
        """We give these `outputs`, or the `error` code, and TensorFlow does something else."""
        self.difference = Difference(reason, outputs, error)
        self.message = message
        return self

    def smooth(self, *inputs: int) -> Self:
        """Makes this a gradient case: the op is smooth here, so finite differences apply.

        `inputs` count tensors, with lists flattened. The default is every float input.
        """
        self.smooth_inputs = inputs
        return self

    def __getitem__(self, index: int) -> "Output":
        return Output(self, index)


@dataclass(frozen=True)
class Output:
    """An output of an earlier step, as the input of a later one."""

    step: Case
    index: int


def op(name: str, /, *inputs: object, **attrs: object) -> Case:
    """A call of `tf.raw_ops.<name>`, with inputs in order and attributes by their OpDef names.

    An input is anything that `array` takes, or a list of such where the op takes a list. A dtype
    is one of our names, a shape is a list with None for unknown sizes, and a string is a str.
    """
    return Case(name, inputs, attrs)


@dataclass
class Steps:
    """Ops that run in order and share state. Every output but a handle is compared.

    steps = Steps("a table forgets nothing")
    table = steps.op("HashTableV2", key_dtype="string", value_dtype="int64")
    steps.op("LookupTableSizeV2", table[0])
    yield steps
    """

    name: str
    cases: list[Case] = field(default_factory=list)

    def op(self, name: str, /, *inputs: object, **attrs: object) -> Case:
        """Appends a step. Only the last one may fail."""
        self.cases.append(op(name, *inputs, **attrs))
        return self.cases[-1]


@dataclass
class Data:
    """Results that the family computed with TensorFlow itself, for a test of its own.

    `value` is JSON, with arrays, tensors or variables anywhere in it. `test`, a path below
    wasm-tests/, reads it with `expected(family, name)`. `covers` names the ops that the test checks
    in this way because a single call cannot: they then count as having cases.
    """

    name: str
    value: object
    test: str
    covers: Sequence[str] = ()


type Entry = Case | Steps | Data
