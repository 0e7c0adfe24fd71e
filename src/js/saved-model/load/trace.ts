// A trace that came from a file. Its graph is built when it is first needed, so that a function
// which defun cannot run does not stop a load.
import { DefunError, Graph, Spec, type SymbolicTensor, type Tensor } from "../../index.js";
import {
  apply,
  type Conformity,
  fits,
  invalid,
  isHandle,
  isPlainObject,
  leafPaths,
  ops,
  shapesAgree,
  type Signature,
  type Structure,
  Trace,
} from "../../internal.js";
import { typeName } from "../format/dtypes.js";
import { damaged } from "../format/limits.js";
import { type Definition, parameterTypes } from "../graphs/definition.js";
import type { Library } from "../graphs/library.js";
import { narrowed } from "../graphs/narrow/carriers.js";
import type { Binding, CallingConvention } from "./calling-convention.js";
import { checkSplits, RAGGED_FORM, type RaggedLeaves } from "./ragged.js";

/** A trace as a file records it. */
export interface TraceRecord {
  name: string;
  library: Library;
  /** It takes the leaves of the arguments, and then the captures. */
  definition: Definition;
  captures: readonly Tensor[];
  /** What is unsupported among its arguments, result and captures. */
  unsupported: readonly string[];
  positional: readonly Structure[];
  /** An object, if it has any keyword arguments. */
  keywords: Structure | undefined;
  leaves: readonly Spec[];
  ragged?: readonly RaggedLeaves[];
  outputs: Signature<Spec>;
  convention: CallingConvention;
}

function unsupportedError(name: string, unsupported: Iterable<string>): DefunError {
  return new DefunError(
    "Unimplemented",
    `${name} needs what defun does not have: ${[...new Set(unsupported)].join(", ")}. ` +
      "Export the model without that, or run it in TensorFlow; " +
      "to save the rest, delete this function.",
  );
}

/**
 * Ops for which TensorFlow may declare a shape that their results do not have: Python's == gives a
 * scalar for shapes that do not broadcast, and it takes an unknown length of a diagonal for -1.
 */
const MISDECLARED = /^((Not)?Equal|MatrixDiagV[23])$/;

/**
 * The declared shape may be more precise than the inferred one, as after TensorFlow's `set_shape`.
 */
function withShape(result: Tensor, declared: Spec): Tensor {
  const isMorePrecise = !isHandle(result.code) && !fits(result, declared);
  if (!isMorePrecise || !shapesAgree(result.dims, declared.dims)) return result;
  let { node } = result as SymbolicTensor;
  while (node?.op === "Identity") node = node.inputs[0].node;
  if (MISDECLARED.test(node?.op)) return result;
  return apply(ops.EnsureShape, [result], { shape: declared });
}

/** What is declared of a result, unless that is wrong: TensorFlow would refuse it in a saved copy. */
const corrected = (declared: Spec, result: Tensor): Spec =>
  isHandle(result.code) || fits(result, declared)
    ? declared
    : new Spec(result.code, result.dims, 0, declared.name);

export class LoadedTrace extends Trace {
  #isBuilt = false;

  constructor(readonly saved: TraceRecord) {
    const { name, positional, keywords, leaves, convention } = saved;
    const items = keywords ? [...positional, keywords] : positional;
    const nameOf = (i: number) => {
      if (keywords && i >= positional.length) return i > 0 ? "keywords" : "inputs";
      const item = positional[i];
      const own = item?.kind === "leaf" ? leaves[item.index].name : undefined;
      return convention.names[i] ?? own ?? `args_${i}`;
    };
    super(Graph.newFunction(name), { structure: { kind: "array", items }, leaves }, nameOf);
    this.outputs = saved.outputs;
    this.reason = "loaded";
    this.describeParameters();
  }

  override get graph(): Graph {
    if (!this.#isBuilt) {
      super.graph.checkAlive();
      const built = this.#build();
      super.graph.release();
      this.replaceGraph(built);
      this.#isBuilt = true;
    }
    return super.graph;
  }

