// Running a callback on symbolic tensors, to fill in a trace.
import { ignore, invalid, isPromise, precondition } from "../base/errors.js";
import { GuardCollector } from "../base/guards.js";
import { type Shaped, type Spec, specOf } from "../base/spec.js";
import { inScope } from "../dispatch/graph-builder.js";
import { conform, flattenResult, type Signature } from "../dispatch/signature.js";
import { Variable } from "../dispatch/variable.js";
import { addParameter, finish, withBuilder } from "../graph/build.js";
import { Graph } from "../graph/graph.js";
import { closeRecursion, declareResults, groupRecursion } from "../graph/recursion.js";
import { type Scope, scopeAt } from "../graph/scope.js";
import { unflatten } from "../values/nest.js";
import { leafPaths } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { markWeak, wideWeakness } from "../values/weak.js";
import { check, core } from "../wasm/runtime.js";
import { nodeStruct } from "../wasm/structs.js";
import { ConditionWatch } from "./conditions.js";
import { callWithArguments } from "./plain-arguments.js";
import type { Trace } from "./trace.js";

/** What is traced. */
export interface Subject {
  readonly name: string;
  readonly callback: (...args: unknown[]) => unknown;
  readonly outputSignature: Signature<Spec> | undefined;
  /**
   * Once it has, a trace is only for the very variables that are its arguments: what it made may be
   * state that it keeps for each of them.
   */
  hasMadeVariables: boolean;
}

/** What a callback returned, as tensors. */
export function resultsOf(
  { name, outputSignature }: Pick<Subject, "name" | "outputSignature">,
  result: unknown,
): Signature<Tensor> {
  if (isPromise(result)) {
    ignore(result);
    throw invalid(
      `${name}: the callback is async, and a trace cannot wait; ` +
        "put the async part in a host op, and call the function with runAsync",
    );
  }
  if (!outputSignature) return flattenResult(result, name);
  const rules = { label: name, root: "the result", shapes: "check" } as const;
  return { structure: outputSignature.structure, leaves: conform(result, outputSignature, rules) };
}

/** Declares the parameters, and gives what the callback gets for each of the call's leaves. */
function declare(trace: Trace, leaves: readonly Shaped[], source: string): Tensor[] {
  const paths = leafPaths(trace.inputs.structure, trace.nameOf);
  const standIns = new Map<number, Variable>();
  return leaves.map((leaf, i) => {
    const spec = trace.inputs.leaves[i];
    const parameter = addParameter(spec, spec.name ?? paths[i], source);
    const weakness = wideWeakness(leaf);
    if (!(leaf instanceof Variable)) return weakness ? markWeak(parameter, weakness) : parameter;
    if (!standIns.has(leaf.serial)) {
      withBuilder((b) =>
        check(core.aliasParameter(b, parameter.node.pointer, leaf.resource.pointer)),
      );
      standIns.set(leaf.serial, leaf.standIn(parameter));
    }
    return standIns.get(leaf.serial)!;
  });
}

/** One run of the callback. Gives its scope, which has ended. */
function run(subject: Subject, trace: Trace, leaves: readonly Shaped[], source: string): Scope {
  const { graph } = trace;
  const { outputSignature } = subject;
  return inScope(graph, "function", (scope) => {
    const given = declare(trace, leaves, source);
    trace.waitsFor = scope;
    scope.receiver = trace.receiver;
    trace.outputs = outputSignature;
    if (outputSignature) {
      declareResults(graph, outputSignature.leaves);
    }
    const args = unflatten(trace.inputs.structure, given) as unknown[];
    const { name, callback } = subject;
    const conditions = new ConditionWatch(callback);
    const collector = new GuardCollector();
    scope.onEnd.push(() => collector.stop());
    const returned = callWithArguments(name, callback, trace.receiver, args, trace.nameOf);
    scope.onReturn?.();
    const results = resultsOf(subject, returned);
    conditions.report(args, results.leaves);
    finish(results.leaves, source);
    if (!outputSignature) trace.weaknesses = results.leaves.map(wideWeakness);
    trace.outputs ??= { structure: results.structure, leaves: results.leaves.map(specOf) };
    trace.guards = collector.guards;
    if (subject.hasMadeVariables) for (const x of given) if (x instanceof Variable) x.pin();
    return scope;
  });
}

// For each unfinished function, the finished traces that reach it.
const dependants = new WeakMap<Scope, Trace[]>();

/** Gives up the graph of a trace, and the traces that called it early. */
function discard(trace: Trace): void {
  if (trace.waitsFor) for (const other of dependants.get(trace.waitsFor) ?? []) other.dispose();
  if (trace.outputs && trace.graph.isAlive) groupRecursion(trace.graph);
  trace.graph.release();
}

/** Completes the calls that were made of the trace before it was finished. */
function close(subject: Subject, trace: Trace, scope: Scope): void {
  const members = [trace, ...(dependants.get(scope) ?? [])];
  const { waitsFor } = scope;
  if (waitsFor) {
    dependants.set(waitsFor, [...(dependants.get(waitsFor) ?? []), ...members]);
  } else if (subject.outputSignature) {
    for (const { graph } of members) if (graph.isAlive) closeRecursion(graph);
  }
  for (const member of members) member.waitsFor = waitsFor;
}

function noteVariables(trace: Trace, leaves: readonly Shaped[]): void {
  const serials = new Set<number>();
  const firsts = new Map<number, number>();
  trace.graph.parameters.forEach(({ node }, i) => {
    const leaf = leaves[i];
    if (!(leaf instanceof Variable)) return;
    if (nodeStruct.isPinned(node.pointer)) serials.add(leaf.serial);
    if (serials.has(leaf.serial)) trace.pinned.set(i, leaf.serial);
    if (firsts.has(leaf.serial)) trace.aliases.set(i, firsts.get(leaf.serial)!);
    else firsts.set(leaf.serial, i);
  });
}

/**
 * Traces the callback for a call with `leaves`. A run that makes variables is followed by another,
 * which must make none, and whose graph is the one that is kept.
 */
export function record(subject: Subject, trace: Trace, leaves: readonly Shaped[], source: string) {
  try {
    let scope = run(subject, trace, leaves, source);
    if (scope.madeVariableAt !== undefined) {
      subject.hasMadeVariables = true;
      discard(trace);
      trace.replaceGraph(Graph.newFunction(subject.name));
      scope = run(subject, trace, leaves, source);
    }
    if (scope.madeVariableAt !== undefined) {
      throw precondition(
        `${subject.name} makes a new variable each time it runs, but a trace would make it only ` +
          "once; make the variable outside the function, or only if it does not exist yet" +
          `\n  at ${subject.name} (${scope.madeVariableAt})`,
      );
    }
    close(subject, trace, scope);
  } catch (error) {
    discard(trace);
    throw error;
  }
  noteVariables(trace, leaves);
  // A trace that captured a symbolic tensor is of no use once that tensor's own trace has ended.
  const lender = core.lender(trace.graph.pointer);
  if (lender >= 0) scopeAt(lender).onEnd.push(() => trace.evict());
}
