// A signature between any edges of a graph. No file declares what it gives, so it is built at once,
// and its outputs have the specs that they turn out to have.
import { DefunError, type Spec } from "../../index.js";
import { specOf, Trace } from "../../internal.js";
import {
  asSignature,
  checkLimit,
  DEFAULT_SIGNATURE,
  LIMITS,
  namedInputs,
  narrowed,
  parameterTypes,
  type Runnable,
  typeName,
  Values,
} from "../../saved-model/internal.js";
import type { Named } from "../options.js";

export interface Feed {
  edge: string;
  /** Its name is the input's key. */
  spec: Spec;
}

const byKey = (a: string, b: string) => (a < b ? -1 : 1);

/** With `areNodes`, it also gives each further output of theirs, as "name:1". The caller owns the trace. */
export function signatureBetween(
  session: Runnable,
  feeds: readonly Feed[],
  outputs: Named,
  areNodes = false,
): Trace {
  const { library } = session;
  const fed = [...feeds].sort((a, b) => byKey(a.spec.name!, b.spec.name!));
  let keys = [...outputs.keys()].sort(byKey);
  const edges = fed.map(({ edge }) => edge);
  const definition = session.definition(
    DEFAULT_SIGNATURE,
    edges,
    keys.map((key) => outputs.get(key)!),
  );
  const unsupported = new Set([...session.unsupported, ...library.unsupported(definition)]);
  if (unsupported.size > 0) {
    throw new DefunError(
      "Unimplemented",
      `${library.model.file} needs what defun does not have: ${[...unsupported].join(", ")}. To ` +
        "run the part without that, give load the nodes at its ends as inputs and outputs.",
    );
  }

  const leaves = fed.map(({ spec }) => spec);
  const types = parameterTypes(definition);
  const names = edges.map((edge) => edge.replace(/:0$/, ""));
  const graph = library.build(DEFAULT_SIGNATURE, leaves, names, (parameters) => {
    const inputs = parameters.map((x, i) => narrowed(x, typeName(types[i])));
    const values = new Values();
    const results = library.inline(definition, [...inputs, ...session.captures], values);
    if (!areNodes) return results;
    // Which input a Merge took is lost where it becomes the result of a branch.
    const merges = new Set(
      definition.nodes.flatMap(({ name, op }) => (op === "Merge" ? name : [])),
    );
    const further = (name: string) => (merges.has(name) ? [] : values.allOf(name).slice(1));
    const all = new Map(
      keys.flatMap((name, i) => [
        [name, results[i]] as const,
        ...further(name).map((y, j) => [`${name}:${j + 1}`, y] as const),
      ]),
    );
    checkLimit(library.model.file, all.size, LIMITS.parts, "outputs");
    keys = [...all.keys()].sort(byKey);
    return keys.map((key) => all.get(key)!);
  });

  const items = [namedInputs(leaves.map(({ name }) => name!))];
  const trace = new Trace(graph, { structure: { kind: "array", items }, leaves }, () => "inputs");
  trace.outputs = { structure: namedInputs(keys), leaves: graph.results.map(specOf) };
  trace.reason = "loaded";
  trace.describeParameters();
  return asSignature(trace);
}
