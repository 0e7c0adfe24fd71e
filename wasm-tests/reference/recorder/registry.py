"""TensorFlow's ops: their definitions, and calling them by the names in those definitions."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from recorder.encoding import Json, encode


def op_def(name: str) -> Any:
    definition = op_def_registry.get(name)
    if definition is None:
        raise LookupError(f"TensorFlow has no op {name}")
    return definition


def is_list(arg: Any) -> bool:
    return bool(arg.number_attr or arg.type_list_attr)


def _describe_arg(arg: Any) -> Json:
    fields = {
        "name": arg.name,
        "dtype": arg.type and tf.as_dtype(arg.type).name,
        "type": arg.type_attr or arg.type_list_attr,
        "count": arg.number_attr,
        "mixed": bool(arg.type_list_attr),
    }
    return {key: value for key, value in fields.items() if value}


def _attr_value(value: Any) -> Json:
    match value.WhichOneof("value"):
        case "s":
            return value.s.decode()
        case "type":
            return tf.as_dtype(value.type).name if value.type else None
        case "shape":
            return None if value.shape.unknown_rank else tf.TensorShape(value.shape).as_list()
        case "list":
            items = value.list
            types = [tf.as_dtype(item).name for item in items.type]
            return [*items.i, *items.f, *(item.decode() for item in items.s), *types]
        case "i" | "f" | "b" as kind:
            return encode(getattr(value, kind))
        case _:
            return None


def _describe_attr(attr: Any) -> Json:
    fields = {"name": attr.name, "type": attr.type}
    if attr.HasField("default_value"):
        fields["default"] = _attr_value(attr.default_value)
    if attr.HasField("allowed_values") and attr.type == "string":
        fields["choices"] = _attr_value(attr.allowed_values)
    return fields


def describe(name: str) -> Json:
    """The parts of an OpDef that our descriptors repeat."""
    definition = op_def(name)
    return {
        "inputs": [_describe_arg(arg) for arg in definition.input_arg],
        "outputs": [_describe_arg(arg) for arg in definition.output_arg],
        "attrs": [_describe_attr(attr) for attr in definition.attr],
    }


def call(name: str, inputs: Sequence[object], attrs: Mapping[str, object]) -> list[tf.Tensor]:
    """Runs an op, and gives its outputs with lists flattened."""
    function = getattr(tf.raw_ops, name)
    definition = op_def(name)
    parameters = [key for key in inspect.signature(function).parameters if key != "name"]
    # Python renames a few attributes: the squeeze_dims of Squeeze is its axis.
    inferred = {
        key
        for arg in definition.input_arg
        for key in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }
    declared = [attr.name for attr in definition.attr if attr.name not in inferred]
    settable = parameters[len(inputs) :]
    renamed = dict(
        zip(
            (key for key in declared if key not in settable),
            (key for key in settable if key not in declared),
            strict=False,
        )
    )
    if unknown := attrs.keys() - set(declared):
        raise LookupError(f"{name} takes the attributes {declared}, not {sorted(unknown)}")
    result = function(
        **dict(zip(parameters, inputs, strict=False)),
        **{renamed.get(key, key): value for key, value in attrs.items()},
    )
    return [] if result is None else tf.nest.flatten(result)


def error_code(error: Exception) -> str:
    """The DefunError code that stands for an error of TensorFlow's."""
    no_kernel = "Could not find device for node" in str(error)
    if no_kernel or not isinstance(error, tf.errors.OpError):
        return "InvalidArgument"
    return type(error).__name__.removesuffix("Error")
