// Finding the user's line in the stack. A bundler may put defun in one file with the user's code, so
// defun's own frames are told by position: the build marks both ends of each of its bundles.
import { DefunError, setStackDepth } from "./errors.js";

interface Location {
  file: string;
  line: number;
  column: number;
}

const markers: [first: Error, last: Error][] = [];
const ranges: [first: Location, last: Location][] = [];

/** The build calls this at the end of each bundle, with errors that were made at its two ends. */
export function ownLines(first: Error, last: Error): void {
  markers.push([first, last]);
}

// V8 writes "at name (file:1:2)" or "at file:1:2"; the others write "name@file:1:2".
const FRAME = /^(?:\s+at (?:async )?(?:[^(]* \()?|[^@]*@)(.*):(\d+):(\d+)\)?$/;

function parse(frame: string): Location | undefined {
  const match = FRAME.exec(frame);
  return match ? { file: match[1], line: Number(match[2]), column: Number(match[3]) } : undefined;
}

const framesOf = ({ stack }: Error): string[] => String(stack).split("\n");

const isAfter = (a: Location, b: Location) => (a.line - b.line || a.column - b.column) >= 0;

function isOwn(location: Location): boolean {
  for (const ends of markers.splice(0)) {
    const [first, last] = ends.map((error) => framesOf(error).map(parse).find(Boolean));
    if (first && last) ranges.push([first, last]);
  }
  return ranges.some(
    ([first, last]) =>
      location.file === first.file && isAfter(location, first) && isAfter(last, location),
  );
}

const MOST_REMEMBERED = 4096;
const sources = new Map<string, string>();

/** "" for a frame that is not the user's. */
function sourceOf(frame: string): string {
  let source = sources.get(frame);
  if (source === undefined) {
    const location = parse(frame);
    source = "";
    if (location && !location.file.startsWith("node:") && !isOwn(location)) {
      const name = location.file
        .replace(/[?#].*/, "")
        .replace(/^data:.*/, "data")
        .split(/[/\\]/)
        .pop();
      source = `${name}:${location.line}:${location.column}`;
    }
    if (sources.size === MOST_REMEMBERED) sources.clear();
    sources.set(frame, source);
  }
  return source;
}

// Each frame costs time, so a few are tried before many.
const DEPTHS = [8, 16, 64];

const firstSource = (frames: readonly string[]): string => {
  for (const frame of frames) {
    const source = sourceOf(frame);
    if (source) return source;
  }
  return "";
};

/** The innermost line of an error's stack that is the user's, or "". */
export const lineOf = (error: Error): string => firstSource(framesOf(error));

let standIn: string | undefined;

/** Calls `callback`, which runs none of the user's code, with `source` in place of the user's line. */
export function withSource<T>(source: string, callback: () => T): T {
  const before = standIn;
  standIn = source;
  try {
    return callback();
  } finally {
    standIn = before;
  }
}

/** Such as "model.js:12:15": the innermost line that is not defun's. "" if there is none. */
export function userLine(): string {
  if (standIn) return standIn;
  for (const depth of DEPTHS) {
    const usual = setStackDepth(depth);
    const error = new Error();
    setStackDepth(usual);
    const source = lineOf(error);
    if (source) return source;
  }
  return "";
}

/**
 * Ends the message of an error that defun raised with the user's line, in `within` if that is the name
 * of a function. One that has a line already, and one that the user made, stay as they are.
 */
export function located(error: unknown, within = ""): unknown {
  if (!(error instanceof DefunError) || error.message.includes("\n  at ")) return error;
  const { message, stack } = error;
  const frames = framesOf(error).filter(parse);
  const line = frames.length > 0 && !sourceOf(frames[0]) && firstSource(frames);
  if (!line) return error;
  error.message += `\n  at ${within ? `${within} (${line})` : line}`;
  error.stack = stack?.replace(message, () => error.message);
  return error;
}

/** Calls `callback`, and adds the user's line to an error that defun raises in it. */
export function withUserLine<T>(callback: () => T): T {
  try {
    return callback();
  } catch (error) {
    throw located(error);
  }
}
