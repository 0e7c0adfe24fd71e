// Finding a node by the name that a user gives.
import { DefunError, invalid } from "../base/errors.js";

const LISTED = 5;

const listed = (names: readonly string[]) =>
  names.slice(0, LISTED).join(", ") + (names.length > LISTED ? ", ..." : "");

/** The edits that turn `word` into some stretch of `text`, and a fraction for what follows that. */
function distance(word: string, text: string): number {
  let row = new Array<number>(text.length + 1).fill(0);
  for (let i = 0; i < word.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < text.length; j++) {
      next.push(Math.min(row[j] + Number(word[i] !== text[j]), row[j + 1] + 1, next[j] + 1));
    }
    row = next;
  }
  return row.reduce((least, edits, end) => Math.min(least, edits + (text.length - end) / 1e4));
}

/** Bounds the time that a suggestion takes, in a graph of any size. */
const MOST_COMPARED = 5e7;

function nearest(wanted: string, names: Iterable<string>): string[] {
  const word = wanted.toLowerCase();
  const scored: [number, string][] = [];
  let work = 0;
  for (const name of names) {
    if ((work += word.length * name.length) > MOST_COMPARED) break;
    scored.push([distance(word, name.toLowerCase()), name]);
  }
  return scored.sort((a, b) => a[0] - b[0]).map(([, name]) => name);
}

/**
 * The node and the output that `edge` stands for, such as "split:1". Its name is one among `nodes`, or
 * else the end of just one, after a slash.
 */
export function findOutput(
  label: string,
  edge: string,
  nodes: ReadonlyMap<string, unknown>,
): [name: string, index: number] {
  const [, wanted, index = 0] = /^(.*?)(?::(\d+))?$/s.exec(edge)!;
  const found = nodes.has(wanted)
    ? [wanted]
    : [...nodes.keys()].filter((name) => name.endsWith(`/${wanted}`));
  if (found.length === 1) return [found[0], Number(index)];
  const name = JSON.stringify(wanted);
  if (found.length > 1)
    throw invalid(`${label}: ${name} may be ${listed(found)}; name one in full`);
  const near = nearest(wanted, nodes.keys()).slice(0, LISTED);
  throw new DefunError(
    "NotFound",
    `${label}: no node is called ${name}; the nearest are ${listed(near)}`,
  );
}
