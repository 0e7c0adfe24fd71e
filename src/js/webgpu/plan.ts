// What the compiler made of a function for the GPU, as the plain data of the `compile` event. Each
// dispatch is a step.
import type { CompiledPlan, CompiledStep, Graph, Node } from "../index.js";
import { core, GPU, type Pointer, readSpec } from "../internal.js";
import {
  type BindingDescription,
  type CodeDescription,
  compiler,
  type PlanDescription,
  type ValueDescription,
} from "./module.js";

/** A step whose values are not yet numbered. */
interface Draft extends Omit<CompiledStep, "inputs" | "outputs"> {
  readonly inputs: readonly ValueDescription[];
  readonly outputs: readonly { value: ValueDescription; bytes: number; offset?: number }[];
}

const specOf = (value: ValueDescription) => readSpec(compiler.specOf(...value));

/** The traced nodes at `origins`, each once. `root` is the graph that was called. */
export const nodesAt = (root: Graph, origins: readonly Pointer[]): Node[] =>
  [...new Set(origins)].filter(Boolean).map((origin) => root.reachNode(origin));

/** The temporaries are shown side by side, from `start` on, as if in an arena. */
function draftsOf(root: Graph, code: CodeDescription, start: number): Draft[] {
  const offsets = code.temporaries.map((bytes) => (start += bytes) - bytes);
  const outputOf = ({ writes: value, buffer, size }: BindingDescription) => {
    const offset = offsets[buffer - code.ports] as number | undefined;
    return value ? [{ value, bytes: offset === undefined ? 0 : size, offset }] : [];
  };
  return code.dispatches.map(({ op, wgsl, origins, bindings }) => ({
    op,
    device: GPU,
    wgsl,
    nodes: nodesAt(root, origins),
    inputs: bindings.flatMap(({ reads }) => (reads ? [reads] : [])),
    outputs: bindings.flatMap(outputOf),
    bodies: [],
  }));
}

export function readPlan(root: Graph, graph: Graph, description: PlanDescription): CompiledPlan {
  const { parameters, results } = description;
  let arenaBytes = 0;
  const drafts = description.steps.flatMap((step): Draft[] => {
    if ("dispatches" in step) {
      const start = arenaBytes;
      for (const bytes of step.temporaries) arenaBytes += bytes;
      return draftsOf(root, step, start);
    }
    const { origins, outputs, bodies, ...rest } = step;
    const bodyOf = (at: number) => root.viewOf(core.nodeFunction(origins[0], at));
    return [
      {
        ...rest,
        device: "cpu:0",
        nodes: nodesAt(root, origins),
        outputs: outputs.map((value) => ({ value, bytes: 0 })),
        bodies: bodies.map((body, at) => readPlan(root, bodyOf(at), body)),
      },
    ];
  });

  const sources = new Map<string, CompiledStep["inputs"][number]>();
  const lastSteps = new Map<string, number>();
  for (const [index, value] of parameters.entries())
    sources.set(`${value}`, { step: undefined, index });
  for (const [step, { inputs, outputs }] of drafts.entries()) {
    for (const [index, { value }] of outputs.entries()) sources.set(`${value}`, { step, index });
    for (const value of inputs) lastSteps.set(`${value}`, step);
  }
  for (const value of results) lastSteps.set(`${value}`, drafts.length);

  const steps = drafts.map((draft, i) => ({
    ...draft,
    // Constants are no steps.
    inputs: draft.inputs.flatMap((value) => sources.get(`${value}`) ?? []),
    outputs: draft.outputs.map(({ value, bytes, offset }) => ({
      spec: specOf(value),
      bytes,
      offset,
      lastStep: lastSteps.get(`${value}`) ?? i,
    })),
  }));
  return { graph, inputs: parameters.map(specOf), steps, arenaBytes };
}

/** The steps of a plan and of its bodies. */
export const allSteps = ({ steps }: CompiledPlan): CompiledStep[] =>
  steps.flatMap((step) => [step, ...step.bodies.flatMap(allSteps)]);