  #build(): Graph {
    const { library, definition, captures, leaves, ragged = [], outputs } = this.saved;
    const unsupported = [...this.saved.unsupported, ...library.unsupported(definition)];
    if (unsupported.length > 0) throw unsupportedError(this.name, unsupported);
    const paths = leafPaths(this.inputs.structure, this.nameOf);
    const names = leaves.map((spec, i) => spec.name ?? paths[i]);
    return library.build(this.name, leaves, names, (parameters) => {
      for (const parts of ragged) checkSplits(parts, parameters, paths);
      const types = parameterTypes(definition);
      const inputs = parameters.map((x, i) => narrowed(x, typeName(types[i])));
      const results = library.inline(definition, [...inputs, ...captures]);
      const declared = outputs.leaves;
      if (declared.some((spec, i) => spec.code !== results[i]?.code)) {
        throw damaged(library.model.file, `${this.name} does not give what it declares`);
      }
      const shaped = declared.map((spec, i) => withShape(results[i], spec));
      this.outputs = { ...outputs, leaves: declared.map((spec, i) => corrected(spec, shaped[i])) };
      return shaped;
    });
  }

  override conform(args: readonly unknown[], rules: Omit<Conformity, "label" | "root">): Tensor[] {
    try {
      return super.conform(args, rules);
    } catch (error) {
      if (!(error instanceof DefunError) || error.code !== "InvalidArgument") throw error;
      const paths = leafPaths(this.inputs.structure, this.nameOf);
      const isBlamed = ([values]: RaggedLeaves) =>
        [" ", "["].some((next) =>
          error.message.startsWith(`${this.name}: ${paths[values].replace(/\[0\]$/, next)}`),
        );
      throw this.saved.ragged?.some(isBlamed) ? invalid(`${error.message}; ${RAGGED_FORM}`) : error;
    }
  }

  /** The arguments in the structure of its inputs. */
  arrange(binding: Binding): unknown[] {
    const { positional, keywords, convention } = this.saved;
    const args = [...binding.positional];
    const named = { ...binding.keywords };
    // TensorFlow may have recorded a positional parameter under its name.
    while (keywords && args.length > positional.length && convention.names[args.length - 1]) {
      named[convention.names[args.length - 1]] = args.pop();
    }
    while (args.length < positional.length) args.push(undefined);
    return keywords || Object.keys(named).length > 0 ? [...args, named] : args;
  }

  override leavesOf(args: readonly unknown[]): readonly Tensor[] {
    if (this.takesAsTheyAre(args)) return args;
    return super.leavesOf(this.arrange(this.saved.convention.bindings(args)[0]));
  }
}

export type Inputs = Record<string, unknown>;

/** The inputs of a signature that a call may leave out, and what fills them in. */
export interface Defaults {
  readonly optional: readonly string[];
  complete(given: Inputs): Inputs;
}

/**
 * Makes `trace` a signature: it takes an object of tensors, or without its name the only input that
 * must be given.
 */
export function asSignature<T extends Trace>(trace: T, defaults?: Defaults): T {
  const [inputs = {}] = trace.concrete.inputs as object[];
  Object.defineProperty(trace.concrete, "inputs", { value: inputs });
  const all = Object.keys(inputs);
  const names = all.length > 1 ? all.filter((name) => !defaults?.optional.includes(name)) : all;
  trace.leavesOf = (args) => {
    const isBare = names.length === 1 && args.length === 1 && !isPlainObject(args[0]);
    const [given, ...extra] = isBare ? [{ [names[0]]: args[0] }] : args.length > 0 ? args : [{}];
    const whole = defaults && isPlainObject(given) ? defaults.complete(given) : given;
    return trace.conform([whole, ...extra], { shapes: "check" });
  };
  trace.withGraph = (graph) => asSignature(Trace.prototype.withGraph.call(trace, graph), defaults);
  return trace;
}

/**
 * The one argument of a signature: an object of its inputs, in the order of the function's
 * parameters.
 */
export const namedInputs = (keys: readonly string[]): Structure => ({
  kind: "object",
  keys,
  items: keys.map((_, index) => ({ kind: "leaf", index })),
  order: keys,
});
