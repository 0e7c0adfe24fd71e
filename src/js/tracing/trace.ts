// One trace: a graph, the structures around its tensors, and the ways to call it.
import { invalid, precondition } from "../base/errors.js";
import { type Guards, isGuarding } from "../base/guards.js";
import { withUserLine } from "../base/source.js";
import { fits, type Spec } from "../base/spec.js";
import { applyGraph } from "../dispatch/apply.js";
import { conform, type Conformity, type Signature, signatureText } from "../dispatch/signature.js";
import { isRecordingUsage, noteVariable } from "../dispatch/usage.js";
import { Variable } from "../dispatch/variable.js";
import type { Graph } from "../graph/graph.js";
import { type Scope, scope } from "../graph/scope.js";
import type { CallOptions } from "../run/accelerator.js";
import type { CompileListener } from "../run/compiled.js";
import { runGraphAsync } from "../run/complete.js";
import { Run } from "../run/run.js";
import { type Steps, stepsOf } from "../run/stepping.js";
import { unflatten } from "../values/nest.js";
import { markWeak, type Weakness } from "../values/weak.js";
import { type Container, leafPaths } from "../values/structure.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { makeConcrete } from "./concrete.js";
import { notify } from "./observe.js";
import type { Change, ConcreteFunction, Parameter } from "./types.js";

export const areEager = (args: readonly unknown[]): args is EagerTensor[] => {
  for (let i = 0; i < args.length; i++) if (!(args[i] instanceof EagerTensor)) return false;
  return true;
};

export class Trace {
  /** Set when the trace ends, or before that by an `outputSignature`. */
  outputs: Signature<Spec> | undefined;
  /** By result, what is known of those that act as plain numbers. */
  weaknesses: readonly (Weakness | undefined)[] = [];
  /** Why it was made. */
  reason = "";
  changes: readonly Change[] = [];
  /** The parts of its key. */
  parameters: readonly Parameter[] = [];
  /** What it was traced for as `this`. */
  receiver: unknown;
  /** Takes it out of the cache that it is in. */
  unlist: (() => void) | undefined;
  /** The variable arguments that it is specialised to: a variable's serial by leaf index. */
  readonly pinned = new Map<number, number>();
  /** For recursion: the scope of the unfinished function that it is, or that it calls. */
  waitsFor: Scope | undefined;
  /** Arguments that were the same variable when it was traced: the earlier leaf's index by the later's. */
  readonly aliases = new Map<number, number>();
  /** Whether it was made inside a module's call with `training`. */
  training = false;
  /** What it relies on in the user's modules and variables. */
  guards: Guards | undefined;
  /** Earlier traces for the same key, made for other settings of a module, which may come back. */
  variants: Trace[] = [];
  readonly name: string;
  #capturedVariables: Variable[] | undefined;
  #graph: Graph;
  #concrete: ConcreteFunction | undefined;

  constructor(
    graph: Graph,
    /** The signature of the argument list. A variable has the spec of its handle. */
    readonly inputs: Signature<Spec>,
    readonly nameOf: (argument: number) => string,
  ) {
    this.#graph = graph;
    this.name = graph.name;
  }

  /** A loaded trace builds it when it is first asked for. */
  get graph(): Graph {
    return this.#graph;
  }

  replaceGraph(graph: Graph): void {
    this.#graph = graph;
  }

  /** A new trace of `graph` that takes the same arguments. */
  withGraph(graph: Graph): Trace {
    return new Trace(graph, this.inputs, this.nameOf);
  }

  /** For a copy of `source`, which takes the same arguments on the same terms. */
  takeParametersOf(source: Trace): void {
    this.parameters = source.parameters;
    for (const [index, serial] of source.pinned) this.pinned.set(index, serial);
    for (const [index, earlier] of source.aliases) this.aliases.set(index, earlier);
  }

  /** For a trace that has no key: its parameters are those of its signature. */
  describeParameters(): void {
    const { structure, leaves } = this.inputs;
    this.parameters = (structure as Container).items.map((item, i) => ({
      name: this.nameOf(i),
      text: signatureText({ structure: item, leaves }),
    }));
  }

