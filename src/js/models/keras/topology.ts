// From a model's configuration to its layers, and to the steps that join them.
import * as df from "../../index.js";
import { isPlainObject, training } from "../../internal.js";
import { checkLimit, LIMITS, Malformed } from "../../saved-model/internal.js";
import { ACTIVATION_LAYERS } from "./activations.js";
import {
  Config,
  type Context,
  isReference,
  type Json,
  mapValues,
  naming,
  Reference,
  referenceOf,
  shown,
} from "./config.js";
import { custom, isUsersClass } from "./custom.js";
import { Edge, mapLeaves, type Step } from "./graph.js";
import { LAYERS } from "./layers.js";
import { MERGES } from "./merges.js";
import { KerasModel } from "./model.js";
import { dtypeFor, isOperator, operatorOf } from "./operators.js";
import { floats, formula, type Made, type Part, type Recipe } from "./part.js";
import { PREPROCESSING } from "./preprocessing.js";
import { SEQUENCE_LAYERS } from "./sequences.js";

const RECIPES = new Map<string, Recipe>(
  Object.entries({
    ...LAYERS,
    ...ACTIVATION_LAYERS,
    ...MERGES,
    ...SEQUENCE_LAYERS,
    ...PREPROCESSING,
  }),
);

const MODEL = /^(Sequential|Functional|Model)$/;

function listIn(config: Config, key: string): Json[] {
  const list = config.get(key, config.entry[key]);
  if (Array.isArray(list)) return list;
  throw new Malformed(`${config} has no list of ${key}`);
}

/** A policy of mixed precision, or of 16 bits, is computed in float32. */
function dtypeOf(config: Config): df.DType {
  const policy = config.get<unknown>("dtype", "float32");
  const name = isPlainObject(policy) ? Object(policy.config).name : policy;
  const dtype = dtypeFor(String(name).replace(/^mixed_|^infer$/, "") || "float32");
  if (!dtype) config.refuse("dtype", name ?? policy);
  return dtype ?? "float32";
}

/** The input that a layer declares, as the first of a Sequential may. */
function declaredInput(
  config: Config,
  shape = config.get<unknown>("batch_shape") ?? config.get("batch_input_shape"),
) {
  return Array.isArray(shape) ? df.spec(shape, dtypeOf(config)) : undefined;
}

/** Gives the arguments of a call of Keras 2: [layer, node, index, keywords], or arrays or objects of those. */
function keras2Call(node: unknown, isOp: boolean): { args: unknown[]; kwargs: Json } {
  let kwargs: Json = {};
  const inKeywords = (json: unknown): unknown => {
    if (isReference(json) && json.length === 3) return referenceOf(json);
    return Array.isArray(json)
      ? json.map(inKeywords)
      : isPlainObject(json)
        ? mapValues(json, inKeywords)
        : json;
  };
  const inInputs = (json: unknown): unknown => {
    if (!isReference(json))
      return isPlainObject(json) ? mapValues(json, inInputs) : (json as unknown[]).map(inInputs);
    kwargs = mapValues(json[3] ?? {}, inKeywords);
    return json[0] === "_CONSTANT_VALUE" ? json[2] : referenceOf(json);
  };
  const inputs = inInputs(node);
  return {
    args: [Array.isArray(inputs) && inputs.length === 1 && !isOp ? inputs[0] : inputs],
    kwargs,
  };
}

function stepOf(part: Part, node: Json): Step {
  const { config, parameters = ["inputs"] } = part;
  const isKeras3 = Array.isArray(node.args);
  const { args, kwargs } = isKeras3
    ? (node as { args: unknown[]; kwargs: Json })
    : keras2Call(node, part.kind === "operator");
  const step: Step = { part, args: {} };
  const aliases = [...parameters, ...(part.kind === "operator" ? [] : ["mask"])].map((names) =>
    names.split("|"),
  );
  const positional = args.map(
    (value, i) => [parameters[i]?.split("|")[0] ?? `argument ${i}`, value] as const,
  );
  for (const [key, value] of [...positional, ...Object.entries(kwargs ?? {})]) {
    const name = aliases.find((names) => names.includes(key))?.[0];
    // Keras 3 records the default of `training`, and overrules it in `fit` and `predict`.
    if (key === "training" && typeof value === "boolean")
      step.training = isKeras3 ? undefined : value;
    else if (name) step.args[name] = value ?? undefined;
    else if (part.kind === "refused") step.args[key] = value;
    else if (value !== null && value !== false && key !== "name")
      config.refuse(key, value instanceof Reference ? value.layer : value);
  }
  return step;
}

