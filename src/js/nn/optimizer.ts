// What optimizers share: pairing gradients with variables, clipping, decay, slots and the rate.
import * as df from "../index.js";
import { type Tensor, type TensorLike, Variable } from "../index.js";
import {
  checkOptions,
  describe,
  DISPOSE,
  flatten,
  Identified,
  invalid,
  isFloat,
  isTrainable,
  meanOverReplicas,
  ops,
  readGradients,
  rowsOf,
  scope,
  seeThroughProxies,
  shapesAgree,
  toTensor,
  unflatten,
} from "../internal.js";
import { fix, nonNegative, positive } from "./settings.js";
import { atUserLine } from "./user-line.js";

/** The rate for a step. It gets the number of earlier steps as a float32 scalar, and is traced. */
export type Schedule = (step: Tensor) => TensorLike;

export interface OptimizerOptions {
  /** A schedule is traced into the step. The default depends on the optimizer. */
  learningRate?: number | Variable | Schedule;
  /** Each step first shrinks a variable by this times the learning rate; 0 by default. */
  weightDecay?: number;
  /** Holds each element of a gradient within this of zero. */
  clipValue?: number;
  /** Scales each gradient down to at most this norm. */
  clipNorm?: number;
  /** Scales all gradients down alike, so that together they have at most this norm. */
  globalClipNorm?: number;
}

const CLIPS = ["clipValue", "clipNorm", "globalClipNorm"] as const;

/** Replaces a slot, which starts as zeros, by `next` of it, and gives the new value. */
export type Advance = (slot: string, next: (value: Tensor) => Tensor) => Tensor;

/** What to take off a variable for its gradient. */
export type Rule = (gradient: Tensor, advance: Advance) => Tensor;

type SlotListener = (variable: Variable, name: string, slot: Variable) => void;

/** The gradient of all of a variable, or of its rows at `indices`, which do not repeat. */
interface Update {
  readonly variable: Variable;
  readonly indices?: Tensor;
  gradient: Tensor;
}

function toUpdate(variable: Variable, gradient: Tensor): Update {
  const rows = rowsOf(gradient);
  if (!rows) return { variable, gradient };
  const { values: indices, indices: positions } = df.unique(rows.indices);
  return { variable, indices, gradient: df.segmentSum(rows.values, positions, indices.dim(0)) };
}

function pair(label: string, gradients: unknown, target: unknown): Update[] {
  const outline = flatten(target, "constants", label, "variables", isTrainable);
  const expanded = outline.leaves.map((leaf) =>
    isTrainable(leaf) ? leaf.trainableVariables : leaf,
  );
  const { structure, leaves } = flatten(
    unflatten(outline.structure, expanded),
    "constants",
    label,
    "variables",
  );
  const odd = leaves.find((leaf) => !(leaf instanceof Variable));
  // A model may be frozen whole.
  if (odd || outline.leaves.length === 0) {
    throw invalid(
      `${label}: expected the gradients and then variables or a module, got ${describe(odd ?? target)}`,
    );
  }
  const variables = leaves as Variable[];
  const given = meanOverReplicas(
    readGradients(gradients, { structure, leaves: variables }, label, "gradients"),
  );
  // A variable that is listed twice has its whole gradient in both places.
  const seen = new Set<number>();
  return variables.flatMap((variable, i) => {
    if (!given[i] || !variable.trainable || seen.has(variable.serial)) return [];
    seen.add(variable.serial);
    return toUpdate(variable, given[i]);
  });
}

/** |x|², in the dtype of `x`. */
export const squaredSize = (x: Tensor): Tensor =>
  x.dtype === "complex64" ? x.mul(x.conj()) : x.square();

/** Scales the gradients alike, so that together they have a norm of at most `limit`. */
function limitNorm(updates: readonly Update[], limit: number): void {
  const squares = updates.map(({ gradient }) => squaredSize(gradient).sum());
  // No wider than it must be, since a GPU has no float64.
  const dtype = squares.some(({ dtype }) => dtype === "float64") ? "float64" : "float32";
  // Powers of two change no digit, and keep the sum from overflowing.
  const shrunk = squares.map((square) => square.cast(dtype).mul(2 ** -20));
  const norm = df
    .addN(shrunk)
    .sqrt()
    .mul(2 ** 10);
  const scale = df.div(limit, norm.maximum(limit));
  for (const update of updates)
    update.gradient = update.gradient.mul(scale.cast(update.gradient.dtype));
}

function rateVariable(
  label: string,
  rate: NonNullable<OptimizerOptions["learningRate"]>,
): Variable {
  if (rate instanceof Variable) {
    if (isFloat(rate) && rate.rank === 0) return rate.pin();
    throw invalid(`${label}: learningRate must be a float scalar, got ${describe(rate)}`);
  }
  const first = () =>
    typeof rate === "function"
      ? scheduled(label, rate, df.tensor(0))
      : nonNegative(label, "learningRate", rate);
  return df.variable(first, { name: "learningRate", trainable: false });
}

function scheduled(label: string, schedule: Schedule, step: Tensor): Tensor {
  const rate = toTensor(schedule(step), `${label}: learningRate`);
  if (shapesAgree(rate.dims, [])) return rate.cast("float32");
  throw invalid(`${label}: the schedule must give a scalar, got ${describe(rate)}`);
}

