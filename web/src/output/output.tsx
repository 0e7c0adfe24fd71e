// What the code printed and drew, how it ended, and the memory that it holds.
import "./output.css";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { run } from "../state/session.ts";
import type { Item } from "../state/transcript.ts";
import { counted, formatBytes, formatTime } from "../ui/format.ts";
import { Failed } from "./failure.tsx";
import { Figure } from "./figure.tsx";
import { Parts } from "./tensor.tsx";

function stoppedText(): string {
  const { interrupted } = run.value;
  if (!interrupted) return "Stopped";
  return `Stopped ${interrupted.wasTracing ? "while tracing" : "in"} ${interrupted.name}`;
}

function Status() {
  const { status, duration, memory } = run.value;
  const text = {
    idle: "Not run",
    running: "Running",
    finished: `Finished in ${formatTime(duration.value)}`,
    failed: "Failed",
    stopped: status.value === "stopped" && stoppedText(),
  }[status.value];
  return (
    <>
      <span class={`status ${status.value}`} role="status">
        {text}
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

/** It stays at its end as entries come, unless the user has scrolled up. */
function Log() {
  const { transcript, failure, status } = run.value;
  const { items, dropped } = transcript;
  const scroller = useRef<HTMLDivElement>(null);
  const pinnedAt = useRef(0);
  useLayoutEffect(() => {
    const element = scroller.current!;
    const isAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 1;
    if (element.scrollTop < pinnedAt.current - 1 && !isAtEnd && !failure.value) return;
    element.scrollTop = element.scrollHeight;
    pinnedAt.current = element.scrollTop;
  }, [items.value, failure.value]);

  return (
    <div class="scroll log" ref={scroller} role="log" aria-live="off">
      {dropped.value > 0 && <p class="aside">{counted(dropped.value, "earlier line")} left out</p>}
      {items.value.map((item) => (
        <Entry key={item.key} item={item} />
      ))}
      {failure.value && <Failed failure={failure.value} />}
      {status.value === "idle" && <p class="empty">Press Run, or Ctrl or ⌘ + Enter.</p>}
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
      <Log key={run.value} />
    </section>
  );
}
