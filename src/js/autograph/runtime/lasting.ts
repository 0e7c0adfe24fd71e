// What a trace changes that is still there afterwards. Such a change is made once, and not at each run.
import { enclosingScope, Tensor, userLine, warnOnce } from "./defun.js";
import { ABSENT, holderOf } from "./holders.js";
import { refuse } from "./refusal.js";
import { isSetUp, type Place, type Variables, Watch } from "./watch.js";

// For each trace that has run converted code, the line that first assigned each outer variable.
const traces = new WeakMap<object, Map<string, string>>();

function holdsSymbolic(value: unknown, watch: Watch): boolean {
  const reached = new Set([value]);
  for (const each of reached) {
    if (each instanceof Tensor && each.node) return true;
    const holder = !watch.has(each) && holderOf(each);
    if (!holder || holder.kind === "numbers") continue;
    for (const item of Array.from(holder.read().values)) reached.add(item);
  }
  return false;
}

function check(watch: Watch, lineOf: (place: Place) => string): void {
  const changes = [...watch.differences()].filter(([{ owner }]) => owner.outlives);
  // A cache, or state that is made at the first call.
  const isNew = ({ before, owner }: Place) =>
    (before === ABSENT || before == null) && owner.holder.kind !== "list";
  const [leak] = changes.find(([place, is]) => !isNew(place) && holdsSymbolic(is, watch)) ?? [];
  if (leak) {
    for (const [{ owner, key, before }, value] of changes) {
      const isSpoilt = (key === "length" && owner === leak.owner) || holdsSymbolic(value, watch);
      if (isSpoilt) owner.holder.set(key, before);
    }
    refuse(
      `${leak.name} outlasts the trace, and is given a symbolic tensor; keep a df.variable ` +
        "there and change it with assign or +=, or return the value",
      lineOf(leak),
    );
  }
  for (const [place, value] of changes) {
    const { owner, before } = place;
    if (holdsSymbolic(value, watch)) {
      warnOnce(
        `autograph: ${place.name} is given a symbolic tensor, which has no value after the trace; ` +
          "return it, assign it to a df.variable, or make it in df.initScope",
        lineOf(place),
      );
    } else if (!isNew(place) && !isSetUp(owner, before, value)) {
      // A collection gets one warning for all its items.
      const name = owner.holder.size ? owner.name() : place.name;
      warnOnce(
        `autograph: ${name} is changed while tracing, and will not be at each run; keep it in a ` +
          "df.variable, or for random numbers use Math.random or df.random",
        lineOf(place),
      );
    }
  }
}

/** Converted code has been called, which can reach `variables`. */
export function watchTrace(variables: Variables | undefined): void {
  const scope = enclosingScope();
  if (scope?.kind !== "function" || traces.has(scope)) return;
  const lines = new Map<string, string>();
  traces.set(scope, lines);
  const watch = new Watch();
  watch.addVariables(variables);
  const receiver = holderOf(scope.receiver);
  if (receiver) watch.add(scope.receiver as object, receiver, () => "this", true);
  scope.onEnd.push(watch.start());
  const start = userLine();
  scope.onReturn = () =>
    check(
      watch,
      ({ owner, key, name }) => owner.lines?.get(key) ?? owner.line ?? lines.get(name) ?? start,
    );
}

/** An assignment to a variable from outside the function, whose value is `value`. */
export function wrote(name: string, value: unknown): unknown {
  const scope = enclosingScope();
  const lines = scope && traces.get(scope);
  if (lines && !lines.has(name)) lines.set(name, userLine());
  return value;
}
