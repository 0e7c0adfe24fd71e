// Host ops: nodes that call JavaScript when a graph runs.
import { applyAll, ops } from "./apply.js";
import { addNode } from "../graph/build.js";
import type { TensorLike } from "./convert.js";
import { checkFunction, checkOptions, checkType, describe, invalid } from "../base/errors.js";
import { isPlainArray } from "../values/elements.js";
import { flatten, type Structure, unflatten } from "../values/nest.js";
import type { Node } from "../graph/node.js";
import { scope } from "../graph/scope.js";
import {
  conform,
  type Signature,
  type Specs,
  type Tensors,
  toSignature,
  toValue,
} from "./signature.js";
import { type Spec, specOf } from "../base/spec.js";
import type { Tensor } from "../values/tensor.js";

export interface HostOptions<Upstream = never, Inputs extends readonly unknown[] = never[]> {
  /** For messages, and to bind the callback again when a saved model is loaded. */
  name?: string;
  /** By default it runs once at each call, in program order. If false, it is dropped when unused. */
  stateful?: boolean;
  /**
   * A callback that gives a gradient for each input, from that of the outputs. Or "auto", for a
   * callback that is written in ops: it is then called again, and differentiated.
   */
  gradient?: "auto" | ((upstream: Upstream, ...inputs: Inputs) => unknown);
}

type Callback = (...inputs: never[]) => unknown;

/** How to differentiate a callback that takes `inputs`. */
export interface HostGradient {
  readonly rule: NonNullable<HostOptions["gradient"]>;
  readonly inputs: readonly Spec[];
}

// The ids after that of a user's callback are for its gradient, the gradient of that, and so on.
const ORDERS = 7;
let lastId = 0;

/** 0 for the id of a user's callback, 1 for that of its gradient, and so on. */
export const orderOf = (id: number): number => id % (ORDERS + 1);

/** A callback, and how its tensors are arranged. The graphs that use it keep it alive. */
export class Host {
  /** The user's callback: itself, or the one that it is a gradient of. */
  origin: Host = this;

  constructor(
    readonly callback: Callback,
    readonly name: string | undefined,
    /** Of the list of arguments. */
    readonly inputs: Structure,
    readonly outputs: Signature<Spec>,
    readonly gradient?: HostGradient,
    readonly id = ++lastId * (ORDERS + 1),
  ) {}

  /** 0 for a user's callback, 1 for its gradient, and so on. */
  get order(): number {
    return orderOf(this.id);
  }

  /** How many times over it can be differentiated. */
  get orders(): number {
    return this.gradient ? ORDERS - this.order : 0;
  }

  /** What events and messages call it. */
  get title(): string {
    return this.name ?? this.callback.name;
  }

  get label(): string {
    return `host ${this.title}`.trim();
  }

  call(inputs: readonly Tensor[]): unknown {
    return Reflect.apply(this.callback, undefined, unflatten(this.inputs, inputs) as unknown[]);
  }

  /** What the callback returned, as tensors of the declared specs. */
  results(returned: unknown): Tensor[] {
    const { structure, leaves } = this.outputs;
    if (leaves.length === 0) return [];
    const isBare =
      structure.kind === "array" && structure.items.length === 1 && !Array.isArray(returned);
    const rules = { label: this.label, root: "the result", shapes: "fit" } as const;
    return conform(isBare && returned !== undefined ? [returned] : returned, this.outputs, rules);
  }
}

/** What the print op asks for. Its id is the core's `DF_PRINTER_ID`. */
export const printer = new Host(
  (line: Tensor) => console.log(line.item()),
  "print",
  { kind: "array", items: [{ kind: "leaf", index: 0 }] },
  { structure: { kind: "array", items: [] }, leaves: [] },
  undefined,
  1,
);

/** A callback's arguments: a tensor for each tensor-like input, and the same structure otherwise. */
export type HostInputs<I> = { [K in keyof I]: I[K] extends TensorLike ? Tensor : I[K] };

/** With no outputs, the node while tracing, and undefined otherwise. */
export type HostResult<O> = O extends readonly [] ? Node | undefined : Tensors<O>;

/**
 * Calls `callback` whenever this op runs, with copies of `inputs` as eager tensors. It returns
 * tensors or plain values that fit `outputs`, a spec or a structure of specs. Under `runAsync` it
 * may be async.
 */
export function host<const I extends readonly unknown[], const O extends Specs>(
  callback: (...inputs: HostInputs<I>) => unknown,
  inputs: I,
  outputs: O,
  options: HostOptions<Tensors<O>, HostInputs<I>> = {},
): HostResult<O> {
  checkFunction("host", "the callback", callback);
  checkOptions("host", options, ["name", "stateful", "gradient"]);
  const { gradient: rule } = options;
  if (rule !== undefined && rule !== "auto" && typeof rule !== "function") {
    throw invalid(`host: gradient must be "auto" or a function, got ${describe(rule)}`);
  }
  checkType("host", "name", options.name, "string");
  checkType("host", "stateful", options.stateful, "boolean");
  if (!Array.isArray(inputs))
    throw invalid(`host: inputs must be an array, got ${describe(inputs)}`);
  if (outputs === undefined) throw invalid("host: outputs must be given; for none, give []");

  const given = inputs.map((input) => (isPlainArray(input) ? toValue(input, "host") : input));
  const { structure, leaves } = flatten(given, "leaves", "host", "inputs");
  const signature = toSignature(outputs, "host", "outputs");
  const tensors = leaves.map((leaf) => toValue(leaf, "host"));
  const gradient = rule && { rule: rule as HostGradient["rule"], inputs: tensors.map(specOf) };
  const token = new Host(callback as Callback, options.name, structure, signature, gradient);
  const hasOutputs = signature.leaves.length > 0;
  // An eager call happens whether or not its results are used.
  const op = options.stateful === false && scope ? ops.PyFuncStateless : ops.PyFunc;
  const attrs = { token, Tout: signature.leaves };

  const node = scope && addNode(op, tensors, attrs, { name: options.name });
  const results = node ? node.outputs : applyAll(op, tensors, attrs);
  return (hasOutputs ? unflatten(signature.structure, results) : node) as HostResult<O>;
}
