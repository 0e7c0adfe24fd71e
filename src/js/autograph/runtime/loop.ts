// Loops. One runs while tracing for as long as plain values decide it, and the rest of it is a node.
import { type Code, land, type Site, unlessJumped } from "./branch.js";
import { decide } from "./conditions.js";
import { addLoop, df, enclosingScope, openScope, type Tensor } from "./defun.js";
import { type Flow, RUNNING } from "./flow.js";
import type { Merge } from "./merge.js";
import { refuse } from "./refusal.js";
import { Region } from "./region.js";

// Each trace of the body can pass a wider type along by one variable.
const MOST_TRACES = 64;

/** The first trace of a loop's body, which is never kept. */
interface Draft {
  /** The function that the loop is in. One that it calls is traced for good. */
  readonly within: unknown;
  hasInnerLoop: boolean;
}

let draft: Draft | undefined;

const isDrafting = () => draft !== undefined && draft.within === enclosingScope();

/**
 * Finds a loop's state by a first trace, in which inner loops do not settle: if they did, each would
 * double the time. Their state may then be too narrow for the code after them, so any sign of trouble
 * calls for a full trace.
 */
function firstState(trace: () => Merge): Merge {
  const outer = draft;
  const own = (draft = { within: enclosingScope(), hasInnerLoop: false as boolean });
  try {
    const state = trace();
    if (!own.hasInnerLoop || !state.hasMismatch) return state;
  } catch (error) {
    if (!own.hasInnerLoop) throw error;
  } finally {
    draft = outer;
  }
  return trace();
}

/**
 * The body is traced until the state that it leaves has the form of the state that it was given.
 * The first trace sees the variables as they are, and finds those that change.
 */
function graphLoop({ variables, flow }: Site, step: Code): void {
  const region = new Region(variables, flow);
  const entry = { ...region.bypass, isEntry: true };
  const running = flow.running as Tensor;
  const trace = (given?: Merge) =>
    region.trace("while_body", given, (parameters) => {
      given?.assign(parameters, flow);
      flow.narrow([RUNNING]);
      step();
    });
  const leave = (state: Merge, tensors: readonly Tensor[]) => {
    state.assign(tensors, flow);
    flow.narrow(state.exits.filter((exit) => exit !== RUNNING));
  };
  region.use(() => {
    const find = () => region.merge([entry, trace()]);
    if (isDrafting()) {
      draft!.hasInnerLoop = true;
      const state = find();
      return leave(state, state.pack(entry).map(df.identity));
    }
    let given = firstState(find);
    for (let count = 0; count < MOST_TRACES; count++) {
      const path = trace(given);
      const state = region.merge([entry, path]);
      if (state.isLike(given)) {
        state.orderAs(given);
        const body = region.finish(path, state);
        const test = (parameters: Tensor[]) => parameters[state.runningAt] ?? running;
        region.handOver(body);
        return leave(
          state,
          addLoop(body, test, () => state.pack(entry), region.source),
        );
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
