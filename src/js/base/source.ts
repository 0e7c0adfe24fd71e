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

function remember<T>(map: Map<string, T>, key: string, value: T): T {
  if (map.size === MOST_REMEMBERED) map.clear();
  map.set(key, value);
  return value;
}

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
    remember(sources, frame, source);
  }
  return source;
}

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

/** What V8 gives `Error.prepareStackTrace` for each frame. */
interface CallSite {
  getFileName(): string | null | undefined;
  getLineNumber(): number | null;
  getColumnNumber(): number | null;
}

const FORMATTER = "prepareStackTrace";
const unformatted = (_: Error, sites: CallSite[]) => sites;
const blank = new Error();
/** The source of each line and column, by file. */
const places = new Map<string, Map<string, string>>();

// Writing a frame as text costs more than all else that tracing does for an op, so each place is
// written once: by the program's own formatter if it has one, which may apply source maps.
function sourceOfSite(site: CallSite): string {
  const file = site.getFileName();
  const place = file ? `${site.getLineNumber()}:${site.getColumnNumber()}` : "";
  const known = file ? places.get(file) : undefined;
  let source = known?.get(place);
  if (source === undefined) {
    const text = Reflect.get(Error, FORMATTER)?.call(Error, blank, [site]) ?? `    at ${site}`;
    source = firstSource(String(text).split("\n"));
    if (file) remember(known ?? remember(places, file, new Map()), place, source);
  }
  return source;
}

/** The innermost frames: call sites, where the engine has them. */
function capture(depth: number): readonly (CallSite | string)[] {
  const usualDepth = setStackDepth(depth);
  const usualFormatter = Reflect.get(Error, FORMATTER);
  try {
    Reflect.set(Error, FORMATTER, unformatted);
    const error = new Error();
    return Array.isArray(error.stack) ? error.stack : framesOf(error);
  } finally {
    Reflect.set(Error, FORMATTER, usualFormatter);
    setStackDepth(usualDepth);
  }
}

const MOST_FRAMES = 64;
// Each frame costs time, and the user's tends to be about as deep as it was the last time.
let likelyDepth = 9;

/** Such as "model.js:12:15": the innermost line that is not defun's. "" if there is none. */
export function userLine(): string {
  if (standIn) return standIn;
  for (let depth = likelyDepth; ; depth *= 2) {
    for (const [i, frame] of capture(depth).entries()) {
      const source = typeof frame === "string" ? sourceOf(frame) : sourceOfSite(frame);
      if (!source) continue;
      likelyDepth = Math.max(i + 1, likelyDepth - 1);
      return source;
    }
    if (depth >= MOST_FRAMES) return "";
  }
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
