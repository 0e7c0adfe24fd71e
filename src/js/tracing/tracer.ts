// What a traced function does when it is called: find the trace for the arguments, or make one.
import { isHandle } from "../base/dtype.js";
import { describe, invalid, precondition } from "../base/errors.js";
import type { GuardedValue } from "../base/guards.js";
import { Identified } from "../base/identity.js";
import {
  checkConverted,
  parameterName,
  type Parameters,
  parametersOf,
} from "../base/parameters.js";
import { unproxied } from "../base/proxies.js";
import { withUserLine } from "../base/source.js";
import { type Shaped, Spec } from "../base/spec.js";
import { toTensor } from "../dispatch/convert.js";
import { interceptor } from "../dispatch/interceptors.js";
import { conform, type Signature } from "../dispatch/signature.js";
import { markLine } from "../graph/build.js";
import { Graph } from "../graph/graph.js";
import { scope } from "../graph/scope.js";
import type { CallOptions } from "../run/accelerator.js";
import { observed, since } from "../run/events.js";
import { fromTypedArray, isTypedArray } from "../values/elements.js";
import { flatten, unflatten } from "../values/nest.js";
import { leafPaths, type Structure } from "../values/structure.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { check, core } from "../wasm/runtime.js";
import { training, withTraining } from "./ambient.js";
import { type Entry, TraceCache } from "./cache.js";
import { ObservedCall, type Resolved } from "./calls.js";
import { flatArguments } from "./flat-call.js";
import { AMBIENT_NAMES, writeKey } from "./key.js";
import { enumeratesKeys, warnOfKeyOrder } from "./key-order.js";
import { notify } from "./observe.js";
import { callWithArguments } from "./plain-arguments.js";
import { record, resultsOf, type Subject } from "./record.js";
import { RetraceWatch } from "./retracing.js";
import { settings } from "./settings.js";
import { areEager, Trace } from "./trace.js";
import type { Change, TracedFunction } from "./types.js";

export interface TracerOptions {
  readonly name: string;
  readonly inputSignature: Signature<Spec> | undefined;
  readonly outputSignature: Signature<Spec> | undefined;
  readonly reduceRetracing: boolean;
  readonly maxTraces: number;
}

export class Tracer implements Subject {
  readonly name: string;
  readonly outputSignature: Signature<Spec> | undefined;
  parameters: Parameters;
  hasMadeVariables = false;
  traceCount = 0;
  /** The function that users hold. */
  owner!: TracedFunction;
  #cache: TraceCache | undefined;
  #open = 0;
  #disposed = false;
  #enumerates: boolean | undefined;
  readonly #watch = new RetraceWatch();

  constructor(
    public callback: (...args: unknown[]) => unknown,
    readonly options: TracerOptions,
  ) {
    this.name = options.name;
    this.outputSignature = options.outputSignature;
    this.parameters = parametersOf(callback);
  }

