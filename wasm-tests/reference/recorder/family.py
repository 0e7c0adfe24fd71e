"""Runs the entries of one family in TensorFlow, and gathers what happened."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import tensorflow as tf

from recorder import registry
from recorder.encoding import Json, document, encode, tensor_text, to_array
from recorder.entries import Case, Data, Entry, Output, Steps, Tolerance

type Results = dict[Case, list[tf.Tensor]]


class Family:
    """The content of one file of expected/."""

    def __init__(self, tolerances: Mapping[str, Tolerance]) -> None:
        self._tolerances = tolerances
        self._ops: set[str] = set()
        self._tensors: dict[str, int] = {}
        self._cases: list[Json] = []
        self._sequences: list[Json] = []
        self._data: dict[str, Json] = {}

    def add(self, entry: Entry) -> None:
        match entry:
            case Case():
                self._cases.append(self._record(entry, {}))
            case Steps(name, cases):
                results: Results = {}
                steps = [self._record(step, results) for step in cases]
                if any("error" in step for step in steps[:-1]):
                    raise ValueError(f"{name}: only the last step may fail")
                self._sequences.append({"name": name, "steps": steps})
            case Data(name, value, test, covers):
                if name in self._data:
                    raise ValueError(f"two entries of data are named {name}")
                self._ops.update(covers)
                self._data[name] = {"test": test, "covers": list(covers), "value": encode(value)}

    def text(self) -> str:
        return document(
            {
                "ops": {name: registry.describe(name) for name in sorted(self._ops)},
                "cases": self._cases,
                "sequences": self._sequences,
                "data": self._data,
                "tensors": list(self._tensors),
            }
        )

    def _store(self, value: object) -> int | None:
        """The index of a tensor in the file's table. A handle has none."""
        if isinstance(value, tf.Tensor) and value.dtype in (tf.resource, tf.variant):
            return None
        return self._tensors.setdefault(tensor_text(to_array(value)), len(self._tensors))

    def _record(self, case: Case, results: Results) -> Json:
        self._ops.add(case.op)
        groups = _input_groups(case)
        inputs = [item for group in groups for item in group]
        steps = list(results)
        record: dict[str, Json] = {
            "op": case.op,
            "inputs": [
                [steps.index(x.step), x.index] if isinstance(x, Output) else self._store(x)
                for x in inputs
            ],
        }
        outcome = self._outcome(case, groups, results)
        tolerance = case.tolerance or self._tolerances.get(case.op)
        optional = {
            "attrs": encode(case.attrs),
            "note": case.note,
            "message": case.message,
            "tolerance": "outputs" in outcome
            and tolerance
            and (tolerance.epsilons, tolerance.scale),
            "smooth": _smooth_inputs(case, inputs),
        }
        return record | {key: value for key, value in optional.items() if value} | outcome

    def _outcome(self, case: Case, groups: Sequence[Sequence[object]], results: Results) -> Json:
        """What defun must do: what TensorFlow does, unless the case says otherwise."""
        theirs: dict[str, Json]
        try:
            results[case] = _run(case, groups, results)
        except (tf.errors.OpError, TypeError, ValueError) as error:
            if not case.fails and not case.difference:
                raise ValueError(f"TensorFlow refuses {case}") from error
            results[case] = []
            theirs = {"error": registry.error_code(error)}
        else:
            if case.fails:
                raise ValueError(f"TensorFlow accepts {case}")
            theirs = {"outputs": [self._store(output) for output in results[case]]}
        if not case.difference:
            return theirs
        ours: dict[str, Json] = {"outputs": [self._store(x) for x in case.difference.outputs]}
        if case.difference.error:
            ours = {"error": case.difference.error}
        if ours == theirs:
            raise ValueError(f"TensorFlow does not differ on {case}")
        return ours | {"differs": {"reason": case.difference.reason, **theirs}}


def _input_groups(case: Case) -> list[Sequence[object]]:
    """The tensors of each of the op's arguments."""
    args = registry.op_def(case.op).input_arg
    if len(args) != len(case.inputs):
        raise TypeError(f"{case.op} takes {[arg.name for arg in args]}: {case}")
    return [
        cast(Sequence[object], given) if registry.is_list(arg) else [given]
        for arg, given in zip(args, case.inputs, strict=True)
    ]


def _run(case: Case, groups: Sequence[Sequence[object]], results: Results) -> list[tf.Tensor]:
    def tensor(x: object) -> Any:
        return results[x.step][x.index] if isinstance(x, Output) else tf.constant(to_array(x))

    inputs = [
        [tensor(x) for x in group] if registry.is_list(arg) else tensor(group[0])
        for arg, group in zip(registry.op_def(case.op).input_arg, groups, strict=True)
    ]
    return registry.call(case.op, inputs, case.attrs)


def _smooth_inputs(case: Case, inputs: Sequence[object]) -> list[int]:
    if case.smooth_inputs is None:
        return []
    floats = [i for i, x in enumerate(inputs) if to_array(x).dtype.kind in "fc"]
    return [i for i in floats if i in case.smooth_inputs or not case.smooth_inputs]
