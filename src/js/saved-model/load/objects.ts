// The objects of a TensorFlow 2 model, made into JavaScript's.
import { type Spec, Variable } from "../../index.js";
import { checkType, Identified, isInexact, isMap, type Structure } from "../../internal.js";
import { damaged } from "../format/limits.js";
import { CALL, IDENTIFIERS } from "../format/names.js";
import type { Message } from "../format/protobuf.js";
import { specIn, tensorOf } from "../format/tensors.js";
import { canRead, readConstant } from "../format/values.js";
import { parameterTypes } from "../graphs/definition.js";
import type { Library } from "../graphs/library.js";
import { CallingConvention } from "./calling-convention.js";
import { Dispatcher, makeLoaded } from "./function.js";
import { childOf, descendants, propertiesOf } from "./object-graph.js";
import type { Resources } from "./resources.js";
import { StructureReader } from "./structure.js";
import {
  asSignature,
  type Defaults,
  type Inputs,
  LoadedTrace,
  namedInputs,
  type TraceRecord,
} from "./trace.js";

type SavedObject = Message<"SavedObject">;

/** What an instance of a class loads as. */
export class LoadedObject extends Identified {}

const CLASSES = new Map<string, string>([
  [IDENTIFIERS.list, "Array"],
  [IDENTIFIERS.tuple, "Array"],
  [IDENTIFIERS.dict, "Object"],
  [IDENTIFIERS.signatures, "Object"],
]);

/** Sets an own property, bypassing setters and inherited names such as `__proto__`. */
export function define(object: object, name: string, value: unknown): void {
  if (isMap(object)) {
    object.set(name, value);
    return;
  }
  const property = { value, writable: true, enumerable: true, configurable: true };
  Reflect.defineProperty(object, name, property);
}

/** Gives `object` the lists and the `trainable` of a module, unless it has properties of those names. */
export function addVariableLists(object: object, all: () => unknown[]): void {
  const variables = () => all().filter((item) => item instanceof Variable);
  const lists = {
    variables,
    trainableVariables: () =>
      variables().filter((variable) => variable.trainable && isInexact(variable)),
  };
  let trainable = true;
  const set = (value: boolean) => {
    checkType("load", "trainable", value, "boolean");
    trainable = value;
    for (const variable of variables()) variable.trainable = value && variable.isInitiallyTrainable;
  };
  if (!Object.hasOwn(object, "trainable")) {
    Object.defineProperty(object, "trainable", { get: () => trainable, set, configurable: true });
  }
  for (const [name, get] of Object.entries(lists)) {
    if (!Object.hasOwn(object, name))
      Object.defineProperty(object, name, { get, configurable: true });
  }
}

export class Objects {
  readonly #resources: Resources;
  readonly #nodes: readonly SavedObject[];
  readonly #made = new Map<number, unknown>();
  /** Objects may refer to each other in cycles, so each is made empty, and filled from here. */
  readonly #unfinished: (() => void)[] = [];

  constructor(resources: Resources) {
    this.#resources = resources;
    this.#nodes = resources.graph.nodes;
  }

