// The planned memory of a compiled function: each buffer at its place, for as long as it is needed.
import type { GraphView, PlanView } from "../protocol.ts";
import { view } from "../state/session.ts";
import { counted, formatBytes } from "../ui/format.ts";

const percent = (fraction: number) => `${100 * fraction}%`;

export function Memory({ graph, plan }: { graph: GraphView; plan: PlanView }) {
  const { steps, arenaBytes, codeBytes, buffers, isForGpu } = plan;
  const apart = buffers.reduce((sum, { bytes }) => sum + bytes, 0);
  const room = formatBytes(arenaBytes);
  const [home, none, language] = isForGpu
    ? [`in ${room} of the GPU's memory`, "No buffer passes between kernels", "WGSL"]
    : [`in an arena of ${room}`, "No buffer is placed in an arena", "WebAssembly"];
  const facts = [
    buffers.length > 0
      ? `${counted(buffers.length, "buffer")}, ${formatBytes(apart)} in all, ${home}`
      : none,
    codeBytes > 0 && `${formatBytes(codeBytes)} of ${language}`,
  ];
  return (
    <section class="memory" aria-label="Planned memory">
      <p class="aside">{facts.filter(Boolean).join(" · ")}</p>
      {buffers.length > 0 && (
        <div class="arena" title="Steps run to the right, and addresses downwards">
          {buffers.map(({ node, offset, bytes, firstStep, lastStep }, i) => {
            const label = `${graph.nodes[node].title}: ${formatBytes(bytes)} at offset ${offset}`;
            return (
              <button
                type="button"
                key={i}
                title={label}
                aria-label={label}
                aria-pressed={view.value.selected.value === node}
                onClick={() => view.value.select(node)}
                style={{
                  left: percent(firstStep / steps),
                  width: percent(Math.max(1, lastStep - firstStep) / steps),
                  top: percent(offset / arenaBytes),
                  height: percent(bytes / arenaBytes),
                }}
              />
            );
          })}
        </div>
      )}
    </section>
  );
}
