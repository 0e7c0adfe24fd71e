// Copies what the compiler made of a function to the page, as a graph with a node for each step.
import type * as df from "defun";
import type { NodeView, PlannedBuffer } from "../protocol.ts";
import { send } from "./outbox.ts";
import { lineIn } from "./places.ts";
import { appearance, BARE, givenKinds, newGraphId, operandsOf, resultNode } from "./snapshot.ts";

type Source = df.CompiledStep["inputs"][number];

function looksOf({ op, nodes, bodies, wgsl }: df.CompiledStep): Partial<NodeView> {
  const ops = nodes.filter((node) => node.op !== "Const").map((node) => node.op);
  const fused: Partial<NodeView> = {
    kind: "fused",
    subtitle: ops.join(" "),
    attrs: [["fuses", ops.join(", ")]],
  };
  if (op.startsWith("Fused")) {
    return { ...fused, title: ops.length > 1 ? `${op} ×${ops.length}` : op };
  }
  // A kernel keeps its op's name when it takes in what comes before and after.
  if (wgsl && ops.length > 1) return fused;
  const origin = nodes.find((node) => node.op === op);
  return origin ? appearance(origin, undefined, bodies.length > 0) : {};
}

export const isForGpu = ({ steps }: df.CompiledPlan): boolean =>
  steps.some(({ wgsl, reason, bodies }) => wgsl || reason || bodies.some(isForGpu));

/** Gives the page's id for the graph. */
export function snapshotPlan(plan: df.CompiledPlan, isForGpu: boolean, codeBytes = 0): number {
  const { graph, inputs, steps, arenaBytes } = plan;
  const given = [...givenKinds(graph)];
  const used = new Set(
    steps.flatMap((s) => s.inputs.map((x) => (x.step === undefined ? x.index : -1))),
  );
  const fed = [...inputs.keys()].filter((index) => used.has(index));
  const drawn = [...steps.keys()].filter((step) => steps[step].op !== "Const");
  const indices = new Map(drawn.map((step, i) => [step, fed.length + i]));

  const operand = ({ step, index }: Source) => {
    if (step === undefined)
      return { text: given[index][0].name, port: { node: fed.indexOf(index), output: 0 } };
    const node = indices.get(step);
    if (node === undefined) return { text: "constant" };
    return { text: `step ${step}`, port: { node, output: index } };
  };
  const nodes = fed.map((index): NodeView => {
    const [{ name }, kind] = given[index];
    return { ...BARE, name, kind, title: name, outputTypes: [String(inputs[index])] };
  });
  const results: NodeView[] = [];
  const buffers: PlannedBuffer[] = [];
  for (const at of drawn) {
    const step = steps[at];
    nodes.push({
      ...BARE,
      name: `step ${at}`,
      op: step.op,
      kind: "op",
      title: step.op,
      ...operandsOf(step.inputs.map(operand)),
      subtitle: "",
      outputTypes: step.outputs.map(({ spec }) => String(spec)),
      functions: step.bodies.map((body) => ({
        role: body.graph.name,
        graph: snapshotPlan(body, isForGpu),
      })),
      lines: [...new Set(step.nodes.map(({ source }) => lineIn(source)))].filter(Boolean),
      ...looksOf(step),
      ...(isForGpu && { devices: [step.device], wgsl: step.wgsl, reason: step.reason }),
    });
    for (const [index, { offset, bytes, lastStep }] of step.outputs.entries()) {
      if (lastStep === steps.length)
        results.push(resultNode("result", operand({ step: at, index })));
      if (offset === undefined || bytes === 0) continue;
      buffers.push({ node: nodes.length - 1, offset, bytes, firstStep: at, lastStep });
    }
  }

  const id = newGraphId();
  const memory = { steps: steps.length, arenaBytes, codeBytes, buffers, isForGpu };
  send({
    type: "graph",
    graph: { id, name: graph.name, nodes: [...nodes, ...results], plan: memory },
  });
  return id;
}
