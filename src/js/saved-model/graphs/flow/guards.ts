// When each node runs. A Switch gives its input on one of two outputs and leaves the other dead; a
// node with a dead input is dead; and a Merge gives whichever input is alive. So each node has a
// guard: the values that some predicates must have for it to be alive.
import { typeNumber } from "../../format/dtypes.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import { blank } from "../../format/protobuf.js";
import {
  dataInputs,
  isControl,
  nameOf,
  type NodeDef,
  parseEdge,
  variantOf,
} from "../definition.js";
import { type Origins, plainOp } from "./origins.js";
import type { Sides, Unit } from "./steps.js";

/** "0" or "1", and then the edge of the predicate that has that value. */
type Literal = string;
/** Outermost first: whatever guards a predicate comes before it. */
export type Guard = readonly Literal[];

const literal = (predicate: string, side: number): Literal => `${side}${predicate}`;
export const predicateOf = (literal: Literal): string => literal.slice(1);
export const sideOf = (literal: Literal): number => Number(literal[0]);
const negation = (of: Literal) => literal(predicateOf(of), 1 - sideOf(of));

/** The value of one of two others. The last literal of its guard only names the predicate. */
export interface Choice {
  readonly name: string;
  readonly inputs: readonly string[];
  readonly arms: Sides<string>;
}

export type Guarded = (Unit | Choice) & { readonly guard: Guard };

/** Null stands for a guard that never holds. */
function both(a: Guard | null, b: Guard | null): Guard | null {
  if (!a || !b) return null;
  if (a === b) return a;
  const shared = b.findIndex((item, i) => item !== a[i]);
  if (shared < 0) return a;
  if (shared === a.length) return b;
  const added = b.slice(shared).filter((item) => !a.includes(item));
  if (added.some((item) => a.includes(negation(item)))) return null;
  return added.length > 0 ? [...a, ...added] : a;
}

const checkDepth = (guard: Guard) =>
  checkLimit("a graph", guard.length, LIMITS.nesting, "or more branches within each other");

/** An input of a Merge, or a value that is wanted whatever the predicates are. */
interface Candidate {
  readonly guard: Guard;
  /** What gives its value, under the name that it is asked for by. */
  unit(name: string): Unit;
}

const nodeUnit = (def: NodeDef): Unit => ({
  name: def.name,
  inputs: def.inputs,
  step: { kind: "node", def },
  writes: [],
});

/** Makes constant bools. */
function flag(value: boolean): Candidate["unit"] {
  const tensor = Object.assign(blank("Tensor"), { dtype: typeNumber("bool"), bools: [value] });
  const attrs = new Map([["value", Object.assign(blank("Attr"), { tensor })]]);
  return (name) => nodeUnit(variantOf(blank("NodeDef"), { name, op: "Const", attrs }));
}

/** Gives units their guards, drops those that are always dead, and turns each Merge into choices. */
export class Guards {
  readonly guarded: Guarded[] = [];
  readonly #guards = new Map<string, Guard | null>();
  /** The guards of the two outputs of each Switch. */
  readonly #switches = new Map<string, (Guard | null)[]>();

  /** Each of `units` comes after its inputs. */
  constructor(
    units: readonly Unit[],
    readonly origins: Origins,
  ) {
    for (const unit of units) {
      const def = unit.step.kind === "node" ? unit.step.def : undefined;
      const op = def && plainOp(def);
      if (def && op === "Merge") {
        this.#merge(def);
        continue;
      }
      const inputs = op === "ControlTrigger" ? [] : unit.inputs;
      const guard = inputs.reduce<Guard | null>((all, edge) => both(all, this.#of(edge)), []);
      this.#guards.set(unit.name, guard);
      if (!guard) continue;
      checkDepth(guard);
      this.guarded.push({ ...unit, guard });
      if (def && op === "Switch") this.#switch(def, guard);
    }
  }

  #of(edge: string): Guard | null {
    const { node, output, index } = parseEdge(edge);
    const sides = isControl(edge) ? undefined : this.#switches.get(node);
    const guard = sides ? sides[output === "output_true" ? 1 : index] : this.#guards.get(node);
    return guard === undefined ? [] : guard;
  }

  #switch(def: NodeDef, guard: Guard): void {
    const [, predicate] = dataInputs(def);
    if (predicate === undefined) return;
    const known = this.origins.constant(predicate);
    const sides = [0, 1].map((side) => {
      if (known !== undefined) return Number(known) === side ? guard : null;
      return both(guard, [literal(this.origins.edge(predicate), side)]);
    });
    this.#switches.set(def.name, sides);
  }