  /** The root, with everything below it. */
  revive(): object {
    const { model } = this.#resources;
    const root = this.#nodes[0].object && this.#at(0, "the model");
    if (!root) throw damaged(model.file, "its root is not an object");
    for (const finish of this.#unfinished) finish();
    return root;
  }

  /** `name` is the property that leads to it, for messages. */
  #at(id: number, name: string): unknown {
    const node = this.#nodes[id];
    if (!node) throw damaged(this.#resources.model.file, `it lacks its object number ${id}`);
    if (!this.#made.has(id))
      this.#made.set(id, this.#resources.at(id) ?? this.#make(id, node, name));
    return this.#made.get(id);
  }

  #make(id: number, node: SavedObject, name: string): unknown {
    if (node.function) return this.#function(node.function, name);
    if (node.concrete) {
      if (this.#resources.trace(node.concrete.trace).inputs?.none)
        return this.#signature({ id, name });
      const convention = new CallingConvention(node.concrete.spec);
      return this.#trace(node.concrete.trace, convention, name).concrete;
    }
    if (!node.object) return undefined;
    const object = this.#container(node, name);
    const isModule = object instanceof LoadedObject || typeof object === "function";
    const isSignatures = node.object.identifier === IDENTIFIERS.signatures;
    this.#unfinished.push(() => {
      for (const child of propertiesOf(node)) {
        const value = isSignatures ? this.#signature(child) : this.#at(child.id, child.name);
        if (value !== undefined) define(object, child.name, value);
      }
      const below = () => [...descendants(this.#nodes, id)].map((id) => this.#resources.at(id));
      if (isModule && id > 0) addVariableLists(object, below);
    });
    return object;
  }

  #container(node: SavedObject, title: string): object {
    const call = this.#nodes[childOf(node, CALL) ?? -1];
    if (call?.function) return this.#function(call.function, title);
    if (call?.concrete)
      return this.#function({ traces: [call.concrete.trace], spec: call.concrete.spec }, title);
    const name = node.className || CLASSES.get(node.object!.identifier);
    if (name === "Array") return [];
    if (name === "Map") return new Map();
    return name === "Object" ? {} : new LoadedObject();
  }

  #function({ traces, spec }: Message<"SavedFunction">, name: string): object {
    const dispatcher = new Dispatcher(name, new CallingConvention(spec));
    this.#unfinished.push(() =>
      dispatcher.add(traces.map((trace) => this.#trace(trace, dispatcher.convention, name))),
    );
    return makeLoaded(dispatcher);
  }

  #read(
    name: string,
    convention: CallingConvention,
    title: string,
  ): [TraceRecord, StructureReader] {
    const { library } = this.#resources.model;
    const saved = this.#resources.trace(name);
    const { captures, unsupported } = this.#resources.capturesOf(name);
    // An argument that is keyed by identity is never a concrete function, so this does not recurse.
    const objectAt = (id: number) =>
      this.#nodes[id]?.concrete ? null : this.#at(id, "an argument");
    const [inputs, outputs] = [new StructureReader(objectAt), new StructureReader(objectAt)];
    const [positional, keywords] = itemsOf(inputs.read(saved.inputs));
    const definition = library.definition(name);
    // A function that was pruned from a graph has no structure, only parameters.
    const leaves = saved.inputs?.none
      ? declaredSpecs(library, name, saved.captures.length)
      : inputs.leaves;
    const read: TraceRecord = {
      name: title,
      library,
      definition,
      captures,
      positional: itemsOf(positional),
      keywords: itemsOf(keywords).length > 0 ? keywords : undefined,
      leaves,
      ragged: inputs.ragged,
      outputs: outputs.signature(saved.outputs),
      unsupported: [...unsupported, ...inputs.unsupported, ...outputs.unsupported],
      convention,
    };
    return [read, inputs];
  }

  #trace(name: string, convention: CallingConvention, title: string): LoadedTrace {
    const [saved, { pinned, aliases }] = this.#read(name, convention, title);
    const trace = this.#resources.model.own(new LoadedTrace(saved));
    trace.training = this.#resources.trace(name).training;
    for (const [leaf, serial] of pinned) trace.pinned.set(leaf, serial);
    for (const [leaf, earlier] of aliases) trace.aliases.set(leaf, earlier);
    return trace;
  }

  #signature({ id, name }: Message<"Child">): unknown {
    const concrete = this.#nodes[id]?.concrete;
    if (!concrete) return this.#at(id, name);
    const [saved] = this.#read(concrete.trace, new CallingConvention(undefined), name);
    const keywords = namedInputs(saved.leaves.map((spec, i) => concrete.keywords[i] ?? spec.name));
    const defaults = defaultsIn(this.#resources.model.meta.signatures.get(name));
    const trace = asSignature(new LoadedTrace({ ...saved, positional: [], keywords }), defaults);
    return this.#resources.model.own(trace).concrete;
  }
}

/** The specs of a function's parameters, without its captures. */
function declaredSpecs(library: Library, name: string, captures: number): Spec[] {
  const types = parameterTypes(library.definition(name));
  const shapes = library.declaredShapes(name);
  const any = { dims: [], unknownRank: true };
  return types.slice(0, types.length - captures).map((type, i) => specIn(type, shapes[i] ?? any));
}

/** The default arguments of the Python function that a signature was made of. */
function defaultsIn(def: Message<"SignatureDef"> | undefined): Defaults {
  const stored = [...(def?.defaults ?? [])].filter(([, { dtype }]) => canRead(dtype));
  const values = stored.map(([key, value]) => [key, tensorOf(readConstant(value))] as const);
  const complete = (given: Inputs) => ({
    ...given,
    ...Object.fromEntries(values.filter(([key]) => given[key] === undefined)),
  });
  return { optional: values.map(([key]) => key), complete };
}

const itemsOf = (structure: Structure | undefined) =>
  structure && "items" in structure ? structure.items : [];
