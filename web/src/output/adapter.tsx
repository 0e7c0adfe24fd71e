// Which GPU the run has, and whether its times mean anything.
import { run } from "../state/session.ts";

export function AdapterNote() {
  const { adapter, graphs, status } = run.value;
  if (!adapter.value) return null;
  const { name, isSoftware } = adapter.value;
  const isUnused = status.value === "finished" && !graphs.value.some((g) => g?.plan?.isForGpu);
  return (
    <p class={isSoftware ? "adapter software" : "adapter"} role="note" aria-label="Adapter">
      <b>{isSoftware ? "Software adapter" : "GPU"}:</b> {name}.
      {isSoftware && " It runs on the CPU, so its times are not a GPU's."}
      {isUnused && (
        <>
          {" "}
          Nothing has run on it yet. Code follows the switch if it passes <code>device</code>, of{" "}
          <code>./lib/device.js</code>, to <code>runAsync</code> or <code>fit</code>.
        </>
      )}
    </p>
  );
}