  /** The input `edge` of a Merge, as a Merge of nothing else. */
  #candidates(def: NodeDef, edge: string, index: number): Candidate[] {
    const guard = this.#of(edge);
    const inputs = [edge, ...def.inputs.filter(isControl)];
    const attrs = new Map(def.attrs).set(
      "_index",
      Object.assign(blank("Attr"), { i: BigInt(index) }),
    );
    const unit = (name: string) => nodeUnit(variantOf(def, { name, inputs, attrs }));
    return guard ? [{ guard, unit }] : [];
  }

  #merge(def: NodeDef): void {
    const candidates = dataInputs(def).flatMap((edge, i) => this.#candidates(def, edge, i));
    const guard = candidates[0]?.guard.filter((item) =>
      candidates.every((other) => other.guard.includes(item)),
    );
    this.#guards.set(def.name, guard ?? null);
    if (!guard) return;
    let mayBeDead = false;
    this.#choose(def.name, candidates, guard, (name) => {
      mayBeDead = true;
      return nodeUnit(variantOf(blank("NodeDef"), { name, op: "NoOp" }));
    });
    if (!mayBeDead) return;
    // Its inputs leave a case open, as in gradients of the second order. So whether it is alive
    // becomes a predicate of its own.
    const alive = `${def.name} is alive`;
    const living = candidates.map(({ guard }) => ({ guard, unit: flag(true) }));
    this.#choose(alive, living, guard, flag(false));
    this.#guards.set(def.name, [...guard, literal(`${alive}:0`, 1)]);
  }

  /** Adds the choices that give the living one of `candidates`, or `otherwise` if there is none. */
  #choose(root: string, all: Candidate[], outer: Guard, otherwise: Candidate["unit"]): void {
    let count = 0;
    const add = (candidates: Candidate[], guard: Guard): string => {
      checkDepth(guard);
      checkLimit(`the Merge ${root}`, count, LIMITS.parts, "cases or more");
      const name = count++ > 0 ? `${root} case ${count}` : root;
      const isOpen = (item: Literal) => !guard.includes(item);
      const alive = candidates.find((candidate) => !candidate.guard.some(isOpen));
      if (alive || candidates.length === 0) {
        this.guarded.push({ ...(alive?.unit ?? otherwise)(name), guard });
        return name;
      }
      const predicate = predicateOf(candidates[0].guard.find(isOpen)!);
      const arm = (side: number) => {
        const taken = literal(predicate, side);
        const possible = candidates.filter(({ guard }) => !guard.includes(negation(taken)));
        return add(possible, [...guard, taken]);
      };
      const arms = [arm(0), arm(1)] as const;
      const inputs = arms.map((name) => `^${name}`);
      this.guarded.push({ name, inputs, arms, guard: [...guard, literal(predicate, 0)] });
      return name;
    };
    add(all, outer);
  }

  /** An edge with the value of `edge`, which fails the run if that is dead, as TensorFlow does. */
  require(edge: string): string {
    if (this.#of(edge)?.length === 0) return edge;
    const name = `${nameOf(edge)} result ${this.guarded.length}`;
    const merge = variantOf(blank("NodeDef"), { op: "Merge" });
    this.#choose(name, this.#candidates(merge, edge, 0), [], (name) => ({
      name,
      inputs: [],
      step: { kind: "failure", edge },
      writes: [],
    }));
    return name;
  }
}
