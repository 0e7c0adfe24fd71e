// Applies structured steps: eagerly, or as the nodes of a graph, where a branch is an If and a loop
// is a While.
import {
  DefunError,
  type Graph,
  Spec,
  type Tensor,
  tensor,
  Variable,
  zeros,
} from "../../../index.js";
import {
  addIf,
  addLoop,
  apply,
  applyAll,
  CODES,
  dtypeOf,
  ops,
  replaceOutputs,
  scope,
  type Shaped,
  specOf,
  toIndices,
  traceBody,
  traceGraph,
  widenState,
} from "../../../internal.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import { dataInputs, type NodeDef } from "../definition.js";
import type { Outputs } from "../imported-node.js";
import { CellState, Elements } from "./arrays.js";
import {
  type Block,
  type Branch,
  type Cell,
  type Loop,
  type Sides,
  type Step,
  Unstructured,
} from "./steps.js";
import { Values } from "./values.js";

type Lower = (def: NodeDef, inputs: Tensor[], cell: CellState | undefined) => Outputs;
type Maybe = Tensor | undefined;

/** What a branch gives for a value that only the other has: the smallest that fits its spec. */
function dummy({ code, held, dims, dtype }: Tensor): Tensor {
  if (code !== CODES.variant) return zeros(dims?.map((size) => Math.max(size, 0)) ?? [], dtype);
  const sizes = [dims ?? -1, -1].map((size) => toIndices(size, "cond"));
  return apply(ops.EmptyTensorList, sizes, { element_dtype: held ? dtypeOf(held) : "float32" });
}

const read = (x: Tensor) => (x instanceof Variable ? x.read() : x);
const isTrue = (predicate: Tensor) => Boolean(predicate.item());

/** The same rank, with no size known. */
const loosened = (spec: Shaped): Shaped =>
  spec.held || !spec.dims
    ? spec
    : new Spec(
        spec.code,
        spec.dims.map(() => -1),
      );

export class Evaluator {
  readonly #elements = new Elements();
  /**
   * The state that each loop was last built for. A loop is built again whenever one around it
   * widens, and without this the time would be exponential in their depth.
   */
  readonly #states = new Map<Loop, Shaped[]>();
  #depth = 0;

  constructor(
    readonly lower: Lower,
    /** Gives what stands for an edge that both sides of a branch give. */
    readonly merged: (edge: string, value: Tensor) => Tensor,
  ) {}

  /** Gives the results of a block. */
  block({ steps, results }: Block, values: Values): Tensor[] {
    this.#run(steps, values);
    return results.map((edge) => values.at(edge));
  }

