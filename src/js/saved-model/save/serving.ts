// The top-level graph, which TensorFlow Serving runs in a session: a node for each variable, table,
// asset and constant, a saver, an initializer, and a call for each signature.
import type { Spec, Variable } from "../../index.js";
import type { Shaped, Trace } from "../../internal.js";
import { shapeOf, typeNumber } from "../format/dtypes.js";
import { INIT_SIGNATURE } from "../format/names.js";
import type { MessageInit } from "../format/protobuf.js";
import {
  constantNode,
  Namer,
  node,
  type NodeInit,
  rawStrings,
  shapesAttr,
  textAttr,
  typeAttr,
  typesAttr,
} from "./nodes.js";

const SAVER_VERSION = 2;

/** A node's name, and the spec of its output. */
export type Output = readonly [name: string, spec: Shaped];

const infoOf = (name: string, { dtype, dims }: Shaped): MessageInit<"TensorInfo"> => ({
  name,
  dtype: typeNumber(dtype),
  shape: shapeOf(dims),
});

export class ServingGraph {
  readonly nodes: NodeInit[] = [];
  readonly signatures = new Map<string, MessageInit<"SignatureDef">>();
  readonly #namer = new Namer();
  readonly #variables: { name: string; key: string; dtype: string }[] = [];
  readonly #initializers: string[] = [];

  /** Adds the node that `make` builds under a unique name based on `wanted`, and gives that name. */
  add(wanted: string, make: (name: string) => NodeInit): string {
    const name = this.#namer.take(wanted);
    this.nodes.push(make(name));
    return name;
  }

  /** `key` is its entry in the checkpoint. */
  addVariable(variable: Variable, key: string): string {
    const { dtype, resource } = variable;
    const attrs = { dtype: typeAttr(dtype), shape: { shape: shapeOf(resource.dims) } };
    const name = this.add(variable.name, (name) =>
      node(name, "VarHandleOp", [], { ...attrs, shared_name: textAttr(name) }),
    );
    this.#variables.push({ name, key, dtype });
    return name;
  }

  #addCall(wanted: string, f: string, inputs: readonly Output[], outputs: readonly Spec[]): string {
    const attrs = {
      f: { func: { name: f } },
      Tin: typesAttr(inputs.map(([, spec]) => spec)),
      Tout: typesAttr(outputs),
      _output_shapes: shapesAttr(outputs),
    };
    const edges = inputs.map(([name]) => name);
    return this.add(wanted, (name) => node(name, "StatefulPartitionedCall", edges, attrs));
  }

  addInitializer(f: string, inputs: readonly Output[]): void {
    this.#initializers.push(`^${this.#addCall("fill_table", f, inputs, [])}`);
  }

  /** `trace` is that of a signature, and was written as the function `f`. */
  addSignature(name: string, trace: Trace, f: string, captures: readonly Output[]): void {
    const fed = trace.inputs.leaves.map((spec) => {
      const attrs = { dtype: typeAttr(spec.dtype), shape: { shape: shapeOf(spec.dims) } };
      const make = (own: string) => node(own, "Placeholder", [], attrs);
      return [this.add(`${name}_${spec.name}`, make), spec] as const;
    });
    const { leaves } = trace.outputs!;
    const call = this.#addCall(name, f, [...fed, ...captures], leaves);
    this.signatures.set(name, {
      inputs: fed.map(([node, spec]) => [spec.name!, infoOf(`${node}:0`, spec)] as const),
      outputs: leaves.map((spec, i) => [spec.name!, infoOf(`${call}:${i}`, spec)] as const),
      method: "tensorflow/serving/predict",
    });
  }

  /** Ends the graph with its initializer and its saver. There is at least one variable. */
  finish(): MessageInit<"SaverDef"> {
    const add = (wanted: string, ...rest: [string, string[], Parameters<typeof node>[3]?]) =>
      this.add(wanted, (name) => node(name, ...rest));
    const initializer = { name: add("initialize", "NoOp", this.#initializers) };
    this.signatures.set(INIT_SIGNATURE, { outputs: [[INIT_SIGNATURE, initializer]] });

    const variables = this.#variables;
    const [filename, ...lists] = [
      rawStrings(["model"], []),
      rawStrings(variables.map(({ key }) => key)),
      rawStrings(variables.map(() => "")),
    ].map((value) => this.add("saver", (name) => constantNode(name, value)));
    const dtypes = { dtypes: typesAttr(variables) };
    const saved = add("saved_values", "RestoreV2", [filename, ...lists], dtypes);
    const assigns = variables.map(({ name, dtype }, i) =>
      add("assign", "AssignVariableOp", [name, `${saved}:${i}`], { dtype: typeAttr(dtype) }),
    );
    const reads = variables.map(({ name, dtype }) =>
      add("read", "ReadVariableOp", [name], { dtype: typeAttr(dtype) }),
    );
    const write = add("write", "SaveV2", [filename, ...lists, ...reads], dtypes);
    return {
      filename: `${filename}:0`,
      save: `${add("save", "Identity", [filename, `^${write}`], { T: typeAttr("string") })}:0`,
      restore: add(
        "restore",
        "NoOp",
        assigns.map((name) => `^${name}`),
      ),
      version: SAVER_VERSION,
    };
  }
}
