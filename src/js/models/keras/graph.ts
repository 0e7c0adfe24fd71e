// The calls that a model makes of its layers, in an order in which they can run.
import { DefunError, placeholder, type Spec, Tensor } from "../../index.js";
import { invalid, isPlainObject, specOf, withTraining } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { type Json, mapValues, naming } from "./config.js";
import { type Arguments, childrenOf, isPart, type Part, type Weights, withMaskOf } from "./part.js";

/** One call of a layer. */
export interface Step {
  readonly part: Part;
  /** By the names of the part's parameters, with an edge for each tensor. */
  args: Json;
  /** Set where the model fixes it for this call. */
  training?: boolean;
  /** Those of its outputs, known from the first run. */
  specs?: Spec[];
}

export class Edge {
  constructor(
    readonly step: Step,
    readonly index = 0,
  ) {}
}

/** An edge, or arrays and objects of them. */
export type Ends = unknown;

/** Keras orders the fields of an object by name. */
export function leavesOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  return isPlainObject(value)
    ? Object.keys(value)
        .sort()
        .flatMap((key) => leavesOf(value[key]))
    : [value];
}

export function mapLeaves(value: unknown, f: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, f));
  return isPlainObject(value) ? mapValues(value, (item) => mapLeaves(item, f)) : f(value);
}

export const edgesIn = (value: unknown): Edge[] =>
  leavesOf(value).filter((leaf) => leaf instanceof Edge);

/** The steps between `inputs` and `outputs`, each after those that it needs. */
export function stepsBetween(
  label: string,
  inputs: readonly Edge[],
  outputs: readonly Edge[],
): Step[] {
  const fed = new Map(
    inputs.map(({ step }) => [step, inputs.filter((edge) => edge.step === step)]),
  );
  const needs = (edges: readonly Edge[]) =>
    edges
      .filter(({ step, index }) => !fed.get(step)?.some((edge) => edge.index === index))
      .map(({ step }) => step);
  const [open, done] = [new Set<Step>(), new Set<Step>()];
  // A model may be deeper than JavaScript's stack.
  for (const pending = needs(outputs).reverse(); pending.length > 0; ) {
    const step = pending.at(-1)!;
    if (step.part.kind === "input") {
      throw invalid(
        `${label}: the outputs need ${JSON.stringify(step.part.config.name)}, which is not among the inputs`,
      );
    }
    const missing = needs(edgesIn(step.args)).filter((other) => !done.has(other));
    if (missing.length === 0) done.add(pending.pop()!);
    else if (open.has(step)) throw invalid(`${label}: ${step.part.config} needs its own output`);
    open.add(step);
    pending.push(...missing.reverse());
  }
  // Keras runs first what is furthest from the outputs, which matters where a layer takes a mask away.
  // Steps of one depth run in the order in which this loop meets them.
  const depths = new Map<Step, number>();
  const depthOf = (step: Step) => depths.get(step) ?? 0;
  for (const step of [...done].reverse()) {
    depths.set(step, depthOf(step));
    for (const other of needs(edgesIn(step.args)))
      depths.set(other, Math.max(depthOf(other), depthOf(step) + 1));
  }
  return [...depths.keys()].sort((a, b) => depthOf(b) - depthOf(a));
}

/** As in Keras, a layer converts floats to its own dtype, and one with weights converts integers too. */
function converted({ kind, dtype, slots, module }: Part, x: unknown): unknown {
  if (
    kind !== "layer" ||
    !(x instanceof Tensor) ||
    x.dtype === dtype ||
    module instanceof nn.Embedding
  )
    return x;
  return x.dtype.startsWith("float") || slots?.length ? withMaskOf(x, x.cast(dtype)) : x;
}

/** The options that `weights` cannot be trained with. A model finds those of its layers as it runs them. */
function untrainable(weights: Weights): string[] {
  if (!isPart(weights) || weights.kind === "model" || !weights.module.trainable) return [];
  return [...weights.config.untrainable, ...childrenOf(weights).flatMap(untrainable)];
}

export const cannotTrain = (what: string): DefunError =>
  new DefunError(
    "Unimplemented",
    `defun cannot train with ${what}. Set its trainable to false, or save the model without that.`,
  );

function call(part: Part, args: Json, training: boolean): unknown {
  const options = training ? untrainable(part) : [];
  if (options.length > 0) {
    throw cannotTrain(`its ${options.join(" and ")}`);
  }
  const ofInputs = part.parameters?.includes("mask") ? [] : args.mask;
  const masks = leavesOf(ofInputs) as (Tensor | null | undefined)[];
  const withMasks = (x: unknown, i: number) => (masks[i] ? nn.withMask(x as Tensor, masks[i]) : x);
  const { inputs } = args;
  if (masks.some(Boolean))
    args.inputs = Array.isArray(inputs) ? inputs.map(withMasks) : withMasks(inputs, 0);
  for (const name of ["inputs", "query", "value", "key"]) {
    if (name in args) args[name] = mapLeaves(args[name], (x) => converted(part, x));
  }
  return withTraining(training, () =>
    part.call ? part.call(args as Arguments) : part.module.call(args.inputs),
  );
}

/** Runs `steps` on the values of `inputs`, and gives `outputs` with a tensor for each edge. */
export function run(
  steps: readonly Step[],
  inputs: ReadonlyMap<Edge, Tensor>,
  outputs: Ends,
  training: boolean,
): unknown {
  const values = new Map<Step, Tensor[]>();
  const feed = ({ step, index }: Edge, x: Tensor) =>
    values.set(step, Object.assign(values.get(step) ?? [], { [index]: x }));
  for (const [edge, x] of inputs) feed(edge, x);
  const resolve = (leaf: unknown) => {
    const value = leaf instanceof Edge ? values.get(leaf.step)![leaf.index] : leaf;
    if (value || !(leaf instanceof Edge)) return value;
    throw invalid(`${leaf.step.part.config} has no output ${leaf.index}`);
  };
  for (const step of steps) {
    naming(step.part.config, () => {
      const args = mapLeaves(step.args, resolve) as Json;
      // A refused layer is run only at load, to build those after it, and is then cut away.
      const declared = step.part.kind === "refused" && step.specs?.map((spec) => placeholder(spec));
      const results =
        declared || (leavesOf(call(step.part, args, step.training ?? training)) as Tensor[]);
      if (!results.every((y) => y instanceof Tensor)) throw invalid("it must give tensors");
      step.specs ??= results.map(specOf);
      values.set(step, Object.assign(results, values.get(step)));
      for (const edge of edgesIn(step.part.takesMasksOf?.map((name) => step.args[name]))) {
        const x = resolve(edge) as Tensor;
        if (nn.maskOf(x)) feed(edge, nn.withMask(x, undefined));
      }
    });
  }
  return mapLeaves(outputs, resolve);
}
