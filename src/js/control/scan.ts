// Loops over the first axis of tensors.
import { CODES, isHandle } from "../base/dtype.js";
import { checkFunction, describe, invalid } from "../base/errors.js";
import { Spec, specOf } from "../base/spec.js";
import { apply, applyAll } from "../dispatch/apply.js";
import { toIndices, toTensor } from "../dispatch/convert.js";
import { conform, flattenResult, type Signature } from "../dispatch/signature.js";
import { addParameter, markLine } from "../graph/build.js";
import { scope } from "../graph/scope.js";
import { sizeAlong } from "../ops/arguments.js";
import { add } from "../ops/arithmetic.js";
import { gather } from "../ops/indexing.js";
import { stack } from "../ops/joining.js";
import { equal, less } from "../ops/logic.js";
import { slicesOf } from "../ops/protocols.js";
import { fn } from "../tracing/function.js";
import type { Traced } from "../tracing/types.js";
import { isPlainArray } from "../values/elements.js";
import { unflatten } from "../values/nest.js";
import type { Scalar, Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { addLoop, flattenState, stateNames, traceBody } from "./loop.js";
import { LoopState } from "./state.js";
import { elementShape } from "./tensor-array.js";

/** A step on leaves: it gives the next carry, and its output. */
type Step = (carry: readonly Tensor[], x: Tensor[]) => [readonly Tensor[], Signature<Tensor>];

/** What a callback gets of `X`. An array of plain values is one tensor, and no structure. */
type Slice<X> = X extends readonly (Scalar | readonly Scalar[])[] ? Tensor : Traced<X>;

type Scanned = [carry: readonly Tensor[], ys: Signature<Tensor>];

/** The length that the inputs share: a number, if any of them knows it. */
function lengthOf(label: string, xs: readonly Tensor[]): number | Tensor {
  if (xs.length === 0) throw invalid(`${label}: there is no tensor to loop over`);
  const flat = xs.find((x) => x.dims?.length === 0 || isHandle(x.code));
  if (flat) throw invalid(`${label}: cannot loop over ${describe(flat)}, which has no first axis`);
  const lengths = xs.map((x) => sizeAlong(x, 0));
  const length = lengths.find((n) => typeof n === "number") ?? lengths[0];
  const message = `${label}: the tensors to loop over differ in length:`;
  for (const other of lengths) {
    if (other === length) continue;
    if (typeof other === "number") throw invalid(`${message} ${length} and ${other}`);
    const data = [toTensor(message, label), toIndices(length, label), other];
    applyAll(ops.Assert, [equal(length, other), ...data]);
  }
  return length;
}

function scanEagerly(
  label: string,
  step: Step,
  initial: readonly Tensor[],
  xs: readonly Tensor[],
): Scanned {
  const columns = xs.map(slicesOf);
  const outputs: Signature<Tensor>[] = [];
  let carry = initial;
  for (let i = 0; i < columns[0].length; i++) {
    [carry, outputs[i]] = step(
      carry,
      columns.map((column) => column[i]),
    );
  }
  // A carry that began as a plain number, and is given out, takes the dtype of the later steps.
  const model = outputs.find((y) => !y.leaves.some((leaf) => leaf.weak)) ?? outputs[0];
  const rules = { label, root: "the output of each step", shapes: "fit" } as const;
  const rows = outputs.map((y) => conform(unflatten(y.structure, y.leaves), model, rules));
  const leaves = model.leaves.map((_, j) => stack(rows.map((row) => row[j])));
  return [carry, { structure: model.structure, leaves }];
}

/** A step may ignore a slice of bools, which is no comparison of its own. */
function sliceAt(x: Tensor, i: Tensor): Tensor {
  const slice = gather(x, i);
  slice.node!.isUsed = true;
  return slice;
}

/** The state of the loop is a counter, the carry, and a list for each leaf of the output. */
function scanInGraph(
  label: string,
  step: Step,
  initial: readonly Tensor[],
  xs: readonly Tensor[],
  length: number | Tensor,
  carryNames: readonly string[],
): Scanned {
  const source = markLine();
  const start = [toIndices(0, label), ...initial];
  let y!: Signature<Tensor>;
  const body = ([i, ...carry]: Tensor[]) => {
    const [next, output] = step(
      carry,
      xs.map((x) => sliceAt(x, i)),
    );
    y = output;
    const lists = output.leaves.map((leaf) => {
      const list = addParameter(new Spec(CODES.variant, leaf.dims, leaf.code), "list", source);
      return apply(ops.TensorListSetItem, [list, i, leaf]);
    });
    return [add(i, 1), ...next, ...lists];
  };
  const names = ["index", ...carryNames];
  const graph = traceBody(`${label}_body`, start.map(specOf), body, source, names);

  const attrs = (leaf: Tensor) => ({ element_dtype: leaf.dtype });
  const reserve = (leaf: Tensor) =>
    apply(ops.TensorListReserve, [elementShape(leaf), toIndices(length, label)], attrs(leaf));
  const last = addLoop(
    graph,
    ([i]) => less(i, length),
    () => [...start, ...y.leaves.map(reserve)],
    source,
  );
  const leaves = y.leaves.map((leaf, j) =>
    apply(ops.TensorListStack, [last[start.length + j], elementShape(leaf)], {
      ...attrs(leaf),
      num_elements: typeof length === "number" ? length : -1,
    }),
  );
  return [last.slice(1, start.length), { structure: y.structure, leaves }];
}

function loopOver(
  label: string,
  callback: (carry: unknown, x: unknown) => unknown,
  carry: unknown,
  xs: unknown,
): [unknown, unknown] {
  const initial = new LoopState(carry, label, "carry");
  const inputs = flattenState(isPlainArray(xs) ? toTensor(xs, label) : xs, label, "xs");
  const length = lengthOf(label, inputs.leaves);
  if (!scope && length === 0) {
    // Only a trace can tell what a step would give.
    const traced = fn(() => loopOver(label, callback, carry, xs), { name: label });
    try {
      return traced();
    } finally {
      traced.dispose();
    }
  }
  const step: Step = (leaves, x) => {
    const result = callback(
      unflatten(initial.structure, initial.enter(leaves)),
      unflatten(inputs.structure, x),
    );
    if (!Array.isArray(result) || result.length !== 2) {
      throw invalid(`${label}: the step must return [carry, y], got ${describe(result)}`);
    }
    const next = initial.next(result[0], "the next carry");
    return [next, flattenResult(result[1], label)];
  };
  const [last, ys] = scope
    ? initial.trace(() =>
        scanInGraph(
          label,
          step,
          initial.leaves,
          inputs.leaves,
          length,
          stateNames(callback, initial, "carry"),
        ),
      )
    : scanEagerly(label, step, initial.leaves, inputs.leaves);
  return [unflatten(initial.structure, initial.leave(last)), unflatten(ys.structure, ys.leaves)];
}

/**
 * Calls `step(carry, x)` for each slice `x` of `xs` along the first axis. It returns `[carry, y]`.
 * Gives the last carry, and the `y`s stacked. Each of these may be a structure.
 */
export function scan<Carry, X, Y>(
  step: (carry: Traced<Carry>, x: Slice<X>) => readonly [unknown, Y],
  carry: Carry,
  xs: X,
): [Traced<Carry>, Traced<Y>] {
  checkFunction("scan", "the step", step);
  return loopOver("scan", step as () => unknown, carry, xs) as [Traced<Carry>, Traced<Y>];
}

/** Calls `f` on each slice of `xs` along the first axis, and stacks the results. */
export function mapFn<X, Y>(f: (x: Slice<X>) => Y, xs: X): Traced<Y> {
  checkFunction("mapFn", "the callback", f);
  return loopOver("mapFn", (_, x) => [null, f(x as Slice<X>)], null, xs)[1] as Traced<Y>;
}
