// A Keras model as a module.
import * as df from "../../index.js";
import type { NodeNames, Spec, Tensor, TensorLike, TracedFunction } from "../../index.js";
import {
  checkOptions,
  describe,
  invalid,
  isPlainObject,
  seeThroughProxies,
  shapesAgree,
  specOf,
  toValue,
  traceOf,
} from "../../internal.js";
import * as nn from "../../nn/index.js";
import type { LoadedSignature } from "../../saved-model/index.js";
import { asSignature, DEFAULT_SIGNATURE, markAsLoaded } from "../../saved-model/internal.js";
import { endsOf } from "../options.js";
import {
  cannotTrain,
  Edge,
  type Ends,
  edgesIn,
  leavesOf,
  mapLeaves,
  run,
  type Step,
  stepsBetween,
} from "./graph.js";
import { type Part, withMaskOf } from "./part.js";

/** A layer of a Keras model: one of `defun/nn` where that has it, with the name that it had. */
export type KerasLayer = nn.Module & { readonly name: string };

/** One tensor, or for several inputs an array in their order or an object by their names. */
export type KerasInput = TensorLike | Readonly<Record<string, TensorLike>>;

export interface CutOptions {
  /** The layers whose outputs the new model takes. By default it has this one's inputs. */
  inputs?: NodeNames;
  /** The layers whose outputs it gives, in the same form: one name, an array or an object. */
  outputs?: NodeNames;
}

/** The edges of `ends`, by the keys of an object of them or else by their layers' names. */
function byName(ends: Ends): Map<string, Edge> {
  const named = new Map<string, Edge>();
  const keys = new Map(
    isPlainObject(ends) ? Object.entries(ends).map(([key, edge]) => [edge, key]) : [],
  );
  for (const edge of edgesIn(ends)) {
    const first = keys.get(edge) ?? edge.step.part.config.name;
    let name = first;
    for (let i = 1; named.has(name); i++) name = `${first}_${i}`;
    named.set(name, edge);
  }
  return named;
}

const specAt = ({ step, index }: Edge): Spec | undefined => step.specs?.[index];

/** `given` as Keras takes it: in the input's dtype, with or without a last axis of size 1, in any batch. */
function conformed(label: string, given: unknown, edge: Edge, isChecked: boolean): Tensor {
  const spec = specAt(edge);
  const isPlain = spec && !(given instanceof df.Tensor) && !ArrayBuffer.isView(given);
  const value = toValue(
    isPlain ? df.tensor(given as TensorLike, { dtype: spec.dtype }) : given,
    label,
  );
  edge.step.specs ??= [specOf(value)];
  if (!spec?.dims) return value;
  let x = value.dtype === spec.dtype ? value : value.cast(spec.dtype);
  if (x.dims?.length === spec.rank + 1 && x.dims.at(-1) === 1) x = x.squeeze(-1);
  if (x.dims?.length === spec.rank - 1 && spec.dims.at(-1) === 1) x = x.expandDims(-1);
  const dims = spec.dims.map((size, axis) => (axis > 0 && isChecked ? size : -1));
  if (!shapesAgree(x.dims, dims)) throw invalid(`${label} must be ${spec}, got ${describe(value)}`);
  const isVague = !x.dims || dims.some((size, axis) => size > x.dims![axis]);
  return withMaskOf(
    value,
    isVague
      ? df.ensureShape(
          x,
          dims.map((size) => (size < 0 ? null : size)),
        )
      : x,
  );
}

/** The steps of a model, and what it takes and gives. */
export interface Topology {
  readonly name: string;
  /** In the file's order. Those that the outputs do not need are left out of the model. */
  readonly parts: readonly Part[];
  readonly inputs: Ends;
  readonly outputs: Ends;
  /** Whether Keras 2's `add_loss` gave it a loss of its own. */
  readonly hasLoss?: boolean;
}

/** What `load` gives for a model of Keras, or a layers model of TensorFlow.js. */
export class KerasModel<Output = Tensor> extends nn.Module<KerasInput, Output> {
  readonly name: string;
  /** In Keras's order. A model inside this one is a `KerasModel` too. */
  readonly layers: readonly KerasLayer[];
  readonly #topology: Topology;
  readonly #inputs: Map<string, Edge>;
  readonly #steps: readonly Step[];
  readonly #signatures = new WeakSet<object>();
  #serve: TracedFunction<[inputs: unknown], unknown> | undefined;

