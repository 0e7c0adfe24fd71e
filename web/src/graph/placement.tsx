// Where each step of a function that was compiled for the GPU runs, and why.
import type { GraphView, NodeView } from "../protocol.ts";
import { view } from "../state/session.ts";
import { counted } from "../ui/format.ts";

/** Why a step of such a function is on the CPU; "" for any other node. */
export function whyOnCpu({ plan }: GraphView, node: NodeView): string {
  if (!plan?.isForGpu || node.devices.length === 0 || node.wgsl) return "";
  if (node.reason) return node.reason;
  if (node.kind === "access") return "it passes a variable's value on, wherever that is";
  if (node.functions.length > 0) return "it only steers; its bodies have steps of their own";
  return "it is light work that the CPU needs, or was not placed on the GPU";
}

/** What the GPU could not take comes first, and what only handles variables last. */
const rankOf = ({ reason, wgsl, kind }: NodeView) =>
  reason ? 0 : wgsl ? 1 : kind === "access" ? 3 : 2;

export function Placement({ graph }: { graph: GraphView }) {
  const steps = [...graph.nodes.entries()].filter(([, { devices }]) => devices.length > 0);
  const kernels = steps.filter(([, { wgsl }]) => wgsl).length;
  const refused = steps.filter(([, { reason }]) => reason).length;
  steps.sort(([, a], [, b]) => rankOf(a) - rankOf(b));
  return (
    <section class="details step-times placement" aria-label="Devices of the steps">
      <header>
        <h3>Steps</h3>
        <span class="aside">
          {counted(kernels, "kernel")} on the GPU, {refused || "nothing"} left to the CPU
        </span>
      </header>
      <div class="scroll">
        <table>
          {steps.map(([index, node]) => (
            <tr key={index}>
              <td>{node.devices[0]}</td>
              <th scope="row">{node.title}</th>
              <td class={node.reason ? "aside reason" : "aside"}>
                {whyOnCpu(graph, node) || node.subtitle}
              </td>
              <td>
                <button type="button" class="link" onClick={() => view.value.select(index)}>
                  {node.wgsl ? "WGSL" : node.name}
                </button>
              </td>
            </tr>
          ))}
        </table>
      </div>
    </section>
  );
}
