// Loops. One runs while tracing for as long as plain values decide it, and the rest of it is a node.
import { type Code, land, type Site, unlessJumped } from "./branch.js";
import { decide } from "./conditions.js";
import { addLoop, openScope, type Tensor } from "./defun.js";
import { type Flow, RUNNING } from "./flow.js";
import type { Merge } from "./merge.js";
import { refuse } from "./refusal.js";
import { Region } from "./region.js";

// Each trace of the body can pass a wider type along by one variable.
const MOST_TRACES = 64;

/**
 * The body is traced until the state that it leaves has the form of the state that it was given.
 * The first trace sees the variables as they are, and finds those that change.
 */
function graphLoop({ variables, flow }: Site, step: Code): void {
  const region = new Region(variables, flow);
  const entry = { ...region.bypass, isEntry: true };
  const running = flow.running as Tensor;
  region.use(() => {
    let given: Merge | undefined;
    for (let count = 0; count < MOST_TRACES; count++) {
      const path = region.trace("while_body", given, (parameters) => {
        given?.assign(parameters, flow);
        flow.narrow([RUNNING]);
        step();
      });
      const state = region.merge([entry, path]);
      if (given && state.isLike(given)) {
        state.orderAs(given);
        const body = region.finish(path, state);
        const test = (parameters: Tensor[]) => parameters[state.runningAt] ?? running;
        region.handOver(body);
        state.assign(
          addLoop(body, test, () => state.pack(entry), region.source),
          flow,
        );
        return flow.narrow(state.exits.filter((exit) => exit !== RUNNING));
      }
      given = state;
    }
    refuse(
      "the state of this loop does not settle on one type; give its variables tensors before it",
    );
  });
}

const MOST_UNROLLED_NODES = 100_000;

/** Takes the steps that plain values decide. */
function unroll(flow: Flow, step: Code): void {
  const graph = openScope?.graph;
  const start = graph?.nodeCount ?? 0;
  while (flow.running === true) {
    step();
    if (graph && graph.nodeCount - start > MOST_UNROLLED_NODES) {
      refuse(
        `this loop has added over ${MOST_UNROLLED_NODES} nodes, and no tensor decides when it ends; ` +
          "compare an index with a length, or loop over df.range(n)",
      );
    }
  }
}

export interface Loop {
  readonly label: string;
  /** A loop without one ends only by a jump. */
  readonly test?: Code | null;
  readonly body: Code;
  readonly update?: Code | null;
  /** Whether the body runs once before the first test. */
  readonly startsInBody?: boolean;
}

export function loop(site: Site, { label, test, body, update, startsInBody }: Loop): void {
  const { flow } = site;
  const [end, next] = [flow.codeOf("break", label), flow.codeOf("continue", label)];
  // A test that fails is a `break`.
  const check = () => {
    const goesOn = test ? decide(test()) : true;
    if (goesOn === false) flow.exit(end);
    else if (goesOn !== true) flow.exitUnless(goesOn, end);
  };
  const advance = () => {
    update?.();
    check();
  };
  const step = () => {
    body();
    land(site, next);
    if (test || update) unlessJumped(site, advance);
  };
  if (!startsInBody) check();
  unroll(flow, step);
  if (flow.running) graphLoop(site, step);
  land(site, end);
}
