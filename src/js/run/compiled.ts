// What the compiler made of a function, as plain data for the `compile` event.
import { CODES } from "../base/dtype.js";
import { layout } from "../generated/schema.js";
import type { Graph } from "../graph/graph.js";
import type { Node } from "../graph/node.js";
import type { CompileEvent } from "./observe.js";
import type { Spec } from "../base/spec.js";
import type { ConcreteFunction } from "../tracing/concrete.js";
import type { Pointer } from "../wasm/exports.js";
import { type OpName, ops } from "../wasm/op.js";
import { core, f64, itemAddresses, readChars, readInt, readPointers } from "../wasm/runtime.js";
import { readSpec } from "../values/marshal.js";

/** An output of a step. */
export interface CompiledBuffer {
  readonly spec: Spec;
  /** Of its elements; 0 if it is not in the arena, or shares those of an input. */
  readonly bytes: number;
  /** Where it is in the arena. Undefined if it is on the heap, as results are. */
  readonly offset: number | undefined;
  /** The index of the last step that reads it; the number of steps, for a result. */
  readonly lastStep: number;
}

export interface CompiledStep {
  /** TensorFlow's name for an op, or "Fused", "FusedAssign", "FusedProduct", "FusedReduce" or "FusedLoop". */
  readonly op: string;
  /** The traced nodes that it stands for, those of inlined functions too. */
  readonly nodes: readonly Node[];
  /** Each is an output of an earlier step, or with no `step`, one of the plan's inputs. */
  readonly inputs: readonly { step: number | undefined; index: number }[];
  readonly outputs: readonly CompiledBuffer[];
  /** The compiled functions of a branch or a loop. */
  readonly bodies: readonly CompiledPlan[];
}

export interface CompiledPlan {
  /** The function as it was traced. */
  readonly graph: Graph;
  /** The arguments and then the captures that it was compiled for. */
  readonly inputs: readonly Spec[];
  readonly steps: readonly CompiledStep[];
  readonly arenaBytes: number;
}

function elementBytes({ code, size }: Spec): number {
  const isWide = code === CODES.float64 || code === CODES.int64;
  return (size as number) * (isWide ? 8 : code >= CODES.uint8 ? 1 : 4);
}

const outputsOf = (node: Pointer) => itemAddresses(node, layout.node_outputs, layout.output_bytes);

/** Each as its node and its index. */
const valuesAt = (pointer: Pointer, offset: number) =>
  itemAddresses(pointer, offset, layout.value_bytes).map((at) => [readInt(at, 0), readInt(at, 4)]);

/** `root` is the graph that is running, which reaches `traced`. */
function readPlan(root: Graph, traced: Pointer, compiled: Pointer): CompiledPlan {
  const order = readPointers(compiled, layout.graph_targets);
  const params = readPointers(compiled, layout.graph_params);
  const indices = new Map(order.map((node, i) => [node, i]));
  const inputs = order.map((node) => valuesAt(node, layout.node_inputs));
  const lastSteps = new Map<string, number>();
  for (const [i, values] of [...inputs, valuesAt(compiled, layout.graph_results)].entries()) {
    for (const value of values) lastSteps.set(String(value), i);
  }

  const steps = order.map((node, i): CompiledStep => {
    const op = readChars(core.opName(node));
    // The compiler's own ops are not among `ops`.
    const isView = ops[op as OpName]?.info.kind === "view";
    const fused = core.fusedNodes(node);
    const members = fused ? readPointers(fused, 0) : [node];
    const origins = [...new Set(members.map((member) => readInt(member, layout.node_origin)))];
    const bodies = [];
    for (let at = 0, body: Pointer; (body = core.nodeFunction(node, at)); at++) {
      if (!core.isSpecialised(body)) break;
      bodies.push(readPlan(root, core.nodeFunction(origins[0], at), body));
    }
    const outputs = outputsOf(node).map((at, index) => {
      const spec = readSpec(at);
      const offset = readInt(at, layout.output_place) || undefined;
      const bytes = offset && !isView ? elementBytes(spec) : 0;
      return { spec, bytes, offset, lastStep: lastSteps.get(String([node, index])) ?? i };
    });
    return {
      op,
      nodes: origins
        .filter((origin) => origin !== 0)
        .map((origin) => root.viewOf(readInt(origin, layout.node_graph)).nodeAt(origin)),
      inputs: inputs[i].map(([producer, index]) => {
        const step = indices.get(producer);
        return { step, index: step === undefined ? params.indexOf(producer) : index };
      }),
      outputs,
      bodies,
    };
  });
  return {
    graph: root.viewOf(traced),
    inputs: params.map((at) => readSpec(outputsOf(at)[0])),
    steps,
    arenaBytes: readInt(compiled, layout.graph_arena_bytes),
  };
}

/** An event for each function that a run of `concrete` compiled when it was last resumed. */
export function compileEvents(run: Pointer, of: { concrete: ConcreteFunction }): CompileEvent[] {
  return itemAddresses(run, layout.run_compilations, layout.compilation_bytes).map((at) => {
    const { concrete } = of;
    const start = f64[(at + layout.compilation_start) >>> 3];
    const duration = f64[(at + layout.compilation_end) >>> 3] - start;
    const traced = readInt(at, layout.compilation_function);
    const plan = readPlan(concrete.graph, traced, readInt(at, layout.compilation_compiled));
    const codeBytes = readInt(at, layout.compilation_code_bytes);
    return { type: "compile", concrete, plan, codeBytes, start, duration };
  });
}
