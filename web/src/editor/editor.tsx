// The editor, and its ties to the run: the line of an error, and lines that lead to nodes and back.
import "./editor.css";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, type ViewUpdate } from "@codemirror/view";
import { effect, untracked } from "@preact/signals";
import { Columns2, Trash2, Undo2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { code, current, deleteCurrent, edit, opened, revert } from "../state/documents.ts";
import { isBuiltIn, originalOf } from "../state/drafts.ts";
import { pane } from "../state/page.ts";
import { run, view } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { useKeptFocus } from "../ui/dom.ts";
import { hasDirective, topLine, wantsConverted } from "./converted.tsx";
import { lineMarks, lineNow, lineThen, markRun, setMarks } from "./lines.ts";
import { setup } from "./setup.ts";

const editor = new EditorView();

function onUpdate({ docChanged, state, transactions }: ViewUpdate): void {
  if (docChanged && !transactions.some((change) => change.annotation(Transaction.remote))) {
    edit(state.doc.toString());
  }
  if (transactions.some((change) => change.isUserEvent("select"))) {
    // The editor takes no new marks in the middle of its own update.
    queueMicrotask(() => view.value.showLine(lineThen(state, state.selection.main.head)));
  }
}

function noteTopLine(): void {
  const { from } = editor.lineBlockAtHeight(editor.scrollDOM.scrollTop);
  topLine.value = editor.state.doc.lineAt(from).number;
}

const extensions = [
  setup,
  lineMarks,
  EditorView.updateListener.of(onUpdate),
  EditorView.domEventObservers({ scroll: noteTopLine }),
];
let shownDocument = -1;

/** Another document gets a history of its own. A change to the same one can be undone. */
function showCode(id: number, doc: string): void {
  if (id !== shownDocument) {
    editor.setState(EditorState.create({ doc, extensions }));
    editor.scrollDOM.scrollTo(0, 0);
    shownDocument = id;
  } else if (doc !== editor.state.doc.toString()) {
    const changes = { from: 0, to: editor.state.doc.length, insert: doc };
    editor.dispatch({ changes, annotations: Transaction.remote.of(true) });
  }
}

function scrollTo(number: number): void {
  const line = lineNow(editor.state, number);
  if (line) editor.dispatch({ effects: EditorView.scrollIntoView(line.from, { yMargin: 48 }) });
}

/** The number that a line of the code that was run has now. */
export function numberNow(number: number): number {
  code.value;
  return lineNow(editor.state, number)?.number ?? number;
}

/** Puts the cursor on a line of the code that was run. */
export function goToLine(number: number): void {
  pane.value = "code";
  const line = lineNow(editor.state, number);
  if (line) editor.dispatch({ selection: { anchor: line.to } });
  requestAnimationFrame(() => {
    editor.focus();
    scrollTo(number);
  });
}

const mark = (lines: number[], name: string) => lines.map((line): [number, string] => [line, name]);

/** That of a rerun while it is on show, and otherwise that of the run. */
const failure = () => run.value.inspectionFailure.value ?? run.value.failure.value;

function markLines(): void {
  const { graph, node } = view.value;
  const lines = new Set(graph.value?.nodes.flatMap((node) => node.lines));
  const chosen = node.value?.lines ?? [view.value.line.value].filter((line) => lines.has(line));
  editor.dispatch({
    effects: setMarks.of([
      ...mark([...lines], "has-nodes"),
      ...mark(chosen, "chosen-line"),
      ...mark([failure()?.line ?? 0], "failed-line"),
    ]),
  });
}

function markFailure(): void {
  const { message = "", line: number = 0 } = failure() ?? {};
  const line = lineNow(editor.state, number);
  const from = line ? line.to - line.text.trimStart().length : 0;
  const found = line ? [{ from, to: line.to, severity: "error" as const, message }] : [];
  editor.dispatch(setDiagnostics(editor.state, found));
  scrollTo(number);
}

function follow(): void {
  effect(() => showCode(opened.value, code.value));
  effect(() => {
    run.value;
    untracked(() => showCode(opened.value, code.value));
    editor.dispatch({ effects: markRun.of(null) });
  });
  effect(markLines);
  effect(markFailure);
  effect(() => scrollTo(view.value.node.value?.lines[0] ?? 0));
}

export function Editor({ onClick }: { onClick: () => void }) {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    holder.current!.append(editor.dom);
    follow();
  }, []);
  const section = useKeptFocus(".cm-content");
  const original = originalOf(current.value);
  return (
    <section class="pane code" aria-label="Editor" ref={section}>
      <header>
        <h2>Code</h2>
        <span class="aside">{current.value}.js</span>
        <span class="spacer" />
        {hasDirective.value && (
          <Button
            icon={Columns2}
            text={wantsConverted.value ? "Hide converted" : "Show converted"}
            onClick={() => (wantsConverted.value = !wantsConverted.value)}
          />
        )}
        {original !== undefined && original !== code.value && (
          <Button icon={Undo2} text="Revert" hint="Go back to the original" onClick={revert} />
        )}
        {!isBuiltIn(current.value) && (
          <Button icon={Trash2} text="Delete" onClick={deleteCurrent} />
        )}
      </header>
      <div class="editor" ref={holder} onPointerUp={onClick} />
    </section>
  );
}
