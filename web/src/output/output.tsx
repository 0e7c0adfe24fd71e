// What the code printed and drew, how it ended, and the memory that it holds.
import "./output.css";
import { useMemo } from "preact/hooks";
import { run } from "../state/session.ts";
import type { Item } from "../state/transcript.ts";
import { counted, formatBytes, formatTime } from "../ui/format.ts";
import { AdapterNote } from "./adapter.tsx";
import { Failed } from "./failure.tsx";
import { Figure } from "./figure.tsx";
import { useFollowedEnd } from "./follow-end.ts";
import { Parts } from "./tensor.tsx";

function stoppedText(): string {
  const { interrupted } = run.value;
  if (!interrupted) return "Stopped";
  return `Stopped ${interrupted.wasTracing ? "while tracing" : "in"} ${interrupted.name}`;
}

const RERUNS = { debug: "Stepping", step: "Stepping", profile: "Profiling", compile: "Compiling" };

/** What a rerun is doing, if there is one that has not ended. */
function rerunText(): string | undefined {
  const { inspecting, step } = run.value;
  if (inspecting.value) return RERUNS[inspecting.value];
  return step.value && !step.value.result && !step.value.failure ? RERUNS.step : undefined;
}

function Status() {
  const { status, duration, memory } = run.value;
  const rerun = rerunText();
  const text = {
    idle: "Not run",
    running: "Running",
    finished: `Finished in ${formatTime(duration.value)}`,
    failed: "Failed",
    stopped: status.value === "stopped" && stoppedText(),
  }[status.value];
  return (
    <>
      <span class={`status ${rerun ? "running" : status.value}`} role="status">
        {rerun ?? text}
      </span>
      <span class="spacer" />
      {memory.value && (
        <span class="aside" title={`In a heap of ${formatBytes(memory.value.heapBytes)}`}>
          {formatBytes(memory.value.liveBytes)} in use
        </span>
      )}
    </>
  );
}

function Entry({ item }: { item: Item }) {
  return useMemo(() => {
    if ("figure" in item) return <Figure item={item} />;
    return (
      <div class={`line ${item.level}`} style={{ marginLeft: `${2 * item.depth}ch` }}>
        <Parts parts={item.parts} />
      </div>
    );
  }, [item]);
}

function Log() {
  const { transcript, failure, status } = run.value;
  const { items, dropped } = transcript;
  const scroller = useFollowedEnd(failure.value);
  return (
    <div class="scroll" ref={scroller}>
      <div class="log" role="log" aria-live="off">
        {dropped.value > 0 && (
          <p class="aside">{counted(dropped.value, "earlier line")} left out</p>
        )}
        {items.value.map((item) => (
          <Entry key={item.key} item={item} />
        ))}
        {failure.value && <Failed failure={failure.value} />}
        {status.value === "idle" && <p class="empty">Press Run, or Ctrl or ⌘ + Enter.</p>}
      </div>
    </div>
  );
}

export function Output() {
  return (
    <section class="pane output" aria-label="Output">
      <header>
        <h2>Output</h2>
        <Status />
      </header>
      <AdapterNote />
      <Log key={run.value} />
    </section>
  );
}