/** The base of the optimizers. Its state for a variable is made at the first step for that one. */
export abstract class Optimizer extends Identified {
  /** Assign it to change the rate without a new trace. With a schedule, it is that of the last step. */
  declare readonly learningRate: Variable;
  /** How many steps it has taken, as an int32. */
  declare readonly iterations: Variable;
  declare readonly weightDecay: number;
  declare readonly clipValue: number | undefined;
  declare readonly clipNorm: number | undefined;
  declare readonly globalClipNorm: number | undefined;
  readonly #label: string;
  readonly #schedule: Schedule | undefined;
  readonly #slots = new WeakMap<Variable, Map<string, Variable>>();
  // Weakly, since a slot goes with its variable.
  #made: WeakRef<Variable>[] = [];
  #listener: SlotListener | undefined;

  /** @internal `others` are the options of the subclass. */
  constructor(
    label: string,
    options: OptimizerOptions,
    others: readonly string[],
    usualRate: number,
  ) {
    super();
    checkOptions(label, options, ["learningRate", ...others, "weightDecay", ...CLIPS]);
    const { learningRate = usualRate, weightDecay = 0 } = options;
    const clips = CLIPS.filter((name) => options[name] !== undefined);
    if (clips.length > 1) throw invalid(`${label}: give only one of ${clips.join(" and ")}`);
    for (const name of clips) positive(label, name, options[name]);
    this.#label = `${label}.apply`;
    this.#schedule = typeof learningRate === "function" ? learningRate : undefined;
    fix<Optimizer>(this, {
      weightDecay: nonNegative(label, "weightDecay", weightDecay),
      ...Object.fromEntries(CLIPS.map((name) => [name, options[name]])),
      learningRate: rateVariable(label, learningRate),
      iterations: df.variable(0, { name: "iterations", dtype: "int32" }),
    });
    this.#own(this.iterations);
    if (!(learningRate instanceof Variable)) this.#own(this.learningRate);
  }

  /** @internal The rule for a step. `rate` has the dtype of the variables that it is for. */
  protected abstract rule(rate: Tensor): Rule;

  /** @internal The state that it has for a variable so far, by name. */
  slotsOf(variable: Variable): ReadonlyMap<string, Variable> {
    return this.#slots.get(variable) ?? new Map();
  }

  /** @internal Tells `listener`, and no earlier one, of each slot that is made from now on, before it is used. */
  onSlot(listener: SlotListener): void {
    this.#listener = listener;
  }

  #own(variable: Variable): void {
    // Each time that the list has doubled, what has been collected leaves it.
    const { length } = this.#made;
    if ((length & (length - 1)) === 0) this.#made = this.#made.filter((made) => made.deref());
    this.#made.push(new WeakRef(variable));
  }

  #slot(given: Variable, name: string): Variable {
    const variable = given.pin();
    const slots = this.#slots.get(variable) ?? new Map<string, Variable>();
    this.#slots.set(variable, slots);
    let slot = slots.get(name);
    if (!slot) {
      const zeros = () => df.zeros(variable.shape, variable.dtype);
      slot = df.variable(zeros, { name: `${variable.name}/${name}`, trainable: false });
      slots.set(name, slot);
      this.#own(slot);
      this.#listener?.(variable, name, slot);
    }
    return slot;
  }

  #clip(updates: readonly Update[]): void {
    const { clipValue, clipNorm, globalClipNorm } = this;
    if (globalClipNorm && updates.length > 0) limitNorm(updates, globalClipNorm);
    for (const update of updates) {
      if (clipNorm) limitNorm([update], clipNorm);
      if (clipValue) update.gradient = update.gradient.clip(-clipValue, clipValue);
    }
  }

  #update({ variable, indices, gradient }: Update, rate: Tensor, rule: Rule): void {
    const read = (dense: Variable) => (indices ? dense.gather(indices) : dense);
    let change = rule(gradient, (name, next) => {
      const slot = this.#slot(variable, name);
      const value = next(read(slot));
      if (indices) slot.write(ops.ResourceScatterUpdate, [indices, value]);
      else slot.assign(value);
      return value;
    });
    if (this.weightDecay > 0) change = change.add(read(variable).mul(rate.mul(this.weightDecay)));
    if (indices) variable.write(ops.ResourceScatterAdd, [indices, change.neg()]);
    else variable.assignSub(change);
  }

  #step(updates: readonly Update[]): Tensor {
    if (this.#schedule) {
      this.learningRate.assign(
        scheduled(this.#label, this.#schedule, this.iterations.cast("float32")),
      );
    }
    // Finding the user's line once spares a search for each op of each variable.
    atUserLine(() => this.#descend(updates));
    return this.iterations.assignAdd(1);
  }

  #descend(updates: readonly Update[]): void {
    this.#clip(updates);
    for (const dtype of new Set(updates.map(({ variable }) => variable.dtype))) {
      const rate = this.learningRate.cast(dtype);
      const rule = this.rule(rate);
      for (const update of updates)
        if (update.variable.dtype === dtype) this.#update(update, rate, rule);
    }
  }

  /**
   * Takes one step. `variables` is a module, or any structure of variables and modules, and
   * `gradients` is what `grad` gave for it; null skips a variable. Gives `iterations`, which in
   * graph mode is what to fetch.
   */
  apply(gradients: unknown, variables: object): Tensor {
    const updates = pair(this.#label, gradients, variables);
    // Graph mode keeps no order among effects, but a function does.
    return scope?.kind === "graph"
      ? df.fn(() => this.#step(updates), { name: "apply" })()
      : this.#step(updates);
  }

  /** Frees its state now, without waiting for the garbage collector. A rate that it was given stays. */
  dispose(): void {
    for (const made of this.#made.splice(0)) made.deref()?.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

seeThroughProxies(Optimizer);