  #run(steps: readonly Step[], values: Values): void {
    const what = "or more branches and loops within each other";
    checkLimit("a graph", this.#depth, LIMITS.nesting, what);
    this.#depth++;
    try {
      for (const step of steps) {
        if (step.kind === "branch") this.#branch(step, values);
        else if (step.kind === "loop") this.#loop(step, values);
        else if (step.kind === "failure") this.#fail(step.edge);
        else values.outputs.set(step.def.name, this.#node(step.def, step.cell, values));
      }
    } finally {
      this.#depth--;
    }
  }

  #node(def: NodeDef, cell: Cell | undefined, values: Values): Outputs {
    const inputs = dataInputs(def).map((edge) => values.at(edge));
    return this.lower(def, inputs, cell && new CellState(cell, values, this.#elements));
  }

  #fail(edge: string): void {
    const message = `${edge} has no value, since it is in a branch that was not taken`;
    if (!scope || this.#depth === 1) throw new DefunError("InvalidArgument", message);
    applyAll(ops.Assert, [tensor(false), tensor(message)]);
  }

  #branch({ predicate, sides, exports, writes }: Branch, values: Values): void {
    const keys = [...exports.keys(), ...writes];
    const side = (index: number): Maybe[] => {
      const inner = new Values(values);
      this.#run(sides[index], inner);
      const sources = [...Array.from(exports.values(), (edges) => edges[index]), ...writes];
      return sources.map((source) => (source === undefined ? undefined : inner.find(source)));
    };
    const selector = values.at(predicate);
    const results = scope ? traceBranch(selector, side) : side(Number(isTrue(selector)));
    results.forEach((result, i) => {
      const key = keys[i];
      const isMerged = typeof key === "string" && !exports.get(key)!.includes(undefined);
      if (result) values.set(key, isMerged ? this.merged(key, result) : result);
    });
  }

  #loop(loop: Loop, values: Values): void {
    const { variables, writes } = loop;
    const initial = variables.map(({ inputs }) => values.at(inputs[0]));
    // A reference is the same variable at every step, and so is no part of the state.
    const carried = variables.flatMap(({ op }, i) =>
      op === "RefMerge" && initial[i] instanceof Variable ? [] : i,
    );
    const spread = (state: readonly Tensor[], into: Values): Tensor[] => {
      const all = [...initial];
      for (const [k, i] of carried.entries()) all[i] = state[k];
      for (const [k, cell] of writes.entries()) into.set(cell, state[carried.length + k]);
      return all;
    };
    const gather = (all: readonly Tensor[], from: Values): Tensor[] => [
      ...carried.map((i) => read(all[i])),
      ...writes.map((cell) => from.at(cell)),
    ];
    const enter = (state: readonly Tensor[]): Values => {
      const inner = new Values(values);
      for (const [i, x] of spread(state, inner).entries()) inner.outputs.set(variables[i].name, x);
      return inner;
    };
    const test = (state: readonly Tensor[]): Tensor => {
      const inner = enter(state);
      const [again] = this.block(loop.test, inner);
      if (writes.every((cell, k) => inner.at(cell) === state[carried.length + k])) return again;
      throw new Unstructured("a loop whose condition writes a TensorArray");
    };
    const step = (state: readonly Tensor[]): Tensor[] => {
      const inner = enter(state);
      const next = this.block(loop.body, inner);
      if (
        variables.some(({ op }, i) => op === "RefMerge" && next[i] !== inner.at(variables[i].name))
      )
        throw new Unstructured("a loop that passes on a reference to another variable");
      return gather(next, inner);
    };

    let state = gather(initial, values);
    const { looping } = this.#elements;
    this.#elements.looping = new Set([...looping, ...writes]);
    try {
      if (scope) state = this.#traceLoop(loop, state, test, step);
      else while (isTrue(test(state))) state = step(state);
    } finally {
      this.#elements.looping = looping;
    }
    values.outputs.set(loop.name, spread(state, values));
  }

  #traceLoop(
    loop: Loop,
    initial: Tensor[],
    test: (state: Tensor[]) => Tensor,
    step: (state: Tensor[]) => Tensor[],
  ): Tensor[] {
    const specs: Shaped[] = initial.map(specOf);
    const earlier = this.#states.get(loop);
    if (earlier) widenState(specs, earlier, () => false);
    this.#states.set(loop, specs);
    const source = `node ${loop.name}`;
    const trace = () =>
      addLoop(traceBody("while_body", specs, step, source, []), test, () => initial, source);
    try {
      return trace();
    } catch (error) {
      // A branch that the first step does not take need not suit the shapes of the first step.
      const mayBeShapes = error instanceof DefunError && error.code === "InvalidArgument";
      if (!mayBeShapes || !widenState(specs, specs.map(loosened), () => false)) throw error;
      return trace();
    }
  }
}

/** Adds the If whose branches are what `side` builds, and gives the values of either after it. */
function traceBranch(predicate: Tensor, side: (index: number) => Maybe[]): Maybe[] {
  const graphs: Graph[] = [];
  const given: Maybe[][] = [];
  try {
    for (const [index, name] of ["cond_false", "cond_true"].entries()) {
      const body = () => {
        given.push(side(index));
        return [];
      };
      graphs.push(traceGraph(name, [], body, ""));
    }
    const pairs = given[0].map((x, i): Sides<Maybe> => [x, given[1][i]]);
    // What is made outside the branch, as a variable is, needs no way out of it.
    const results = pairs.map(([a, b]) => {
      const only = a && b && a !== b ? undefined : (a ?? b);
      return graphs.includes(only?.node?.graph as Graph) ? undefined : only;
    });
    const outputs = pairs.flatMap(([a, b], i) => (results[i] || !(a ?? b) ? [] : i));
    if (outputs.length === 0 && graphs.every(({ targets }) => targets.length === 0)) return results;
    graphs.forEach((graph, index) => {
      const own = () => outputs.map((i) => pairs[i][index] ?? dummy(pairs[i][1 - index]!));
      replaceOutputs(graph, own, "");
    });
    const made = addIf(predicate, graphs.splice(0).reverse(), "");
    for (const [k, i] of outputs.entries()) results[i] = made[k];
    return results;
  } finally {
    for (const graph of graphs) graph.release();
  }
}
