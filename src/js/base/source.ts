// Finding the user's line in the stack. A bundler may put defun in one file with the user's code, so
// defun's own frames are told by position: the build marks both ends of each of its bundles.

interface Place {
  file: string;
  line: number;
  column: number;
}

const markers: [first: Error, last: Error][] = [];
const ranges: [first: Place, last: Place][] = [];

/** The build calls this at the end of each bundle, with errors that were made at its two ends. */
export function ownLines(first: Error, last: Error): void {
  markers.push([first, last]);
}

// V8 writes "at name (file:1:2)" or "at file:1:2"; the others write "name@file:1:2".
const FRAME = /^(?:\s+at (?:async )?(?:[^(]* \()?|[^@]*@)(.*):(\d+):(\d+)\)?$/;

function parse(frame: string): Place | undefined {
  const match = FRAME.exec(frame);
  return match ? { file: match[1], line: Number(match[2]), column: Number(match[3]) } : undefined;
}

const framesOf = ({ stack }: Error): string[] => String(stack).split("\n");

const isAfter = (a: Place, b: Place) => (a.line - b.line || a.column - b.column) >= 0;

function isOwn(place: Place): boolean {
  for (const ends of markers.splice(0)) {
    const [first, last] = ends.map((error) => framesOf(error).map(parse).find(Boolean));
    if (first && last) ranges.push([first, last]);
  }
  return ranges.some(
    ([first, last]) => place.file === first.file && isAfter(place, first) && isAfter(last, place),
  );
}

const MOST_REMEMBERED = 4096;
const sources = new Map<string, string>();

/** "" for a frame that is not the user's. */
function sourceOf(frame: string): string {
  let source = sources.get(frame);
  if (source === undefined) {
    const place = parse(frame);
    source = "";
    if (place && !place.file.startsWith("node:") && !isOwn(place)) {
      const name = place.file
        .replace(/[?#].*/, "")
        .replace(/^data:.*/, "data")
        .split(/[/\\]/)
        .pop();
      source = `${name}:${place.line}:${place.column}`;
    }
    if (sources.size === MOST_REMEMBERED) sources.clear();
    sources.set(frame, source);
  }
  return source;
}

// Each frame costs time, so a few are tried before many.
const DEPTHS = [8, 64];

/** Such as "model.js:12:15": the innermost line that is not defun's. "" if there is none. */
export function userLine(): string {
  const settings = Error as { stackTraceLimit?: number };
  const usual = settings.stackTraceLimit;
  for (const depth of DEPTHS) {
    Reflect.set(settings, "stackTraceLimit", depth);
    const error = new Error();
    Reflect.set(settings, "stackTraceLimit", usual);
    for (const frame of framesOf(error)) {
      const source = sourceOf(frame);
      if (source) return source;
    }
  }
  return "";
}
