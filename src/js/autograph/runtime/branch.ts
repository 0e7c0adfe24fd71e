// Branches, and the jumps that leave them.
import { markUsed, type Truth } from "./conditions.js";
import { addIf, df, Tensor } from "./defun.js";
import { thrown } from "./exceptions.js";
import { type Flow, RUNNING } from "./flow.js";
import { Region } from "./region.js";
import type { Variables } from "./watch.js";

/** Where code is: the variables that it can reach, and the function call that it is part of. */
export interface Site {
  readonly variables: Variables | undefined;
  readonly flow: Flow;
}

export type Code = () => unknown;

const constantOf = (x: Tensor) => (x.node || x.dtype !== "bool" ? undefined : x.item<boolean>());

function select(condition: Tensor, a: Tensor, b: Tensor): Tensor {
  const [first, second] = [constantOf(a), constantOf(b)];
  if (first === undefined || second !== !first) return df.where(condition, a, b);
  return first ? condition : condition.logicalNot();
}

function graphBranch({ variables, flow }: Site, condition: Tensor, sides: (Code | undefined)[]) {
  const region = new Region(variables, flow);
  markUsed(condition);
  region.use(() => {
    const paths = sides.map((code, i) =>
      region.trace(i ? "if_false" : "if_true", undefined, () => code?.()),
    );
    const merge = region.merge(paths);
    // Sides that only assign scalars or jump need no node of their own.
    const isTrivial =
      paths.every(({ graph }) => graph.nodes.length === 0) &&
      merge.specs.every(({ dims, held }) => dims?.length === 0 && !held);
    if (isTrivial) {
      const [first, second] = paths.map((path) => merge.pack(path));
      return merge.assign(
        first.map((x, i) => markUsed(select(condition, x, second[i]))),
        flow,
      );
    }
    const graphs = paths.map((path) => region.finish(path, merge));
    region.handOver(...graphs);
    const outputs = addIf(condition, graphs, region.source);
    if (merge.exits.length === 0) throw thrown(() => paths[0].error);
    merge.assign(outputs, flow);
  });
}

export function branch(site: Site, condition: Truth, onTrue?: Code, onFalse?: Code): void {
  if (condition instanceof Tensor) graphBranch(site, condition, [onTrue, onFalse]);
  else (condition ? onTrue : onFalse)?.();
}

const without = (exits: readonly number[], code: number) => exits.filter((exit) => exit !== code);

/** Runs `code` on the paths that have not jumped. */
export function unlessJumped(site: Site, code: Code): void {
  const { flow } = site;
  const { running, exits } = flow;
  if (running === true) code();
  else if (running) {
    const goOn = () => {
      flow.narrow([RUNNING]);
      code();
    };
    graphBranch(site, running, [goOn, () => flow.narrow(without(exits, RUNNING))]);
  }
}

/** The place where the jumps with `code` arrive: their paths are running again. */
export function land(site: Site, code: number): void {
  const { flow } = site;
  if (!flow.exits.includes(code)) return;
  const others = without(flow.exits, code);
  const hasOtherJumps = others.some((exit) => exit !== RUNNING);
  if (others.length === 0 || (!hasOtherJumps && flow.dividedPlaces().length === 0)) {
    flow.exit(RUNNING);
    return;
  }
  const arrive = () => {
    flow.narrow([code]);
    flow.exit(RUNNING);
  };
  graphBranch(site, flow.took(code), [arrive, () => flow.narrow(others)]);
}
