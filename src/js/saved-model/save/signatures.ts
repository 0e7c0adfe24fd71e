// Signatures: the functions of named tensors that TensorFlow Serving calls.
import { Spec } from "../../index.js";
import {
  addCall,
  describe,
  invalid,
  isHandle,
  isPlainObject,
  leafPaths,
  type Root,
  type Signature,
  type Structure,
  Trace,
  traceGraph,
} from "../../internal.js";
import { DEFAULT_SIGNATURE, INIT_SIGNATURE } from "../format/names.js";
import { isLoadedModel } from "../load/load.js";
import { namedInputs } from "../load/trace.js";
import { isFunction, tracesOf, type Tree } from "./tree.js";

/** A concrete function, or a traced one that has one trace or an `inputSignature`. */
export type SignatureSource = (...args: never[]) => unknown;

/** By name, or one alone, as "serving_default". */
export type Signatures = SignatureSource | Readonly<Record<string, SignatureSource>>;

const hasHandles = ({ inputs, outputs }: Trace) =>
  [...inputs.leaves, ...outputs!.leaves].some(({ code }) => isHandle(code));

/** The fields of an object keep their names, and what lies deeper is named by its path. */
function leafNames(structure: Structure, root: Root): string[] {
  const names = leafPaths(structure, structure.kind === "object" ? "" : root).map((path) =>
    path.replace(/\W+/g, "_").replace(/^_|_$/g, ""),
  );
  if (structure.kind !== "object") return names;
  structure.items.forEach((item, i) => {
    if (item.kind === "leaf") names[item.index] = structure.keys[i];
  });
  return names;
}

function inputNames({ inputs, nameOf }: Trace): string[] {
  const items = "items" in inputs.structure ? inputs.structure.items : [];
  const isSoleObject = items.length === 1 && items[0].kind === "object";
  const names = leafNames(isSoleObject ? items[0] : inputs.structure, nameOf);
  return names.map((name, i) => (isSoleObject ? name : (inputs.leaves[i].name ?? name)));
}

const outputNames = ({ structure, leaves }: Signature): string[] =>
  structure.kind === "object" ? leafNames(structure, "") : leaves.map((_, i) => `output_${i}`);

/**
 * Names the leaves and sorts them by name, as TensorFlow does. `from` has each one's former index.
 */
function byName(label: string, names: string[], leaves: readonly Spec[]) {
  const repeated = names.find((name, i) => names.indexOf(name) < i);
  if (repeated !== undefined) {
    throw invalid(`save: ${label} has two tensors called ${repeated}; name them in their specs`);
  }
  const keys = [...names].sort();
  const from = keys.map((key) => names.indexOf(key));
  const named = from.map((at, i) => new Spec(leaves[at].code, leaves[at].dims, 0, keys[i]));
  return { structure: namedInputs(keys), leaves: named, from };
}

/** A trace from an object of tensors to an object of tensors. The caller disposes of it. */
export function signatureTrace(name: string, trace: Trace): Trace {
  const label = `the signature ${name}`;
  if (hasHandles(trace)) throw invalid(`save: ${label} must take and give only tensors`);
  // First, since building a loaded trace may correct its outputs.
  const callee = trace.graph;
  const inputs = byName(label, inputNames(trace), trace.inputs.leaves);
  const outputs = byName(label, outputNames(trace.outputs!), trace.outputs!.leaves);
  const graph = traceGraph(`signature_${name}`, inputs.leaves, (parameters) => {
    const args = parameters.map((_, leaf) => parameters[inputs.from.indexOf(leaf)]);
    const results = addCall(callee, args).outputs;
    return outputs.from.map((at) => results[at]);
  });
  const structure: Structure = { kind: "array", items: [inputs.structure] };
  return Object.assign(new Trace(graph, { structure, leaves: inputs.leaves }, () => "inputs"), {
    outputs,
  });
}

function soleTrace(name: string, f: unknown, tree: Tree): Trace {
  if (!isFunction(f)) {
    throw invalid(`save: the signature ${name} must be a traced function, got ${describe(f)}`);
  }
  const saved = tree.entries.find(({ value, traces }) => value === f && traces);
  const traces = saved?.traces ?? tracesOf(f as object);
  if (traces.length === 1) return traces[0];
  throw invalid(
    `save: the signature ${name} has ${traces.length} traces, and needs exactly one; give it an ` +
      "inputSignature, or pass f.concrete(...specs)",
  );
}

/** As in TensorFlow, a root with just one function, of one trace, serves that. */
function usualSignatures({ root }: Tree): [string, Trace][] {
  const functions = [...new Set(root.children.values())].flatMap(({ traces }) => traces ?? []);
  const [trace] = functions;
  if (functions.length !== 1 || hasHandles(trace)) return [];
  const isNamed = [inputNames(trace), outputNames(trace.outputs!)].every(
    (names) => new Set(names).size === names.length,
  );
  return isNamed ? [[DEFAULT_SIGNATURE, trace]] : [];
}

export function chooseSignatures(given: Signatures | undefined, tree: Tree): [string, Trace][] {
  const { value: root } = tree.root;
  const chosen = given ?? (isLoadedModel(root) ? root.signatures : undefined);
  if (chosen === undefined) return usualSignatures(tree);
  const named = typeof chosen === "function" ? { [DEFAULT_SIGNATURE]: chosen } : chosen;
  if (!isPlainObject(named)) {
    throw invalid(
      `save: signatures must be a function or an object of them, got ${describe(named)}`,
    );
  }
  if (INIT_SIGNATURE in named)
    throw invalid(`save: a signature cannot be called ${INIT_SIGNATURE}`);
  return Object.entries(named).map(([name, f]) => [name, soleTrace(name, f, tree)]);
}
