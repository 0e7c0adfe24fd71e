// TensorFlow does not save what a table gives for a key that it lacks: each lookup is passed that. So
// a table's default is found by following it into the functions that capture it.
import { LIMITS } from "../format/limits.js";
import type { Message } from "../format/protobuf.js";
import { calleesOf, dataInputs, nameOf } from "../graphs/definition.js";
import type { Library } from "../graphs/library.js";

/** A constant of a function, or the number of one of its parameters. */
type Source = Message<"Tensor"> | number;

/** What the first lookup in the parameter number `table` of the function `name` has as its default. */
function defaultIn(
  library: Library,
  name: string,
  table: number,
  seen: Set<string>,
): Source | undefined {
  if (seen.has(`${table} ${name}`) || seen.size > LIMITS.nesting) return undefined;
  seen.add(`${table} ${name}`);
  const { nodes, parameters } = library.definition(name);
  const sourceOf = (edge = ""): Source | undefined => {
    if (parameters.includes(edge)) return parameters.indexOf(edge);
    return nodes.find((node) => node.name === nameOf(edge))?.attrs.get("value")?.tensor;
  };
  for (const node of nodes) {
    const inputs = dataInputs(node).slice(/(If|Case)$/.test(node.op) ? 1 : 0);
    const place = inputs.indexOf(parameters[table]);
    if (place < 0) continue;
    if (node.op === "LookupTableFindV2") return sourceOf(inputs[2]);
    for (const callee of calleesOf(node)) {
      const inner = defaultIn(library, callee, place, seen);
      if (inner !== undefined) return typeof inner === "number" ? sourceOf(inputs[inner]) : inner;
    }
  }
  return undefined;
}

/** The default of the table that is the object `id`: a constant, or the number of another object. */
export function tableDefault(
  library: Library,
  { traces }: Message<"ObjectGraph">,
  id: number,
): Source | undefined {
  for (const [name, { captures }] of traces) {
    if (!captures.includes(id)) continue;
    const first = library.definition(name).parameters.length - captures.length;
    const source = defaultIn(library, name, first + captures.indexOf(id), new Set());
    const found = typeof source === "number" ? captures[source - first] : source;
    if (found !== undefined) return found;
  }
  return undefined;
}
