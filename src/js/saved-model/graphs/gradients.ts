// The gradients that a model's author wrote in Python. A node that has one names it in an attribute,
// and the file may hold it as a function. If it does not, the node's gradient is refused, as
// TensorFlow's loader refuses it: the op's own gradient would be another.
import { DefunError, shape, stopGradient, Tensor, zerosLike } from "../../index.js";
import { addCustomGradient, apply, isHandle, isInexact, ops, scope } from "../../internal.js";
import { text } from "../format/protobuf.js";
import type { NodeDef } from "./definition.js";
import type { Functions, Outputs } from "./imported-node.js";

/** A tensor of the function that has the node, or of one that calls it. */
export interface CapturedTensor {
  readonly function: string;
  readonly name: string;
}

export interface SavedGradient {
  /** Of the function, which takes a gradient for each output, and then its captures. */
  readonly name: string;
  /** Whether it first takes the node's inputs, as that of a TensorFlow 1 function does. */
  readonly takesInputs: boolean;
  /** Undefined for what could not be loaded. */
  readonly captures: readonly (Tensor | CapturedTensor | undefined)[];
  /** How many results it has for each input: none, a tensor, or the parts of IndexedSlices. */
  readonly counts: readonly number[] | undefined;
}

/** The name of the gradient that was put in place of a node's own, if any. */
export function gradientType({ op, attrs }: NodeDef): string | undefined {
  const type = attrs.get("_gradient_op_type")?.s;
  // That of a call only says how TensorFlow differentiates calls.
  return type && !op.endsWith("PartitionedCall") && text(type) !== op ? text(type) : undefined;
}

function mapOutputs(outputs: Outputs, change: (x: Tensor) => Tensor): Outputs {
  if (outputs instanceof Tensor) return change(outputs);
  if (Array.isArray(outputs)) return outputs.map(change);
  const entries = Object.entries(outputs).map(([name, x]) => [name, mapOutputs(x, change)]);
  return Object.fromEntries(entries);
}

const listed = (outputs: Outputs): Tensor[] =>
  outputs instanceof Tensor ? [outputs] : Object.values(outputs).flat();

/** Gives the gradient of each input, or undefined, from that of each output. */
type Rule = (upstream: Tensor[]) => (Tensor | undefined)[];

/** `wanted` says which inputs get a gradient. */
function withRule(outputs: Outputs, inputs: Tensor[], wanted: boolean[], rule: Rule): Outputs {
  const all = listed(outputs);
  // Nothing but the rule may reach what the outputs were computed from.
  const results = all.filter(isInexact).map((y) => stopGradient(y));
  const isArgument = (_: unknown, i: number) => wanted[i] && isInexact(inputs[i]);
  const gradients = (given: readonly Tensor[]) => {
    const upstream = [...given];
    const orBlank = (y: Tensor) => (isHandle(y.code) ? y : zerosLike(y));
    const found = rule(all.map((y) => (isInexact(y) ? upstream.shift()! : orBlank(y))));
    return inputs.flatMap((x, i) => (isArgument(x, i) ? (found[i] ?? zerosLike(x)) : []));
  };
  const marked = [...results, ...inputs.filter(isArgument)];
  const made = addCustomGradient(marked, results.length, gradients, "").outputs;
  return mapOutputs(outputs, (y) => (isInexact(y) ? made.shift()! : y));
}

function densified([values, indices]: Tensor[], x: Tensor): Tensor {
  return apply(ops.UnsortedSegmentSum, [values, indices, shape(x).gather(0)]);
}

function withSaved(
  library: Functions,
  saved: SavedGradient,
  captures: Tensor[],
  inputs: Tensor[],
  outputs: Outputs,
): Outputs {
  const counts = inputs.map((_, i) => saved.counts?.[i] ?? Number(!saved.counts));
  return withRule(outputs, inputs, counts.map(Boolean), (upstream) => {
    const given = [...(saved.takesInputs ? inputs : []), ...upstream, ...captures];
    const results = library.inline(library.definition(saved.name), given);
    return counts.map((count, i) => {
      const parts = results.splice(0, count);
      return parts.length > 1 ? densified(parts, inputs[i]) : parts[0];
    });
  });
}

/**
 * The `outputs` of a node, with the gradient that its author gave it. `find` gives the value that a
 * captured tensor has where the node is.
 */
export function withGradient(
  library: Functions,
  node: NodeDef,
  given: readonly Tensor[],
  outputs: Outputs,
  find: (captured: CapturedTensor) => Tensor | undefined,
): Outputs {
  const saved = library.model.savedGradient?.(node);
  const type = gradientType(node) ?? saved?.name;
  if (!scope || type === undefined || !listed(outputs).some(isInexact)) return outputs;
  const inputs = given.map((x) => x.operand());
  const refuse = (cause: string) => {
    const message = `the gradient of ${node.name}, ${type}, ${cause}`;
    // An op with no gradient of its own, such as Round, must still be seen to vary with its inputs.
    const varying = withRule(outputs, inputs, inputs.map(Boolean), () => []);
    return mapOutputs(varying, (y) =>
      isInexact(y) ? apply(ops.PreventGradient, [y], { message }) : y,
    );
  };
  if (!saved) {
    // The straight-through estimator of TensorFlow 1, which is built into TensorFlow.
    if (type === "Identity" && inputs.length === 1)
      return withRule(outputs, inputs, [true], (upstream) => upstream);
    return refuse("was written in Python and not saved");
  }
  const captures = saved.captures.map((x) => (!x || x instanceof Tensor ? x : find(x)));
  if (captures.includes(undefined)) return refuse("closes over what is not at hand here");
  const lacking = library.unsupported(library.definition(saved.name));
  if (lacking.length > 0) return refuse(`needs what defun does not have: ${lacking.join(", ")}`);
  try {
    return withSaved(library, saved, captures as Tensor[], inputs, outputs);
  } catch (error) {
    // The node itself can still run.
    if (!(error instanceof DefunError) || error.code === "ResourceExhausted") throw error;
    return refuse(`cannot be built: ${error.message}`);
  }
}
