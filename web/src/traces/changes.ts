// Finds the part of a signature's text that a change names.
import type { TraceView } from "../protocol.ts";

type Span = [start: number, end: number];

const TOKEN = /"(?:[^"\\]|\\.)*"|[[\]{}()<,]|(?<![=-])>/g;
const STEP = /\.([^.[]+)|\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]/g;

/** The items of the outermost list or object in a span. */
function itemsOf(text: string, [start, end]: Span): Span[] {
  const items: Span[] = [];
  let [depth, from] = [0, start];
  for (const { 0: token, index } of text.slice(start, end).matchAll(TOKEN)) {
    const at = start + index;
    if ("[{(<".includes(token) && depth++ === 0) from = at + 1;
    if ("]})>".includes(token) ? --depth === 0 : token === "," && depth === 1) {
      items.push([from, at]);
      from = at + ", ".length;
    }
  }
  return items;
}

/** Follows a path such as ".sizes[1]" into `text`, as far as it can. */
function locate(text: string, path: string): Span {
  let span: Span = [0, text.length];
  for (const [, name, index, quoted] of path.matchAll(STEP)) {
    let items = itemsOf(text, span);
    // A composite is written as its class around its children.
    if (/^\w+\([[{]/.test(text.slice(...span))) items = itemsOf(text, items[0]);
    const label = index ? "" : `${name ?? quoted}: `;
    const item = index ? items[Number(index)] : items.find(([at]) => text.startsWith(label, at));
    if (!item) break;
    span = [item[0] + label.length, item[1]];
  }
  return span;
}

/** The text of a parameter in pieces. Those at odd places have changed since the nearest trace. */
export function splitAtChanges(
  { name, text }: TraceView["parameters"][number],
  changes: TraceView["changes"],
): string[] {
  const spans = changes
    .filter(({ path }) => path.startsWith(name) && /^($|[.[])/.test(path.slice(name.length)))
    .map(({ path }) => locate(text, path.slice(name.length)))
    .sort((a, b) => a[0] - b[0]);
  const cuts = [0];
  for (const span of spans) if (span[0] >= cuts.at(-1)!) cuts.push(...span);
  return cuts.map((cut, i) => text.slice(cut, cuts[i + 1]));
}
