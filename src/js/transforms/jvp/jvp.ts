// Forward-mode differentiation.
import { checkFunction, DefunError, describe, invalid } from "../../base/errors.js";
import { checkConverted, parametersOf } from "../../base/parameters.js";
import { apply, applyAll } from "../../dispatch/apply.js";
import { toTensor } from "../../dispatch/convert.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import { flattenResult, type Signature } from "../../dispatch/signature.js";
import { withBuilder } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import { scope } from "../../graph/scope.js";
import { knownShape } from "../../ops/arguments.js";
import { add } from "../../ops/arithmetic.js";
import { zerosLike } from "../../ops/like.js";
import { equal, logicalAnd } from "../../ops/logic.js";
import { all } from "../../ops/reduce.js";
import { shape, size } from "../../ops/sizes.js";
import type { Traced } from "../../tracing/types.js";
import { unflatten } from "../../values/nest.js";
import type { Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { check, core } from "../../wasm/runtime.js";
import { consuming, traceCallback } from "../callbacks.js";
import { ChosenArguments, valuesFor } from "../grad/arguments.js";
import { type Gradients, unmarshalValues } from "../grad/backprop.js";
import { readGradients } from "../grad/cotangents.js";
import type { Given } from "../grad/grad.js";
import { ForwardMode } from "./eager.js";
import { Pushforward, type Tangent } from "./pushforward.js";

const LABEL = "jvp";

/** A tensor or a variable, and its tangent. */
type Direction = readonly [primal: Tensor, tangent: Tensor];

export const directionsOf = ({ leaves }: Signature<Tensor>, tangents: Gradients): Direction[] =>
  leaves.flatMap((x, i): Direction[] => (tangents[i] ? [[x, tangents[i]]] : []));

/** By the tensors that ops take for each. A variable that is given twice has the sum. */
function tangentsBy(
  directions: readonly Direction[],
  keysOf: (x: Tensor) => readonly Tensor[],
): Map<Tensor, Tensor> {
  const tangents = new Map<Tensor, Tensor>();
  for (const [x, tangent] of directions) {
    for (const key of keysOf(x))
      tangents.set(key, tangents.has(key) ? add(tangents.get(key)!, tangent) : tangent);
  }
  return tangents;
}

/** Sizes that a trace does not know are compared when it runs. */
function checkShape([x, tangent]: Direction): void {
  if (knownShape(x)) return;
  const [wanted, got] = [x, tangent].map((each) => shape(each));
  const isSame = all(apply(ops.Equal, [wanted, got], { incompatible_shape_error: false }));
  const message = toTensor(`${LABEL}: a tangent must have the shape of its primal:`, LABEL);
  applyAll(ops.Assert, [logicalAnd(isSame, equal(size(wanted), size(got))), message, wanted, got]);
}

/** The tangent of each of `values`. It throws a refusal. */
const settle = (values: readonly Tensor[], tangents: readonly Tangent[]): Tensor[] =>
  values.map((y, i) => {
    const tangent = tangents[i];
    if (tangent instanceof DefunError) throw tangent;
    return tangent ?? zerosLike(y);
  });

/** Adds a call of `graph`, which has no parameters and captures the primals. Gives its results and their tangents. */
export function addJvp(graph: Graph, directions: readonly Direction[]): [Tensor[], Tensor[]] {
  const inputs = withBuilder((builder) => {
    check(core.marshalCaptures(builder, graph.pointer));
    return unmarshalValues(scope!.graph) as Tensor[];
  });
  const byValue = tangentsBy(directions, valuesFor);
  const tangents = inputs.map((x) => byValue.get(x));
  const pushforward = new Pushforward(graph, tangents.map(Boolean));
  return consuming(pushforward, () => {
    // Before any node is added, so that the caller can try another way.
    for (const result of pushforward.results) if (result instanceof DefunError) throw result;
    const [values, found] = pushforward.call(inputs, tangents);
    return [values, settle(values, found)];
  });
}

function eagerJvp(
  call: () => unknown,
  directions: readonly Direction[],
): [Signature<Tensor>, Tensor[]] {
  const forward = new ForwardMode();
  for (const [x, tangent] of tangentsBy(directions, (x) => [x.passed()]))
    forward.setTangent(x, tangent);
  try {
    const value = withInterceptor(forward, () => flattenResult(call(), LABEL));
    return [
      value,
      settle(
        value.leaves,
        value.leaves.map((y) => forward.tangentOf(y)),
      ),
    ];
  } finally {
    forward.release();
  }
}

function tracedJvp(
  name: string,
  call: () => unknown,
  directions: readonly Direction[],
): [Signature<Tensor>, Tensor[]] {
  const body = traceCallback(LABEL, name, [], call);
  const [leaves, tangents] = consuming(body, () => addJvp(body.graph, directions));
  return [{ structure: body.structure, leaves }, tangents];
}

/**
 * Calls `f` on the arguments `primals`, and gives `[value, tangent]`: how the value changes as they
 * move along `tangents`. Those have the structure of the arguments' gradients, with null for zeros.
 */
export function jvp<Args extends unknown[] = Tensor[], Value = Tensor>(
  f: (...args: Args) => Value,
  primals: Readonly<Given<NoInfer<Args>, number>>,
  tangents: readonly unknown[],
): [Traced<Value>, Traced<Value>] {
  checkFunction(LABEL, "the function", f);
  checkConverted(`${LABEL}: the function`, parametersOf(f));
  for (const [name, list] of Object.entries({ primals, tangents })) {
    if (!Array.isArray(list))
      throw invalid(`${LABEL}: ${name} must be an array of arguments, got ${describe(list)}`);
  }
  const chosen = new ChosenArguments(LABEL, f, primals, [...primals.keys()]);
  const { signature } = chosen;
  const given = readGradients(tangents, signature, LABEL, "tangents");
  const directions = directionsOf(signature, given);
  for (const direction of directions) checkShape(direction);
  const call = () => chosen.call(undefined);
  const [{ structure, leaves }, found] = scope
    ? tracedJvp(f.name, call, directions)
    : eagerJvp(call, directions);
  return [unflatten(structure, leaves), unflatten(structure, found)] as [
    Traced<Value>,
    Traced<Value>,
  ];
}