  /** The name of an argument: that of its spec, if it is one, or else from the source. */
  #namer({ structure, leaves }: Signature): (index: number) => string {
    const { parameters } = this;
    const items = structure.kind === "array" ? structure.items : [];
    const names = items.map((item) => (item.kind === "leaf" ? leaves[item.index] : undefined));
    const given = names.map((leaf) => (leaf instanceof Spec ? leaf.name : undefined));
    return (index) => given[index] ?? parameterName(parameters, index);
  }

  #conform(args: readonly unknown[], signature: Signature<Spec>, takesSpecs: boolean): Signature {
    const { structure } = signature;
    const count = structure.kind === "array" ? structure.items.length : 0;
    const root = this.#namer(signature);
    if (takesSpecs && args.length === 0) return signature;
    if (args.length !== count) {
      const names = Array.from({ length: count }, (_, i) => root(i)).join(", ");
      const wanted = `${count} argument${count === 1 ? "" : "s"} (${names})`;
      throw invalid(`${this.name}: its inputSignature takes ${wanted}, got ${args.length}`);
    }
    const rules = { label: this.name, root, shapes: "check", takesSpecs } as const;
    return { structure, leaves: conform(args, signature, rules) };
  }

  /** The arguments as leaves in a structure. Given `borrowed`, typed arrays are listed there, not copied. */
  #read(args: readonly unknown[], takesSpecs: boolean, borrowed?: number[]): Signature {
    checkConverted(this.name, this.parameters);
    const { inputSignature } = this.options;
    if (inputSignature) return withUserLine(() => this.#conform(args, inputSignature, takesSpecs));
    const root = (index: number) => parameterName(this.parameters, index);
    const { structure, leaves } = flatten(args, "constants", this.name, root);
    for (let i = 0; i < leaves.length; i++) {
      const leaf = leaves[i];
      if (leaf instanceof Spec) {
        if (takesSpecs) continue;
        const path = leafPaths(structure, root)[i];
        throw invalid(`${this.name}: ${path} is ${describe(leaf)}; only concrete() takes specs`);
      }
      const isBorrowed = isTypedArray(leaf) && borrowed?.push(i);
      leaves[i] = isBorrowed
        ? fromTypedArray(leaf, undefined, false, this.name)
        : toTensor(leaf, this.name);
    }
    return { structure, leaves: leaves as Shaped[] };
  }

  #receiverFor(target: unknown): unknown {
    if (!this.parameters.takesThis) return undefined;
    return target instanceof Identified ? unproxied(target) : (target ?? undefined);
  }

  /** `takesSpecs` is for a trace that is asked for and not called. */
  resolve(target: unknown, args: readonly unknown[], takesSpecs = false): Resolved {
    // A run copies its arguments as it starts. They need no other copy, unless something may keep
    // them, as a tape does, or the user's code runs first.
    const borrowed: number[] | undefined = interceptor || observed ? undefined : [];
    const call = this.#read(args, takesSpecs, borrowed);
    const leaves = call.leaves as Tensor[];
    let cached = true;
    const keyed = this.options.inputSignature ?? call;
    const trace = this.#traceFor(this.#receiverFor(target), keyed, takesSpecs, () => {
      cached = false;
      for (const i of borrowed ?? []) leaves[i] = toTensor(leaves[i].view(), this.name);
    });
    if (cached && (this.#enumerates ??= enumeratesKeys(this.callback))) {
      warnOfKeyOrder(this.name, trace.inputs.structure, keyed.structure);
    }
    return { trace, leaves, cached };
  }

  /** A trace like `trace` that relies on nothing that has changed, if one can be made. */
  refreshed(trace: Trace): Trace {
    const takesVariables = trace.inputs.leaves.some(({ code }) => isHandle(code));
    if (trace.current || takesVariables) return trace.current ?? trace;
    return withTraining(trace.training, () => this.#traceFor(trace.receiver, trace.inputs, true));
  }

  /** The cached trace for a call, or a new one. That takes the place of one that has gone stale. */
  #traceFor(receiver: unknown, call: Signature, wasAskedFor: boolean, onMiss?: () => void): Trace {
    if (this.#disposed) throw precondition(`${this.name} was used after it was disposed`);
    const cache = (this.#cache ??= new TraceCache(this.options.maxTraces));
    const objects = writeKey(receiver, call.leaves, call.structure);
    const found = cache.find(objects);
    const current = found?.current;
    if (current) return current;
    const stale = found?.guards?.broken;
    const earlier = found ? [found, ...found.variants.splice(0)] : [];
    found?.unlist?.();
    onMiss?.();
    let trace: Trace | undefined;
    try {
      return (trace = this.#trace(cache, receiver, call, objects, wasAskedFor, stale));
    } finally {
      for (const other of earlier) {
        if (trace && mayComeBack(other, trace)) trace.variants.push(other);
        else other.evict();
      }
    }
  }

  #reasonFor(changes: readonly Change[]): string {
    if (changes.length > 0) return changes.map((c) => `${c.path}: ${c.from} -> ${c.to}`).join("; ");
    if (this.#cache!.traces.length > 0) return "a variable argument is one that it also captures";
    return this.traceCount === 0 ? "first call" : "no earlier trace is cached";
  }

  /** Makes the trace for the key that was just written. */
  #trace(
    cache: TraceCache,
    receiver: unknown,
    call: Signature,
    objects: readonly object[] | undefined,
    wasAskedFor: boolean,
    stale: GuardedValue | undefined,
  ): Trace {
    const start = performance.now();
    const nameOf = this.#namer(call);
    const count = (call.structure as Structure & { kind: "array" }).items.length;
    const length = Math.max(count + 1, this.parameters.names.length);
    const names = [...AMBIENT_NAMES, ...Array.from({ length }, (_, i) => nameOf(i))];
    const changes = stale ? [changeOf(stale)] : cache.changes(names);
    const reason = this.#reasonFor(changes);
    const entry = cache.newEntry(this.options.reduceRetracing && !wasAskedFor);

    let trace: Trace | undefined;
    this.#open++;
    try {
      const inputs = { structure: call.structure, leaves: named(entry, call.leaves) };
      trace = new Trace(Graph.newFunction(this.name), inputs, nameOf);
      Object.assign(trace, { receiver, training, reason, changes });
      cache.add(entry, trace, objects);
      notify({ type: "traceStart", fn: this.owner, start });
      record(this, trace, call.leaves, markLine());
      check(core.entryCommit(entry.pointer, trace.graph.pointer));
      trace.parameters = entry.texts
        .map((text, i) => ({ name: names[i], text }))
        .filter(({ text }, i) => i >= AMBIENT_NAMES.length || text !== "undefined");
    } catch (error) {
      trace?.dispose();
      entry.release();
      notify({ type: "traceError", fn: this.owner, error, ...since(start) });
      throw error;
    } finally {
      this.#open--;
    }

    this.traceCount++;
    cache.trim();
    if (!wasAskedFor && this.#open === 0)
      this.#watch.traced(this.name, changes, reason, stale !== undefined);
    if (observed) {
      notify({
        type: "trace",
        fn: this.owner,
        concrete: trace.concrete,
        reason,
        ...since(start),
      });
    }
    return trace;
  }

  #runEagerly(target: unknown, args: readonly unknown[]): unknown {
    const { structure, leaves } = this.#read(args, false);
    const given = unflatten(structure, leaves) as unknown[];
    const nameOf = (index: number) => parameterName(this.parameters, index);
    const returned = callWithArguments(this.name, this.callback, target, given, nameOf);
    const results = resultsOf(this, returned);
    return unflatten(results.structure, results.leaves);
  }

  call(target: unknown, args: readonly unknown[]): unknown {
    if (settings.runEagerly && !scope) return this.#runEagerly(target, args);
    this.#watch.calls++;
    if (this.#cache && !observed) {
      const isPlain = areEager(args);
      const flat = isPlain ? args : !this.options.inputSignature && flatArguments(args, this.name);
      const trace = flat && this.#cache.findFlat(this.#receiverFor(target), flat)?.current;
      if (trace) return trace.invoke(isPlain ? args : flat.filter((x) => x instanceof EagerTensor));
    }
    if (observed) return new ObservedCall(args, this.owner).run(() => this.resolve(target, args));
    const { trace, leaves } = this.resolve(target, args);
    return trace.invoke(leaves);
  }

  callAsync(target: unknown, args: readonly unknown[], options: CallOptions): Promise<unknown> {
    this.#watch.calls++;
    if (this.#cache && !observed && areEager(args)) {
      const trace = this.#cache.findFlat(this.#receiverFor(target), args)?.current;
      if (trace) return trace.invokeAsync(args, options);
    }
    return new ObservedCall(args, this.owner).runAsync(() => this.resolve(target, args), options);
  }

  /** Those that are finished, the oldest first. */
  get traces(): Trace[] {
    return this.#cache?.traces.filter((trace) => trace.graph.level < 0) ?? [];
  }

  #forget(label: string, action: (trace: Trace) => void): void {
    if (this.#open > 0) throw precondition(`${this.name}.${label}: it is being traced`);
    for (const trace of this.traces) action(trace);
    this.#cache?.release();
    this.#cache = undefined;
  }

  clearCache(): void {
    this.#forget("clearCache", (trace) => trace.evict());
  }

  dispose(): void {
    this.#forget("dispose", (trace) => trace.dispose());
    this.#disposed = true;
  }
}

const MOST_VARIANTS = 3;

/** A flag may be set back. A layer that was replaced is gone, and its trace would keep it alive. */
function mayComeBack(stale: Trace, fresh: Trace): boolean {
  const isPlain = ({ guard, value }: GuardedValue) =>
    Object.is(guard.read(), value) || (!guard.isPolled && Object(value) !== value);
  const keyOf = ({ parameters }: Trace) => JSON.stringify(parameters);
  return (
    fresh.variants.length < MOST_VARIANTS &&
    stale.guards?.values.every(isPlain) === true &&
    keyOf(stale) === keyOf(fresh) &&
    stale.pinned.size + fresh.pinned.size === 0
  );
}

const changeOf = ({ guard, value }: GuardedValue): Change => ({
  path: guard.name,
  from: describe(value),
  to: describe(guard.read()),
});

/** The specs of an entry, with the names that the call's own specs have. */
function named(entry: Entry, leaves: readonly Shaped[]): Spec[] {
  return entry.specs.map(({ code, dims, held }, i) => {
    const leaf = leaves[i];
    return new Spec(code, dims, held, leaf instanceof Spec ? leaf.name : undefined);
  });
}