  /** What users hold it by. */
  get concrete(): ConcreteFunction {
    return (this.#concrete ??= makeConcrete(this));
  }

  readonly onCompile: CompileListener = (compilation) =>
    notify({ type: "compile", concrete: this.concrete, ...compilation });

  /** Itself or a variant, whichever has guards that hold. */
  get current(): Trace | undefined {
    if (!this.guards?.broken) return this;
    return this.variants.find(
      (variant) => variant.graph.isAlive && variant.guards && !variant.guards.broken,
    );
  }

  /** Whether a user may be holding it. */
  get isExposed(): boolean {
    return this.#concrete !== undefined;
  }

  /** Whether `args` are eager tensors that fit, one for each parameter. */
  takesAsTheyAre(args: readonly unknown[]): args is Tensor[] {
    const { structure, leaves } = this.inputs;
    if (structure.kind !== "array" || structure.items.length !== args.length) return false;
    return (
      areEager(args) &&
      structure.items.every((item, i) => item.kind === "leaf" && fits(args[i], leaves[i]))
    );
  }

  /** The leaves for a direct call. Plain values convert, and constants may be left out. */
  leavesOf(args: readonly unknown[]): readonly Tensor[] {
    if (this.takesAsTheyAre(args)) return args;
    return withUserLine(() => this.conform(args, { shapes: "check", fillsConstants: true }));
  }

  conform(args: readonly unknown[], rules: Omit<Conformity, "label" | "root">): Tensor[] {
    const { name: label, nameOf: root } = this;
    const leaves = conform(args, this.inputs, { label, root, ...rules });
    const serialAt = (index: number) => (leaves[index] as Variable).serial;
    const pathOf = (index: number) => leafPaths(this.inputs.structure, root)[index];
    for (const [index, serial] of this.pinned) {
      if (serialAt(index) === serial) continue;
      throw invalid(
        `${label}: ${pathOf(index)} must be the very variable that this was traced for`,
      );
    }
    for (const [index, earlier] of this.aliases) {
      if (serialAt(index) === serialAt(earlier)) continue;
      throw invalid(`${label}: ${pathOf(index)} must be the same variable as ${pathOf(earlier)}`);
    }
    return leaves;
  }

  /** The tensors that the graph takes for `leaves`. */
  feeds(leaves: readonly Tensor[]): readonly Tensor[] {
    if (areEager(leaves)) return leaves;
    // The calling trace, if it passes its own argument on, is specialised to that variable too.
    for (const index of this.pinned.keys()) (leaves[index] as Variable).pin();
    return leaves.map((leaf) => leaf.passed());
  }

  /** The tensors that the graph gave, in the structure that the callback returned. */
  resultOf(tensors: readonly Tensor[]): unknown {
    if (scope)
      this.weaknesses.forEach((weakness, i) => void (weakness && markWeak(tensors[i], weakness)));
    return unflatten(this.outputs!.structure, tensors);
  }

  /** Runs it, or inside a trace, adds a call of it. */
  invoke(leaves: readonly Tensor[]): unknown {
    const feeds = this.feeds(leaves);
    if (isGuarding()) this.guards?.propagateToCaller();
    if (isRecordingUsage()) this.#noteCaptures();
    if (scope && this.waitsFor) this.#callEarly(this.waitsFor);
    return this.resultOf(applyGraph(this.graph, feeds, this.onCompile));
  }

  #noteCaptures(): void {
    if (this.waitsFor) return;
    this.#capturedVariables ??= this.graph.capturedObjects.filter((x) => x instanceof Variable);
    for (const variable of this.#capturedVariables) noteVariable(variable);
  }

  #callEarly(unfinished: Scope): void {
    if (!this.outputs) {
      throw precondition(
        `${this.name} calls itself with the signature that is being traced, so the trace ` +
          "would never end; to recurse on tensors, give it an inputSignature and an " +
          "outputSignature, and stop with cond",
      );
    }
    for (let s = scope; s && s !== unfinished; s = s.outer) {
      if (!s.waitsFor || s.waitsFor.graph.level > unfinished.graph.level) s.waitsFor = unfinished;
    }
  }

  async invokeAsync(leaves: readonly Tensor[], options: CallOptions): Promise<unknown> {
    const results = runGraphAsync(this.graph, this.feeds(leaves), this.onCompile, options);
    return this.resultOf(Array.isArray(results) ? results : await results);
  }

  debug(leaves: readonly Tensor[]): Steps<unknown> {
    if (scope) throw precondition(`${this.name}.debug cannot be traced`);
    const feeds = this.feeds(leaves);
    return stepsOf(
      () => Run.of(this.graph, feeds, this.onCompile, true),
      (tensors) => this.resultOf(tensors),
    );
  }

  /** Takes it out of its cache, and frees it unless a user may be holding it. */
  evict(): void {
    this.unlist?.();
    for (const variant of this.variants.splice(0)) variant.evict();
    if (!this.isExposed) this.#graph.release();
  }

  dispose(): void {
    this.unlist?.();
    for (const variant of this.variants.splice(0)) variant.dispose();
    this.#graph.release();
  }
}
