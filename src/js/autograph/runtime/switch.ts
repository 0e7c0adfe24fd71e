// `switch`: first the tests find the case to start at, and then a tree of branches goes there. Each
// body is traced once, however many cases fall through to it.
import { branch, type Code, type Site, unlessJumped } from "./branch.js";
import { choose } from "./choices.js";
import { equal, less } from "./comparisons.js";
import { decide, type Truth } from "./conditions.js";

export type Case = readonly [test: Code | null, body: Code];

/** The index of the case to start at, and in order each value that it may have. */
function findStart(site: Site, value: unknown, cases: readonly Case[]): [unknown, number[]] {
  const marked = cases.findIndex(([test]) => !test);
  const fallback = marked < 0 ? cases.length : marked;
  const entries: number[] = [];
  let start: unknown = fallback;
  let matches: Truth = false;
  for (const [i, [test]] of cases.entries()) {
    if (!test) continue;
    const attempt = () => {
      matches = decide(equal(value, test()));
      return choose(
        site.variables,
        matches,
        () => i,
        () => fallback,
      );
    };
    // Where the test always throws, it matches nothing.
    matches = false as Truth;
    start = choose(site.variables, equal(start, fallback), attempt, () => start);
    if (matches) entries.push(i);
    if (matches === true) return [start, entries];
  }
  return [start, [...entries, fallback].sort((a, b) => a - b)];
}

export function runSwitch(site: Site, value: unknown, cases: readonly Case[]): void {
  const [start, entries] = findStart(site, value, cases);
  // Runs the bodies from entry `low` up to entry `high`, on paths that start before that one.
  const run = (low: number, high: number): void => {
    if (high - low === 1) {
      for (const [, body] of cases.slice(entries[low], entries[high])) unlessJumped(site, body);
      return;
    }
    const middle = (low + high) >> 1;
    branch(site, less(start, entries[middle]), () => run(low, middle));
    unlessJumped(site, () => run(middle, high));
  };
  run(0, entries.length);
}