  static {
    seeThroughProxies(KerasModel, { isOriginal: (object) => #steps in object });
  }

  /** @internal */
  constructor(topology: Topology) {
    super();
    const inputs = edgesIn(topology.inputs);
    this.#topology = topology;
    this.#inputs = byName(topology.inputs);
    this.#steps = stepsBetween(topology.name, inputs, edgesIn(topology.outputs));
    const sources = inputs.map(({ step }) => step.part).filter(({ kind }) => kind === "input");
    const used = new Set([...sources, ...this.#steps.map(({ part }) => part)]);
    this.name = topology.name;
    this.layers = Object.freeze(
      topology.parts.filter((part) => used.has(part)).map(({ module }) => module as KerasLayer),
    );
    markAsLoaded(this);
  }

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return [];
  }

  /** @internal By name. */
  get inputSpecs(): Record<string, Spec | undefined> {
    return Object.fromEntries(Array.from(this.#inputs, ([name, edge]) => [name, specAt(edge)]));
  }

  /** `serving_default` runs it, not in training, from tensors by name to tensors by name. */
  get signatures(): { readonly serving_default: LoadedSignature } {
    const names = byName(this.#topology.outputs);
    const serve = (inputs: unknown) => this.#run(inputs, Object.fromEntries(names), false, true);
    this.#serve ??= df.fn(serve, { name: DEFAULT_SIGNATURE });
    const concrete = df.initScope(() => this.#serve!.concrete(this.inputSpecs));
    if (!this.#signatures.has(concrete)) asSignature(traceOf(concrete)!);
    this.#signatures.add(concrete);
    return { serving_default: concrete as unknown as LoadedSignature };
  }

  #missing(label: string, name: unknown): Error {
    const all = this.layers.map((layer) => layer.name);
    const near = all.filter((other) => other.toLowerCase().includes(String(name).toLowerCase()));
    const listed = (near.length > 0 ? near : all).slice(-8).join(", ");
    const holder = this.layers.find(
      (layer) => layer instanceof KerasModel && layer.layers.some((inner) => inner.name === name),
    );
    const hint = holder
      ? `It is inside getLayer("${holder.name}")`
      : `Its ${near.length ? "nearest" : "last"} are ${listed}`;
    return new df.DefunError(
      "NotFound",
      `${label}: ${this.name} has no layer ${describe(name)}. ${hint}.`,
    );
  }

  /** The layer of this name. In TypeScript, `getLayer<T>` gives its class. */
  getLayer<T extends object = nn.Module>(name: string): T & KerasLayer {
    const found = this.layers.find((layer) => layer.name === name);
    if (!found) throw this.#missing("getLayer", name);
    return found as T & KerasLayer;
  }

  /** The output that "name" or "name:1" stands for. */
  #edge(name: string): Edge {
    const all = new Set([...Array.from(this.#inputs.values(), ({ step }) => step), ...this.#steps]);
    const [, layer, index = 0] = /^(.*?)(?::(\d+))?$/s.exec(name)!;
    const steps = [...all].filter(({ part }) => part.config.name === layer);
    if (steps.length === 0) throw this.#missing("cut", layer);
    if (steps.length > 1) {
      throw invalid(
        `cut: ${this.name} calls ${JSON.stringify(layer)} ${steps.length} times; name a layer after it`,
      );
    }
    const edge = new Edge(steps[0], Number(index));
    if (steps[0].specs && !specAt(edge))
      throw invalid(`cut: ${steps[0].part.config} has no output ${index}`);
    return edge;
  }

  /** The model between some of the layers, such as a base without its head. It shares them with this one. */
  cut<T = Tensor>(options: CutOptions): KerasModel<T> {
    checkOptions("cut", options, ["inputs", "outputs"]);
    endsOf(options, "cut");
    const [inputs, outputs] = (["inputs", "outputs"] as const).map((side) =>
      options[side] === undefined
        ? this.#topology[side]
        : mapLeaves(options[side], (name) => this.#edge(name as string)),
    );
    return new KerasModel({ ...this.#topology, inputs, outputs, hasLoss: false });
  }

  #listed(x: unknown): unknown[] {
    const names = [...this.#inputs.keys()];
    const isList =
      Array.isArray(x) && (names.length > 1 || (x.length === 1 && x[0] instanceof df.Tensor));
    if (
      isPlainObject(x) &&
      Object.keys(x).length === names.length &&
      names.every((name) => name in x)
    ) {
      return names.map((name) => x[name]);
    }
    const list = isList ? x : [x];
    if (!isPlainObject(x) && list.length === names.length) return list;
    throw invalid(
      `${this.name} takes ${names.join(", ")}, in an array or by name; got ${describe(x)}`,
    );
  }

  #run(x: unknown, outputs: Ends, training: boolean, isChecked: boolean): unknown {
    if (training && this.#topology.hasLoss && this.trainable)
      throw cannotTrain(`the add_loss of ${this.name}`);
    const given = this.#listed(x);
    const inputs = Array.from(
      this.#inputs,
      ([name, edge], i) =>
        [edge, conformed(`${this.name}: ${name}`, given[i], edge, isChecked)] as const,
    );
    return run(this.#steps, new Map(inputs), outputs, training);
  }

  /** @internal Calls it as a layer of another model, which Keras lets give it other sizes than its own. */
  callInside(x: unknown, training: boolean): unknown {
    return this.#run(Array.isArray(x) ? leavesOf(x) : x, this.#topology.outputs, training, false);
  }

  protected override forward(x: KerasInput, { training }: { training: boolean }): Output {
    return this.#run(x, this.#topology.outputs, training, true) as Output;
  }

  override dispose(): void {
    this.#serve?.dispose();
    super.dispose();
  }
}