/** How the error of `load` names a layer that is not supported. */
export function refusalOf(config: Config): string {
  const function_ = /OpLambda$/.test(config.className) ? ` of tf.${config.json.function}` : "";
  return `the ${isUsersClass(config) ? "custom " : ""}layer ${config}${function_}`;
}

/** A file may have the shape that a refused layer gave, as that which the next was built for. */
function declareRefused(steps: readonly Step[]): void {
  for (const { part, args } of steps) {
    const [edge] = Object.values(args);
    const shape = Object(part.config.entry.build_config).input_shape;
    const isShape = Array.isArray(shape) && !shape.some(Array.isArray);
    if (isShape && edge instanceof Edge && edge.step.part.kind === "refused")
      (edge.step.specs ??= [])[edge.index] = df.spec(shape, part.dtype);
  }
}

/** Makes the parts of one file. */
export class Builder {
  /** Each after those inside it. */
  readonly parts: Part[] = [];
  readonly #shared = new Map<string, Part>();

  /** `adapt` changes each layer as the library that wrote the file needs. */
  constructor(
    readonly context: Context,
    readonly adapt = (_: Config, made: Made) => made,
  ) {}

  readonly partOf = (entry: Json): Part => {
    const config = new Config(entry, this.context);
    const key =
      entry.shared_object_id === undefined ? undefined : `${entry.shared_object_id} ${config}`;
    const known = key && (this.#shared.get(key) ?? this.#firstCopy(config));
    if (known) return known;
    const [kind, made] = this.#make(config);
    const dtype = dtypeOf(config) === "float64" ? "float64" : "float32";
    declaredInput(config);
    if (kind !== "custom" && kind !== "refused") config.finish();
    if (kind !== "model")
      Object.defineProperty(made.module, "name", {
        value: config.name,
        enumerable: true,
        configurable: true,
      });
    const part: Part = {
      size: made.inner?.reduce((sum, { of }) => sum + ((of as Part).size ?? 0), 1) ?? 1,
      ...(kind === "custom" ? made : this.adapt(config, made)),
      config,
      kind,
      dtype,
    };
    this.parts.push(part);
    if (key) this.#shared.set(key, part);
    return part;
  };

  /** Of a layer that several models share, Keras 3 may mark each copy but the first. */
  #firstCopy(config: Config): Part | undefined {
    const textOf = ({ json }: Config) =>
      JSON.stringify(json, (key, value) => (key === "shared_object_id" ? undefined : value));
    const alike = this.parts.filter(
      (part) =>
        part.config.entry.shared_object_id === undefined &&
        `${part.config}` === `${config}` &&
        textOf(part.config) === textOf(config),
    );
    return this.context.major === 3 && alike.length === 1 ? alike[0] : undefined;
  }

  #make(config: Config): [Part["kind"], Made] {
    const { className, name } = config;
    const { customLayers, refused } = this.context;
    const key = [name, className, className.replace(/^.*>/, "")].find((key) =>
      Object.hasOwn(customLayers, key),
    );
    if (key !== undefined) return ["custom", custom(config, customLayers[key])];
    if (!isUsersClass(config)) {
      if (MODEL.test(className)) return ["model", this.#model(config)];
      if (className === "InputLayer") {
        for (const key of ["sparse", "ragged", "optional"]) config.oneOf(key, false);
        return ["input", { module: formula(config, (x) => x) }];
      }
      const isOp = isOperator(config);
      const recipe = isOp ? operatorOf : RECIPES.get(className);
      const made = naming(config, () => recipe?.(config, this.partOf));
      if (made) return [isOp ? "operator" : "layer", made];
    }
    refused.add(refusalOf(config));
    const alike = (x: unknown) => mapLeaves(x, (leaf) => floats(leaf as df.Tensor));
    return ["refused", { module: formula(config, alike) }];
  }

