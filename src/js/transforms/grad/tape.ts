// The tape: a record of the eager ops and calls that depend on what is being differentiated. It is
// all in JavaScript, but for references to the functions that were called.
import { isInexactCode } from "../../base/dtype.js";
import { unproxied } from "../../base/proxies.js";
import { userLine } from "../../base/source.js";
import { elementShape } from "../../control/tensor-array.js";
import { applyAll, applyGraph } from "../../dispatch/apply.js";
import { toIndices } from "../../dispatch/convert.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import type { Attrs } from "../../graph/attrs.js";
import { Graph } from "../../graph/graph.js";
import { Handle, List } from "../../values/handles.js";
import type { Tensor } from "../../values/tensor.js";
import type { Pointer } from "../../wasm/exports.js";
import { marshalling, marshalString } from "../../wasm/marshal.js";
import { type Op, ops } from "../../wasm/op.js";
import { checked, core } from "../../wasm/runtime.js";
import { Differentiator, holdsFloats, type Rule, type Step } from "./differentiator.js";

/** A taped call of `callee`. It ran as `forward`, which also returns the residuals. `wants` marks the tracked inputs. */
export interface Call {
  readonly callee: Graph;
  readonly forward: Graph;
  readonly wants: Uint8Array;
}

export type Entry = Step &
  ({ readonly op: Op; readonly attrs?: Attrs } | Call | { readonly rule: Rule });

/** What the core knows of a call on a tape; see `df_taped_call`. */
export const tapedCall = (callee: Graph, wants: Uint8Array): Pointer =>
  marshalling(() => checked(core.tapeCall(callee.pointer, marshalString(wants))));

export class Tape extends Differentiator {
  readonly entries: Entry[] = [];
  readonly #tracked: Set<Tensor>;
  readonly #held: Graph[] = [];

  /** With `everyVariable`, it also follows whichever variables are read. */
  constructor(
    sources: readonly Tensor[],
    readonly everyVariable: boolean,
  ) {
    super();
    this.#tracked = new Set(sources);
  }

  forbidsCoercion(x: Tensor): boolean {
    return !this.allowsCoercion && this.#tracked.has(x);
  }

  #tracks(x: Tensor): boolean {
    if (this.#tracked.has(x)) return true;
    if (x instanceof List) return this.#trackList(x);
    return this.everyVariable && x instanceof Handle && holdsFloats(x);
  }

  /** An eager tensor array is written without ops, so its writes are recorded when an op first takes it. */
  #trackList(list: List): boolean {
    const items = [...list.items];
    const tracked = [...items.keys()].filter((i) => this.#tracked.has(items[i]!));
    let before = new List(list, items.slice(), list.limit);
    for (const i of tracked) {
      const after = i === tracked.at(-1) ? list : before.with(i, items[i]!);
      const inputs = [before, toIndices(i, "grad"), items[i]!];
      this.#add({ op: ops.TensorListSetItem, inputs, outputs: [after] });
      before = after;
    }
    return tracked.length > 0;
  }

  /** It is also read without ops, so a read of each item is recorded when an op makes it. */
  #trackItems(outputs: readonly Tensor[]): void {
    for (const list of outputs) {
      if (!(list instanceof List && isInexactCode(list.held))) continue;
      list.items.forEach((item, i) => {
        if (!item) return;
        const inputs = [list, toIndices(i, "grad"), elementShape(item)];
        const attrs = { element_dtype: item.dtype };
        this.#add({ op: ops.TensorListGetItem, attrs, inputs, outputs: [item] });
      });
    }
  }

  #add(entry: Entry): void {
    // The arrays go on to the user, who may change them.
    this.entries.push({ ...entry, inputs: [...entry.inputs], outputs: [...entry.outputs] });
    // A variable may now hold a value that is tracked, which makes a later read of it an error.
    for (const x of entry.inputs) if (x instanceof Handle) this.#tracked.add(x);
    for (const y of entry.outputs) if (holdsFloats(y)) this.#tracked.add(y);
  }

  #tracksAny(inputs: readonly Tensor[]): boolean {
    return inputs.filter((x) => this.#tracks(x)).length > 0;
  }

  noteAlias(step: Step, rule?: Rule): void {
    if (!this.#tracksAny(step.inputs)) return;
    this.#add(rule ? { ...step, rule } : { ...step, op: ops.Identity });
  }

  apply(op: Op, given: readonly Tensor[], attrs?: Attrs): Tensor[] {
    const inputs = given.map((x) => x.operand());
    const outputs = withInterceptor(this.outer, () => applyAll(op, inputs, attrs));
    const { differentiable, effects, awaited } = op.info;
    const matters = op !== ops.StopGradient && (effects > 0 || outputs.some(holdsFloats));
    if (matters && this.#tracksAny(inputs)) {
      // Finding the line is slow, so it is done only where an error may need it.
      const source = differentiable && effects === 0 && !awaited ? "" : userLine();
      this.#add({ op, attrs, inputs, outputs, source });
      this.#trackItems(outputs);
    }
    return outputs;
  }

  /** A reference of the tape's own, since the function may be disposed before the tape is used. */
  #hold(pointer: Pointer, relative: Graph): Graph {
    const graph = Graph.adopt(core.retain(pointer));
    graph.dependOn(relative);
    this.#held.push(graph);
    return graph;
  }

  call(graph: Graph, feeds: readonly Tensor[]): Tensor[] {
    const inputs = [...feeds.map(unproxied), ...graph.capturedTensors];
    const wants = Uint8Array.from(inputs, (x) => Number(this.#tracks(x)));
    if (!wants.includes(1)) return withInterceptor(this.outer, () => applyGraph(graph, feeds));
    const callee = this.#hold(graph.pointer, graph);
    const pointer = core.tapedForward(tapedCall(callee, wants));
    const forward = pointer ? this.#hold(pointer, graph) : callee;
    const outputs = withInterceptor(this.outer, () =>
      applyGraph(forward, pointer ? inputs : feeds),
    );
    const results = outputs.slice(0, graph.results.length);
    this.#add({ callee, forward, wants, inputs, outputs });
    this.#trackItems(results);
    return results;
  }

  release(): void {
    for (const graph of this.#held) graph.release();
  }
}
