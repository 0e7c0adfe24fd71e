// Eager gradients. The tape is rebuilt as a graph, which is never run; the core differentiates it
// into a function of the values that the rules need, and that is called on the recorded ones.
import { CODES } from "../../base/dtype.js";
import { specOf } from "../../base/spec.js";
import { applyGraph } from "../../dispatch/apply.js";
import { initScope, traceEagerOp, traceGraph } from "../../dispatch/graph-builder.js";
import { applyHost } from "../../dispatch/host.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import { addNode, addParameter } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import type { Node } from "../../graph/node.js";
import { scope } from "../../graph/scope.js";
import { EagerTensor, type Tensor } from "../../values/tensor.js";
import type { Pointer } from "../../wasm/exports.js";
import { marshalling } from "../../wasm/marshal.js";
import { ops } from "../../wasm/op.js";
import { check, core } from "../../wasm/runtime.js";
import { backprop, type Gradients, type Seed, unmarshalValues } from "./backprop.js";
import { addCustomGradient } from "./custom-gradient.js";
import { holdsFloats, isDifferentiating, type Rule } from "./differentiator.js";
import { IndexedSlicesTensor, rowsOf } from "./indexed-slices.js";
import { type Entry, type Tape, tapedCall } from "./tape.js";

// Integer tensors up to this size (shapes, axes, paddings) become constants, for shape inference.
const MOST_KNOWN = 48;

const isKnown = (x: Tensor) =>
  x instanceof EagerTensor &&
  (x.code === CODES.int32 || x.code === CODES.int64) &&
  x.size <= MOST_KNOWN;

class Replay {
  readonly #symbols = new Map<Tensor, Tensor>();
  readonly #recorded = new Map<Tensor, Tensor>();
  readonly #calls = new Map<Node, Pointer>();
  /** True if no other derivative and no trace encloses this gradient, so that it may use host ops and IndexedSlices. */
  readonly isOutermost = !scope && !isDifferentiating();

  /** The function that gives the gradients. The caller releases it. */
  backward: Graph | undefined;
  /** The residuals, which it takes after the upstream gradients. */
  saved: Tensor[] = [];
  /** How many results it gives for each source: none, a dense gradient, or the two parts of IndexedSlices. */
  counts: number[] = [];

  #symbol(x: Tensor): Tensor {
    let symbol = this.#symbols.get(x);
    if (!symbol) {
      const constant = isKnown(x) && addNode(ops.Const, [], { value: x }, { source: "" });
      symbol = constant ? constant.output(0) : addParameter(x);
      this.#symbols.set(x, symbol);
      this.#recorded.set(symbol, x);
    }
    return symbol;
  }

  #addNode(entry: Entry): Node {
    const inputs = entry.inputs.map((x) => this.#symbol(x));
    const { source = "" } = entry;
    if ("op" in entry) return addNode(entry.op, inputs, entry.attrs, { source });
    if ("rule" in entry) {
      const count = entry.outputs.length;
      const specs = inputs.slice(count).map(specOf);
      // In a host op, the user's callback sees real values.
      const hosted: Rule = (upstream) =>
        applyHost((...values) => entry.rule(values), upstream, specs, {
          name: "customGradient",
        }) as Tensor[];
      return addCustomGradient(inputs, count, this.isOutermost ? hosted : entry.rule, source);
    }
    const node = addNode(ops.StatefulPartitionedCall, inputs, { f: entry.forward }, { source });
    this.#calls.set(node, tapedCall(entry.callee, entry.wants));
    return node;
  }

  #results(gradients: Gradients): Tensor[] {
    const results = gradients.map((dense) => {
      const slices = dense && this.isOutermost && rowsOf(dense);
      return slices ? [slices.indices, slices.values] : dense ? [dense] : [];
    });
    this.counts = results.map(({ length }) => length);
    return results.flat();
  }

  /** Builds the graph of the tape, which is open, and `backward` from it. */
  build(entries: readonly Entry[], watched: readonly Tensor[], seeds: readonly Seed[]): void {
    const { graph } = scope!;
    for (const entry of entries) {
      const { outputs } = this.#addNode(entry);
      entry.outputs.forEach((y, i) => {
        this.#recorded.set(outputs[i], y);
        if (holdsFloats(y)) this.#symbols.set(y, outputs[i]);
      });
    }
    const { captures } = graph;
    for (const [i, x] of graph.capturedTensors.entries()) this.#recorded.set(captures[i], x);
    const sources = watched.map((x) => this.#symbol(x));
    const outputs = seeds.map(([y]) => this.#symbol(y));
    const span = { graph, first: 0, end: graph.nodeCount, sources, calls: this.#calls };
    const body = (upstream: Tensor[]) =>
      this.#results(
        backprop(
          span,
          outputs.map((y, i) => [y, upstream[i]]),
        ),
      );
    const specs = seeds.map(([y]) => y);
    // The last gradient is used once, like an eager op, so it is not compiled.
    const backward = this.isOutermost
      ? traceEagerOp(specs, body)
      : traceGraph("gradient", specs, body, "");
    this.backward = backward;
    backward.dependOn(graph);
    this.saved = marshalling(() => {
      check(core.declareCaptures(backward.pointer));
      return unmarshalValues(graph).map((symbol) => this.#recorded.get(symbol!)!);
    });
  }
}

/** The gradients of `sources`, which `recording` has followed. */
export function pullBack(
  recording: Tape,
  sources: readonly Tensor[],
  seeds: readonly Seed[],
): Gradients {
  const replay = new Replay();
  const body = () => {
    replay.build(recording.entries, sources, seeds);
    return [];
  };
  try {
    initScope(() => withInterceptor(undefined, () => traceEagerOp([], body).release()));
    const results = applyGraph(replay.backward!, [...seeds.map(([, g]) => g), ...replay.saved]);
    return replay.counts.map((count, i) => {
      const [first, values] = results.splice(0, count);
      return values ? new IndexedSlicesTensor(sources[i], { indices: first, values }) : first;
    });
  } finally {
    replay.backward?.release();
  }
}