  #model(config: Config): Made & { size: number } {
    const entries = listIn(config, "layers");
    const layers = entries.map(this.partOf);
    const { steps, listed, ...ends } =
      config.className === "Sequential"
        ? sequential(config, layers)
        : functional(config, entries, layers);
    const size = steps.reduce((sum, { part }) => sum + part.size, 0);
    checkLimit(String(config), size, LIMITS.nodes, "calls of layers");
    declareRefused(steps);
    const hasLoss = layers.some((layer) => layer.config.className === "AddLoss");
    const module = new KerasModel({ name: config.name, parts: listed, hasLoss, ...ends });
    return { module, layers, size, call: ({ inputs }) => module.callInside(inputs, training) };
  }
}

function inputStep(part: Part, spec: df.Spec | undefined): Step {
  return { part, args: {}, specs: spec && [spec] };
}

function sequential(config: Config, layers: Part[]) {
  const [first] = layers;
  if (!first) throw new Malformed(`${config} has no layers`);
  const listed = layers.filter(({ kind }) => kind !== "input");
  const built = config.get("build_input_shape", Object(config.entry.build_config).input_shape);
  const inner =
    first.module instanceof KerasModel ? Object.values(first.module.inputSpecs)[0] : undefined;
  const spec = declaredInput(first.config) ?? declaredInput(config, built ?? null) ?? inner;
  const named = new Config(
    { class_name: "InputLayer", config: { name: `${first.config.name}_input` } },
    config.context,
  );
  const source =
    first.kind === "input" ? first : { ...first, kind: "input" as const, config: named };
  const inputs = new Edge(inputStep(source, spec));
  let outputs = inputs;
  const steps = listed.map((part) => {
    const step = { part, args: { [(part.parameters?.[0] ?? "inputs").split("|")[0]]: outputs } };
    outputs = new Edge(step);
    return step;
  });
  return { steps, listed, inputs, outputs };
}

function functional(config: Config, entries: Json[], layers: Part[]) {
  const calls = new Map<string, Step[]>();
  for (const [i, part] of layers.entries()) {
    const nodes = entries[i].inbound_nodes as Json[];
    if (calls.has(part.config.name))
      throw new Malformed(`${config} has two layers called ${shown(part.config.name)}`);
    const isInput = part.kind === "input";
    calls.set(
      part.config.name,
      isInput
        ? [inputStep(part, declaredInput(part.config))]
        : nodes.map((node) => stepOf(part, node)),
    );
  }
  const steps = [...calls.values()].flat();
  const inEnds = (json: unknown): unknown => {
    if (isReference(json)) return referenceOf(json);
    if (isPlainObject(json)) return mapValues(json, inEnds);
    const list = (json as unknown[]).map(inEnds);
    return list.length === 1 ? list[0] : list;
  };
  const ends = [inEnds(config.get("input_layers")), inEnds(config.get("output_layers"))];

  // A model's own graph may count as its first call. Keras 3 counts it only among the outputs. When
  // Keras 2 does is a matter of how the model was built, but each call is used, so the least is the first.
  const isKeras3 = config.context.major === 3;
  const least = new Map<string, number>();
  mapLeaves([ends, steps.map(({ args }) => args)], (leaf) => {
    if (leaf instanceof Reference)
      least.set(leaf.layer, Math.min(leaf.node, least.get(leaf.layer) ?? 1));
  });
  const toEdge = (isEnd: boolean) => (leaf: unknown) => {
    if (!(leaf instanceof Reference)) return leaf;
    const own = calls.get(leaf.layer) ?? [];
    const isCounted = isKeras3 ? isEnd && own[0]?.part.config.className === "Functional" : true;
    const first = isCounted ? (isKeras3 ? Math.min(leaf.node, 1) : least.get(leaf.layer)!) : 0;
    const step = own[leaf.node - first];
    if (step) return new Edge(step, leaf.index);
    throw new Malformed(`${config} lacks call ${leaf.node} of the layer ${shown(leaf.layer)}`);
  };
  for (const step of steps) step.args = mapLeaves(step.args, toEdge(false)) as Json;
  const [inputs, outputs] = mapLeaves(ends, toEdge(true)) as unknown[];
  // Keras 3 does not count its ops as layers.
  return {
    steps,
    inputs,
    outputs,
    listed: layers.filter(({ kind }) => kind !== "operator" || !isKeras3),
  };
}
