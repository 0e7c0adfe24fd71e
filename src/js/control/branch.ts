// Branches: eagerly one callback is called, and in a trace each becomes a function of one node.
import { isNumeric } from "../base/dtype.js";
import { checkFunction, describe, invalid } from "../base/errors.js";
import { located } from "../base/source.js";
import { Spec, specText } from "../base/spec.js";
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toDType, toIndices, toTensor } from "../dispatch/convert.js";
import { replaceOutputs, traceGraph } from "../dispatch/graph-builder.js";
import { flattenResult, type Signature } from "../dispatch/signature.js";
import { marshalFunctions } from "../graph/attrs.js";
import { adopting, build, markLine } from "../graph/build.js";
import type { Graph } from "../graph/graph.js";
import { scope } from "../graph/scope.js";
import type { Traced } from "../tracing/types.js";
import { unflatten } from "../values/nest.js";
import { leafPaths, structureDifference } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { commonWeakness, markWeak } from "../values/weak.js";
import type { Pointer } from "../wasm/exports.js";
import { ops } from "../wasm/op.js";
import { core } from "../wasm/runtime.js";

/** Checks that `x` is a scalar; at run time, if its rank is not known. */
function scalar(x: Tensor, label: string, name: string, cure = ""): Tensor {
  if (!x.dims) return apply(ops.EnsureShape, [x], { shape: new Spec(x.code, []) });
  if (x.dims.length === 0) return x;
  throw invalid(`${label}: ${name} must be a scalar, got ${describe(x)}${cure}`);
}

export function toPredicate(value: unknown, label: string, name: string): Tensor {
  const predicate = toTensor(value, `${label}: ${name}`);
  if (predicate.dtype === "bool") return scalar(predicate, label, name, "; use all, any or where");
  throw invalid(`${label}: ${name} must be a bool, got ${describe(predicate)}; compare or cast it`);
}

function take(label: string, branch: () => unknown): unknown {
  const { structure, leaves } = flattenResult(branch(), label);
  return unflatten(structure, leaves);
}

const differ = (a: Tensor, b: Tensor) =>
  a.code !== b.code && !((a.weak || b.weak) && isNumeric(a.dtype) && isNumeric(b.dtype));

/** Gives a weak result of one branch the dtype that another has for it. */
function settleWeak(
  label: string,
  graphs: Graph[],
  results: (readonly Tensor[])[],
  source: string,
): void {
  const modelAt = (i: number) => {
    const column = results.map((leaves) => leaves[i]);
    return column.find((x) => !x.weak) ?? column.find((x) => x.dtype === "float64") ?? column[0];
  };
  results.forEach((leaves, branch) => {
    if (leaves.every((leaf, i) => leaf.code === modelAt(i).code)) return;
    const settled = () =>
      leaves.map((leaf, i) => (leaf.weak ? toDType(leaf, modelAt(i).dtype, label) : leaf));
    replaceOutputs(graphs[branch], settled, source);
  });
}

function checkAlike(label: string, a: Signature<Tensor>, b: Signature<Tensor>): void {
  const difference = structureDifference(a.structure, b.structure, "result");
  if (difference) {
    const [path, first, second] = difference;
    throw invalid(
      `${label}: the branches differ in structure: ${path} is ${first} in one and ${second} in another`,
    );
  }
  const odd = a.leaves.findIndex((leaf, i) => differ(leaf, b.leaves[i]));
  if (odd < 0) return;
  throw invalid(
    `${label}: ${leafPaths(a.structure, "result")[odd]} is ${specText(a.leaves[odd])} in one branch ` +
      `and ${specText(b.leaves[odd])} in another; cast one of them`,
  );
}

function traceBranches(
  label: string,
  selector: Tensor,
  branches: readonly (readonly [name: string, callback: () => unknown])[],
  add: (builder: Pointer, graphs: Graph[]) => Pointer,
): unknown {
  const source = markLine();
  const graphs: Graph[] = [];
  const leaves: (readonly Tensor[])[] = [];
  let first: Signature<Tensor> | undefined;
  const node = adopting(graphs, () => {
    for (const [name, callback] of branches) {
      const body = () => {
        const results = flattenResult(callback(), label);
        checkAlike(label, (first ??= results), results);
        leaves.push(results.leaves);
        return results.leaves;
      };
      graphs.push(traceGraph(name, [], body, source));
    }
    settleWeak(label, graphs, leaves, source);
    return build([selector], (builder) => add(builder, graphs), source);
  });
  const outputs = node.outputs.map((output, i) => {
    const weakness = commonWeakness(leaves.map((each) => each[i]));
    return weakness ? markWeak(output, weakness) : output;
  });
  return unflatten(first!.structure, outputs);
}

/** Adds the node that runs one of two traced functions, which it takes over, and gives its outputs. */
export function addIf(selector: Tensor, graphs: Graph[], source: string): Tensor[] {
  const add = (builder: Pointer) => core.addIf(builder, graphs[0].pointer, graphs[1].pointer);
  return adopting(graphs, () => build([selector], add, source)).outputs;
}

/**
 * Runs `onTrue` or `onFalse`, as a bool scalar says. Both are traced, and must return the same
 * structure and dtypes; their shapes may differ.
 */
export function cond<T>(predicate: TensorLike, onTrue: () => T, onFalse: () => T): Traced<T> {
  try {
    return choose(predicate, onTrue, onFalse);
  } catch (error) {
    throw located(error, scope?.graph.name);
  }
}

function choose<T>(predicate: TensorLike, onTrue: () => T, onFalse: () => T): Traced<T> {
  checkFunction("cond", "onTrue", onTrue);
  checkFunction("cond", "onFalse", onFalse);
  if (typeof predicate === "boolean")
    return take("cond", predicate ? onTrue : onFalse) as Traced<T>;
  const selector = toPredicate(predicate, "cond", "the predicate");
  if (!scope) return take("cond", selector.item<boolean>() ? onTrue : onFalse) as Traced<T>;
  const branches = [
    ["cond_true", onTrue],
    ["cond_false", onFalse],
  ] as const;
  return traceBranches("cond", selector, branches, (builder, [a, b]) =>
    core.addIf(builder, a.pointer, b.pointer),
  ) as Traced<T>;
}

/** Runs the branch at an integer index. As in TensorFlow, an index out of range takes the last. */
export function switchCase<T>(index: TensorLike, branches: readonly (() => T)[]): Traced<T> {
  try {
    return chooseAmong(index, branches);
  } catch (error) {
    throw located(error, scope?.graph.name);
  }
}

function chooseAmong<T>(index: TensorLike, branches: readonly (() => T)[]): Traced<T> {
  const label = "switchCase";
  if (!Array.isArray(branches) || branches.length === 0) {
    throw invalid(`${label}: branches must be an array of functions, got ${describe(branches)}`);
  }
  for (const [i, branch] of branches.entries()) checkFunction(label, `branch ${i}`, branch);
  const selector = scalar(toIndices(index, label), label, "the index");
  if (!scope) return take(label, branches[selector.item()] ?? branches.at(-1)) as Traced<T>;
  const narrow =
    selector.dtype === "int32" ? selector : apply(ops.Cast, [selector], { DstT: "int32" });
  const named = branches.map((branch, i) => [`case_${i}`, branch] as const);
  return traceBranches(label, narrow, named, (builder, graphs) =>
    core.addCase(builder, marshalFunctions(graphs)),
  ) as Traced<T>;
}
