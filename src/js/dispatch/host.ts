// Host ops: nodes that call JavaScript when a graph runs.
import { type Spec, specOf } from "../base/spec.js";
import { addNode } from "../graph/build.js";
import { Host, newHostId } from "../graph/host.js";
import { scope } from "../graph/scope.js";
import { isPlainArray } from "../values/elements.js";
import { flatten, unflatten } from "../values/nest.js";
import type { Structure } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { applyAll } from "./apply.js";
import { conform, type Signature, type Specs, toSignature, toValue } from "./signature.js";

export type HostCallback = (...inputs: never[]) => unknown;

/** How to differentiate a callback. */
export interface HostGradient {
  /** As the user gave it. */
  readonly rule: "auto" | HostCallback;
  /** Of the tensors that the callback takes. */
  readonly inputs: readonly Spec[];
  /** Makes the callback of the gradient. */
  readonly derive: (host: CallbackHost) => CallbackHost;
}

/** A user's callback or a gradient of one, and how its tensors are arranged. */
export class CallbackHost extends Host {
  /** The user's callback: itself, or the one that it is a gradient of. */
  readonly origin: CallbackHost;
  #gradient: CallbackHost | undefined;

  constructor(
    readonly callback: HostCallback,
    name: string | undefined,
    /** Of the list of arguments. */
    readonly inputs: Structure,
    readonly outputs: Signature<Spec>,
    readonly differentiation?: HostGradient,
    /** The one that it is the gradient of. */
    primal?: CallbackHost,
  ) {
    super(primal?.id ?? newHostId(), primal ? primal.order + 1 : 0, name);
    this.origin = primal?.origin ?? this;
  }

  get title(): string {
    return this.name ?? this.callback.name;
  }

  get isDifferentiable(): boolean {
    return this.differentiation !== undefined;
  }

  get gradient(): CallbackHost {
    return (this.#gradient ??= this.differentiation!.derive(this));
  }

  call(inputs: readonly Tensor[]): unknown {
    return Reflect.apply(this.callback, undefined, unflatten(this.inputs, inputs) as unknown[]);
  }

  results(returned: unknown): Tensor[] {
    const { structure, leaves } = this.outputs;
    if (leaves.length === 0) return [];
    const isBare =
      structure.kind === "array" && structure.items.length === 1 && !Array.isArray(returned);
    const rules = { label: this.label, root: "the result", shapes: "fit" } as const;
    return conform(isBare && returned !== undefined ? [returned] : returned, this.outputs, rules);
  }
}

export interface HostCall {
  name?: string;
  stateful?: boolean;
  gradient?: Omit<HostGradient, "inputs">;
}

/** Gives the results in the structure of `outputs`, or if there are none, the node while tracing. */
export function applyHost(
  callback: HostCallback,
  inputs: readonly unknown[],
  outputs: Specs,
  { name, stateful, gradient }: HostCall,
): unknown {
  const given = inputs.map((input) => (isPlainArray(input) ? toValue(input, "host") : input));
  const { structure, leaves } = flatten(given, "leaves", "host", "inputs");
  const signature = toSignature(outputs, "host", "outputs");
  const tensors = leaves.map((leaf) => toValue(leaf, "host"));
  const differentiation = gradient && { ...gradient, inputs: tensors.map(specOf) };
  const token = new CallbackHost(callback, name, structure, signature, differentiation);
  // An eager call happens whether or not its results are used.
  const op = stateful === false && scope ? ops.PyFuncStateless : ops.PyFunc;
  const attrs = { token, Tout: signature.leaves };

  const node = scope && addNode(op, tensors, attrs, { name });
  const results = node ? node.outputs : applyAll(op, tensors, attrs);
  return signature.leaves.length > 0 ? unflatten(signature.structure, results) : node;
}
