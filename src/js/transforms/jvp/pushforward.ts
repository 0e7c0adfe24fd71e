// The function that gives the results of another and their tangents, which the core derives.
import { DefunError } from "../../base/errors.js";
import { applyGraph } from "../../dispatch/apply.js";
import { Graph } from "../../graph/graph.js";
import type { Tensor } from "../../values/tensor.js";
import { marshalling, marshalString } from "../../wasm/marshal.js";
import { checked, core, readString } from "../../wasm/runtime.js";

/** Undefined for zero, and an error if the value varies through an op that has no derivative. */
export type Tangent = Tensor | DefunError | undefined;

export class Pushforward {
  /** The caller releases it. */
  readonly graph: Graph;
  /** For each result: whether it has a tangent, or why it cannot. */
  readonly results: readonly (boolean | DefunError)[];
  /** For each input: whether it is a variable that is left with a value that varies. */
  readonly overwritten: readonly boolean[];

  /** `varies` has an item for each parameter and capture of `source`. */
  constructor(source: Graph, varies: readonly boolean[]) {
    const { results } = source;
    const key = Uint8Array.from([...varies, ...results], (item) => Number(item === true));
    const pointer = marshalling(() =>
      checked(core.pushForward(source.pointer, marshalString(key))),
    );
    this.results = results.map((_, i) => {
      const refusal = core.tangentRefusal(pointer, i);
      return refusal
        ? new DefunError("Unimplemented", readString(refusal))
        : core.hasTangent(pointer, i) !== 0;
    });
    this.overwritten = varies.map((_, i) => core.isOverwritten(pointer, i) !== 0);
    this.graph = Graph.adopt(core.retain(core.pushforwardFunction(pointer)));
    this.graph.dependOn(source);
    if (source.isEagerOp) this.graph.markEagerOp();
  }

  /** `tangents` has a tensor for each input that varies. */
  call(
    inputs: readonly Tensor[],
    tangents: readonly (Tensor | undefined)[],
  ): [Tensor[], Tangent[]] {
    const outputs = applyGraph(this.graph, [...inputs, ...tangents.filter((t) => t !== undefined)]);
    const found = outputs.splice(this.results.length);
    return [outputs, this.results.map((has) => (has === true ? found.shift() : has || undefined))];
  }
}
