// `for...of` and `for...in`.
import { land, type Site, unlessJumped } from "./branch.js";
import { less } from "./comparisons.js";
import { describe, df, isTypedArray, Tensor } from "./defun.js";
import { variablesOf } from "./holders.js";
import { at, length } from "./indexing.js";
import { loop } from "./loop.js";
import { isScalar, stacked } from "./operands.js";
import { refuse } from "./refusal.js";
import { checkIterator, clock, iteratorTag, lookInside } from "./watch.js";

type Body = (item: unknown) => unknown;

/** A graph loop over the rows from `start`, whose paths may have jumped already. */
function overRows(
  { variables: parent, flow }: Site,
  label: string,
  rows: Tensor,
  start: number,
  body: Body,
) {
  const count = length(rows);
  if (count === 0) return;
  let i: unknown = df.tensor(start, { dtype: "int32" });
  const holder = () => variablesOf({ i: [() => i, (value) => (i = value)] }, "locals");
  const site = { variables: { parent, born: clock, outlives: false, holder }, flow };
  loop(site, {
    label,
    test: () => less(i, typeof count === "number" ? count : rows.dim(0)),
    body: () => body(at(rows, i)),
    update: () => (i = (i as Tensor).add(1)),
  });
}

// Once a tensor decides a loop over a longer array of numbers, the rest is a graph loop.
const MOST_UNROLLED = 64;

/** Each item has a step of its own, which runs where the loop has not ended. */
function overItems(site: Site, label: string, items: Iterable<unknown>, body: Body): void {
  const { flow } = site;
  const [end, next] = [flow.codeOf("break", label), flow.codeOf("continue", label)];
  checkIterator(items);
  lookInside(items);
  let count = 0;
  let mayStack = Array.isArray(items) || isTypedArray(items);
  for (const item of items) {
    unlessJumped(site, () => {
      body(item);
      land(site, next);
    });
    count++;
    if (flow.running === false) break;
    if (flow.running === true) continue;
    const isCollection =
      mayStack || typeof items === "string" || "length" in Object(items) || "size" in Object(items);
    if (!isCollection && iteratorTag(items) !== "Iterator") {
      refuse(
        `a tensor decides when this loop ends, and ${describe(items)} might never; spread it into an array`,
      );
    }
    const list = items as number[];
    const isLong = mayStack && list.length - count > MOST_UNROLLED;
    if (isLong && list.every((each) => typeof each === "number")) {
      unlessJumped(site, () => overRows(site, label, stacked(list)!, count, body));
      break;
    }
    mayStack = false;
  }
  land(site, end);
}

export function forOf(site: Site, label: string, items: unknown, body: Body): void {
  if (!(items instanceof Tensor)) overItems(site, label, items as Iterable<unknown>, body);
  else if (isScalar(items)) {
    refuse(`for...of needs an axis, got ${describe(items)}; use df.range(n) to count`);
  } else if (df.executingEagerly()) {
    let i = 0;
    loop(site, { label, test: () => i < items.dims![0], body: () => body(at(items, i++)) });
  } else overRows(site, label, items, 0, body);
}

function* keysOf(object: unknown): Generator<string> {
  for (const key in object as object) yield key;
}

export function forIn(site: Site, label: string, object: unknown, body: Body): void {
  if (object instanceof Tensor) refuse("for...in cannot go over a tensor; use for...of");
  // It ends, as a collection does.
  overItems(site, label, Object.assign(keysOf(object), { size: undefined }), body);
}
