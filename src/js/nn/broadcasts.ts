// Finding where a user's loss broadcasts labels of [n] across outputs of [n, 1], which would train on nonsense.
import { Graph, type Node, Tensor } from "../index.js";
import { describe, flatten, invalid, shapesAgree } from "../internal.js";

const crosses = ({ dims: a }: Tensor, { dims: b }: Tensor) =>
  !!a?.length && a.at(-1) !== 1 && b?.at(-1) === 1 && shapesAgree(a, b.slice(0, -1));

/** Whether they are [...n] and [...n, 1], which broadcast to every pair of examples. */
const areAtRisk = (a: Tensor, b: Tensor) => crosses(a, b) || crosses(b, a);

function broadcasts({ op, inputs: [a, b], outputs: [result] }: Node): boolean {
  // A call only passes its arguments on.
  if (!b || op.endsWith("Call") || !areAtRisk(a, b)) return false;
  return (result?.dims?.at(-1) ?? 1) !== 1 && result.dims!.length === Math.max(a.rank, b.rank);
}

const tensorsIn = (value: unknown) =>
  flatten(value, "leaves", "fit", "y").leaves.filter((leaf) => leaf instanceof Tensor);

/** Looks through the nodes that made `result` of the other two, and through the functions that those call. */
export function refuseBroadcast(
  label: string,
  result: Tensor,
  labels: unknown,
  outputs: unknown,
): void {
  const [wanted, given] = [tensorsIn(labels), tensorsIn(outputs)];
  const pairs = wanted.flatMap((y) => given.map((output) => [y, output] as const));
  const pair = pairs.find(([y, output]) => areAtRisk(y, output));
  if (!pair) return;
  const sources = new Set([...wanted, ...given].map(({ node }) => node));
  const nodes = new Set([result.node]);
  for (const node of nodes) {
    if (!node || sources.has(node)) continue;
    if (broadcasts(node)) {
      throw invalid(
        `${label}: labels of ${describe(pair[0])} and outputs of ${describe(pair[1])} broadcast ` +
          "to every pair of examples; reshape one to the shape of the other",
      );
    }
    const called = Object.values(node.attrs)
      .flat()
      .filter((value) => value instanceof Graph);
    for (const input of [...node.inputs, ...called.flatMap(({ results }) => results)])
      nodes.add(input.node);
  }
}
