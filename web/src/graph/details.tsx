// All that is known of the selected node.
import { Copy, CornerDownRight, X } from "lucide-preact";
import { Fragment } from "preact";
import { goToLine, numberNow } from "../editor/editor.tsx";
import { TensorValue } from "../output/tensor.tsx";
import { type GraphView, keyOf, type NodeView } from "../protocol.ts";
import { notice } from "../state/page.ts";
import { run, view } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { counted, formatBytes, formatTime } from "../ui/format.ts";
import { whyOnCpu } from "./placement.tsx";

function timeText(key: string): string {
  const { times = [] } = run.value.profile.value ?? {};
  const time = times.find((other) => keyOf(other) === key);
  if (!time) return "";
  const own = time.selfTime < time.totalTime ? `, ${formatTime(time.selfTime)} its own` : "";
  return `${formatTime(time.totalTime)}${own}, in ${counted(time.calls, "run")}`;
}

function placesText({ plan }: GraphView, index: number): string {
  const own = plan?.buffers.filter(({ node }) => node === index) ?? [];
  return own.map(({ bytes, offset }) => `${formatBytes(bytes)} at offset ${offset}`).join(", ");
}

async function copyShader(wgsl: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(wgsl);
    notice.value = "Copied the kernel's WGSL.";
  } catch {
    notice.value = "This browser would not copy it. Select the text, and copy that.";
  }
}

export function Details({ graph, node }: { graph: GraphView; node: NodeView }) {
  const index = view.value.selected.value;
  const key = keyOf({ graph: graph.id, node: index });
  const known = view.value.values.value;
  const values =
    node.kind === "result"
      ? node.inputs.flatMap(({ node, output }) => known?.get(node)?.[output] ?? [])
      : known?.get(index);
  const facts = [
    ["inputs", node.operands.join(", ")],
    ["after", node.controlInputs.map((input) => graph.nodes[input].name).join(", ")],
    ["outputs", values?.length ? "" : node.outputTypes.join(", ")],
    ["device", node.devices.join(", ")],
    ["why", whyOnCpu(graph, node)],
    ["memory", placesText(graph, index)],
    ["time", timeText(key)],
    ...node.attrs,
  ];
  return (
    <section class="details" aria-label="Node">
      <header>
        <h3 aria-live="polite">{node.name}</h3>
        {node.op !== node.name && <span class="aside">{node.op}</span>}
        {node.lines.map((line) => (
          <button type="button" key={line} class="link" onClick={() => goToLine(line)}>
            line {numberNow(line)}
          </button>
        ))}
        <span class="spacer" />
        {node.wgsl && (
          <Button icon={Copy} text="Copy WGSL" onClick={() => copyShader(node.wgsl!)} />
        )}
        <Button icon={X} label="Close" onClick={() => view.value.select(-1)} />
      </header>
      <div class="scroll">
        {node.functions.length > 0 && (
          <div class="functions">
            {node.functions.map(({ role, graph: id }) => (
              <Button
                key={role}
                icon={CornerDownRight}
                text={`Open ${run.value.graphs.value[id].name}`}
                hint={role}
                class="outlined"
                onClick={() => view.value.enter(id)}
              />
            ))}
          </div>
        )}
        {values?.map((value, i) => (
          <TensorValue key={i} value={value} />
        ))}
        <dl>
          {facts.map(
            ([name, text]) =>
              text && (
                <Fragment key={name}>
                  <dt>{name}</dt>
                  <dd>{text}</dd>
                </Fragment>
              ),
          )}
        </dl>
        {node.wgsl && <pre class="shader">{node.wgsl}</pre>}
      </div>
    </section>
  );
}
