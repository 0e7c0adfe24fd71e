// Marks on the lines of the code that was run. They follow those lines through later edits.
import {
  type ChangeDesc,
  type EditorState,
  StateEffect,
  StateField,
  type Text,
} from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

/** Says that the document, as it is now, has been run. */
export const markRun = StateEffect.define<null>();

const asRun = (state: EditorState) => ({ doc: state.doc, since: state.changes().desc });

const ran = StateField.define<{ doc: Text; since: ChangeDesc }>({
  create: asRun,
  update(value, { effects, changes, state }) {
    if (effects.some((effect) => effect.is(markRun))) return asRun(state);
    return { doc: value.doc, since: value.since.composeDesc(changes.desc) };
  },
});

/** Where a line of the code that was run is now. */
export function lineNow(state: EditorState, line: number) {
  const { doc, since } = state.field(ran);
  if (line < 1 || line > doc.lines) return undefined;
  return state.doc.lineAt(since.mapPos(doc.line(line).from, 1));
}

/** The number that the line at `position` had in the code that was run, or 0 if it is new. */
export function lineThen(state: EditorState, position: number): number {
  const { doc, since } = state.field(ran);
  const now = state.doc.lineAt(position);
  const { number } = doc.lineAt(since.invertedDesc.mapPos(now.from, 1));
  return lineNow(state, number)?.number === now.number ? number : 0;
}

/** Replaces the marks: a class for each of some lines of the code that was run. */
export const setMarks = StateEffect.define<[line: number, className: string][]>();

const marks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(value, { effects, changes, state }) {
    const wanted = effects.find((effect) => effect.is(setMarks));
    if (!wanted?.is(setMarks)) return value.map(changes);
    const ranges = wanted.value.flatMap(([number, className]) => {
      const line = lineNow(state, number);
      return line ? [Decoration.line({ class: className }).range(line.from)] : [];
    });
    return Decoration.set(ranges, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export const lineMarks = [ran, marks];
