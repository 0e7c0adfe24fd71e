// The page's layout: four panes side by side, or on a phone one at a time.
import "./app.css";
import { Activity, Code, Terminal, Workflow, X } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { Converted, hasDirective, wantsConverted } from "./editor/converted.tsx";
import { Editor } from "./editor/editor.tsx";
import { GraphPane } from "./graph/pane.tsx";
import { Header } from "./header.tsx";
import { Output } from "./output/output.tsx";
import { notice, pane } from "./state/page.ts";
import { code, runCode } from "./state/documents.ts";
import type { Run } from "./state/run.ts";
import { run } from "./state/session.ts";
import { Timeline } from "./traces/timeline.tsx";
import { Traces } from "./traces/traces.tsx";
import { Button } from "./ui/button.tsx";
import { Splitter } from "./ui/splitter.tsx";

const PANES = [
  ["code", "Code", Code],
  ["output", "Output", Terminal],
  ["traces", "Traces", Activity],
  ["graph", "Graph", Workflow],
] as const;

function runOnShortcut(event: KeyboardEvent): void {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.stopPropagation();
  runCode();
}

function Notice() {
  if (!notice.value) return null;
  return (
    <div class="notice" role="status">
      <span>{notice.value}</span>
      <Button icon={X} label="Dismiss" onClick={() => (notice.value = "")} />
    </div>
  );
}

/** The editor is attended to once the user has edited the code that ran, or clicked in it. */
function Program() {
  const [readDuring, setReadDuring] = useState<Run | undefined>(undefined);
  const isAttended = readDuring === run.value || code.value !== run.value.code.value;
  return (
    <div class={isAttended ? "program attended" : "program"}>
      <Editor onClick={() => setReadDuring(run.value)} />
      <Splitter label="Height of the editor" axis="y" property="--editor-height" initial={58} />
      <Output />
    </div>
  );
}

export function App() {
  useEffect(() => window.addEventListener("keydown", runOnShortcut, { capture: true }), []);
  return (
    <>
      <Header />
      <Notice />
      <main data-pane={pane.value}>
        <Program />
        <Splitter label="Width of the editor" axis="x" property="--program-width" initial={42} />
        <div class="insight">
          {hasDirective.value && wantsConverted.value && <Converted />}
          <Traces />
          <GraphPane />
          <Timeline />
        </div>
      </main>
      <nav class="pane-switch" aria-label="Panes">
        {PANES.map(([id, name, Icon]) => (
          <button
            type="button"
            key={id}
            aria-pressed={pane.value === id}
            onClick={() => (pane.value = id)}
          >
            <Icon size={18} aria-hidden />
            {name}
          </button>
        ))}
      </nav>
    </>
  );
}
