// What AutoGraph makes of the code in the editor. Each line keeps its number, so the two scroll together.
import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { computed, effect, signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { PROGRAM_NAME } from "../protocol.ts";
import { code } from "../state/documents.ts";
import { viewing } from "./setup.ts";

export const hasDirective = computed(() => /["']use autograph["']/.test(code.value));
export const wantsConverted = signal(true);

/** The line at the top of the editor. */
export const topLine = signal(1);

/** Why the code cannot be converted. The last code that could stays on show. */
const fault = signal("");

const extensions = [
  viewing,
  EditorView.contentAttributes.of({ "aria-label": "What AutoGraph runs", tabindex: "0" }),
];
const viewer = new EditorView({ state: EditorState.create({ extensions }) });

function scrollToTopLine(): void {
  const { doc } = viewer.state;
  const { from } = doc.line(Math.min(topLine.peek(), doc.lines));
  viewer.dispatch({ effects: EditorView.scrollIntoView(from, { y: "start", yMargin: 8 }) });
}

async function convert(source: string): Promise<void> {
  // Only code with the directive pays for the parser.
  const { transform } = await import("defun/autograph");
  try {
    const insert = transform(source, { filename: PROGRAM_NAME }).code;
    viewer.dispatch({ changes: { from: 0, to: viewer.state.doc.length, insert } });
    fault.value = "";
    scrollToTopLine();
  } catch (error) {
    fault.value = (error as Error).message;
  }
}

export function Converted() {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    holder.current!.append(viewer.dom);
    const stops = [
      effect(() => void convert(code.value)),
      effect(() => void (topLine.value && scrollToTopLine())),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }, []);
  return (
    <section class={fault.value ? "pane converted stale" : "pane converted"} aria-label="Converted">
      <header>
        <h2>Converted</h2>
        <span class="aside" title={fault.value}>
          {fault.value || "what AutoGraph runs, line for line"}
        </span>
      </header>
      <div class="editor" ref={holder} />
    </section>
  );
}
