// Places in the user's code. What runs has a few edits, none of which adds or removes a line.
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { Position } from "acorn";
import type { SourceMap } from "defun/autograph";
import { PROGRAM_NAME } from "../protocol.ts";

export interface Edit {
  /** Offsets in the user's code. */
  start: number;
  end: number;
  /** Where `start` is. */
  at: Position;
  text: string;
}

// In the order of the code.
let edits: Edit[] = [];
let conversion: TraceMap | undefined;

/** Gives the code to run, and remembers the way back. `map` is AutoGraph's, if it made `code`. */
export function applyEdits(code: string, all: Edit[], map: SourceMap | null): string {
  conversion = map ? new TraceMap({ ...map, version: 3 }) : undefined;
  edits = all.toSorted((a, b) => a.start - b.start);
  return edits.reduceRight(
    (edited, { start, end, text }) => edited.slice(0, start) + text + edited.slice(end),
    code,
  );
}

/** Columns count from 1 here, as in a stack trace, and from 0 in a `Position`. */
function columnAsWritten(line: number, column: number): number {
  const unedited = edits.reduce((result, { start, end, at, text }) => {
    if (at.line !== line || at.column >= result) return result;
    return Math.max(at.column + 1, result - text.length + (end - start));
  }, column);
  const original = conversion && originalPositionFor(conversion, { line, column: unedited - 1 });
  return original?.line === line ? original.column + 1 : unedited;
}

// Not every browser honours sourceURL.
const PLACES = new RegExp(`((?:^|[\\s(@])${PROGRAM_NAME}|blob:\\S+?):(\\d+):(\\d+)`, "g");

/** The first place in the user's code that a message, a stack or a node's source names. */
export function placeIn(text: string): Position | undefined {
  const [match] = text.matchAll(PLACES);
  if (!match) return undefined;
  const line = Number(match[2]);
  return { line, column: columnAsWritten(line, Number(match[3])) - 1 };
}

/** The line of that place, or 0. */
export const lineIn = (text: string): number => placeIn(text)?.line ?? 0;

/** Corrects the column of each place that `text` names. */
export const withPlacesAsWritten = (text: string): string =>
  text.replace(
    PLACES,
    (_, file, line, column) => `${file}:${line}:${columnAsWritten(Number(line), Number(column))}`,
  );
