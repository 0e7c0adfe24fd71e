// What the compiler made of a function, as plain data for the `compile` event.
import { BYTES_PER_ELEMENT } from "../base/dtype.js";
import type { Spec } from "../base/spec.js";
import type { Graph } from "../graph/graph.js";
import type { Node } from "../graph/node.js";
import type { Pointer } from "../wasm/exports.js";
import { readSpec } from "../wasm/marshal.js";
import { type OpName, ops } from "../wasm/op.js";
import { core, readChars } from "../wasm/runtime.js";
import {
  compilationStruct,
  graphStruct,
  nodeStruct,
  outputStruct,
  runStruct,
} from "../wasm/structs.js";
import type { Timed } from "./events.js";

/** An output of a step. */
export interface CompiledBuffer {
  readonly spec: Spec;
  /** The size of its elements; 0 if it is not in the arena, or shares those of an input. */
  readonly bytes: number;
  /** Where it is in the arena. Undefined if it is on the heap, as results are. */
  readonly offset: number | undefined;
  /** The index of the last step that reads it; the number of steps, for a result. */
  readonly lastStep: number;
}

export interface CompiledStep {
  /** TensorFlow's name for an op, or one of the compiler's own, such as "Fused" or "FusedAttention". */
  readonly op: string;
  /** The traced nodes that it stands for, those of inlined functions too. */
  readonly nodes: readonly Node[];
  /** "cpu:0" or "gpu:0". */
  readonly device: string;
  /** Why it is on the CPU, although the GPU was asked for. */
  readonly reason?: string;
  /** On the GPU, where a step is one dispatch: its shader. */
  readonly wgsl?: string;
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

/** The traced nodes that a node of a compiled function stands for. */
export function originsOf(node: Pointer): Pointer[] {
  const members = [];
  for (let member: Pointer; (member = core.fusedNode(node, members.length)); ) members.push(member);
  return [...new Set(members.map(nodeStruct.origin))].filter((origin) => origin !== 0);
}

/** `root` is the graph that is running, which reaches `traced`. */
function readPlan(root: Graph, traced: Pointer, compiled: Pointer): CompiledPlan {
  const order = graphStruct.targets(compiled);
  const params = graphStruct.parameters(compiled);
  const indices = new Map(order.map((node, i) => [node, i]));
  const inputs = order.map(nodeStruct.inputs);
  const lastSteps = new Map<string, number>();
  for (const [i, values] of [...inputs, graphStruct.results(compiled)].entries()) {
    for (const value of values) lastSteps.set(String(value), i);
  }

  const steps = order.map((node, i): CompiledStep => {
    const op = readChars(core.opName(node));
    // The compiler's own ops are not among `ops`.
    const isView = ops[op as OpName]?.info.kind === "view";
    const origins = originsOf(node);
    const bodies = [];
    for (let at = 0, body: Pointer; (body = core.nodeFunction(node, at)); at++) {
      if (!core.isSpecialised(body)) break;
      bodies.push(readPlan(root, core.nodeFunction(origins[0], at), body));
    }
    const outputs = nodeStruct.outputs(node).map((at, index) => {
      const spec = readSpec(at);
      const offset = outputStruct.arenaOffset(at) || undefined;
      const bytes = offset && !isView ? spec.size * BYTES_PER_ELEMENT[spec.dtype] : 0;
      return { spec, bytes, offset, lastStep: lastSteps.get(String([node, index])) ?? i };
    });
    return {
      op,
      device: "cpu:0",
      nodes: origins.map((origin) => root.reachNode(origin)),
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
    inputs: params.map((at) => readSpec(nodeStruct.outputs(at)[0])),
    steps,
    arenaBytes: graphStruct.arenaBytes(compiled),
  };
}

export interface Compilation extends Timed {
  readonly plan: CompiledPlan;
  readonly codeBytes: number;
}

export type CompileListener = (compilation: Compilation) => void;

/** What a run of `graph` compiled when it was last resumed. */
export const compilationsOf = (graph: Graph, run: Pointer): Compilation[] =>
  runStruct.compilations(run).map((at) => ({
    plan: readPlan(graph, compilationStruct.traced(at), compilationStruct.compiled(at)),
    codeBytes: compilationStruct.codeBytes(at),
    start: compilationStruct.start(at),
    duration: compilationStruct.end(at) - compilationStruct.start(at),
  }));
