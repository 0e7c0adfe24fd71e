// A NodeDef from a file, with typed access to its attributes, as it is lowered to the core's ops.
import {
  DefunError,
  type DType,
  type Graph,
  type LookupTable,
  type Spec,
  type Tensor,
  type Variable,
} from "../../index.js";
import {
  addNode,
  applyAll,
  type AttrInfo,
  type Attrs,
  type Dims,
  type Op,
  scope,
  type Shaped,
} from "../../internal.js";
import { dimsOf, dtypeOf, typeNumber } from "../format/dtypes.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import { blank, type Message, text } from "../format/protobuf.js";
import { specIn, tensorOf } from "../format/tensors.js";
import { type RawTensor, readConstant } from "../format/values.js";
import type { Definition, NodeDef } from "./definition.js";
import type { CellState } from "./flow/arrays.js";
import type { SavedGradient } from "./gradients.js";

/** A node's outputs: one, a list, or several by TensorFlow's names and in its order. */
export type Outputs = Tensor | readonly Tensor[] | Record<string, Tensor | readonly Tensor[]>;

/** Builds an op of TensorFlow's that the core lacks, or has in another form. */
export type Rewrite = (node: ImportedNode, ...inputs: Tensor[]) => Outputs;
export type Rewrites = Record<string, Rewrite>;

/** What nodes may need from the rest of a model. */
export interface ModelContext {
  /** What messages call the model's file. */
  file: string;
  /** That of defun's additions to the format; none or 0 if defun did not write the file. */
  formatVersion?: number;
  /** The attributes of the op that a saved host op becomes. */
  hostAttrs(node: NodeDef): Attrs;
  /** The table that a node makes, which is the same at each call. */
  table(node: NodeDef): LookupTable;
  /** The content of the asset that has this path, and what messages call it. */
  asset(path: string): { bytes: Uint8Array; origin: string };
  /** The function that the file holds as the gradient of a node. */
  savedGradient?(node: NodeDef): SavedGradient | undefined;
  /** The entries of the checkpoint, while a saver runs. */
  readonly restoring?: ReadonlyMap<string, RawTensor>;
}

/** The part of `Library` that nodes use to call functions. */
export interface Functions {
  readonly model: ModelContext;
  definition(name: string): Definition;
  declaredShapes(name: string): (Message<"Shape"> | undefined)[];
  parameterSpecs(name: string, inputs: readonly Shaped[]): Spec[];
  unsupported(definition: Definition): string[];
  inline(definition: Definition, inputs: readonly Tensor[]): Tensor[];
  graph(name: string, specs: readonly Spec[], results?: () => Spec[]): Graph;
  counter(start: readonly bigint[]): Variable;
}

const NO_ATTR = blank("Attr");

export class ImportedNode {
  constructor(
    readonly def: NodeDef,
    readonly library: Functions,
    /** The TensorArray or stack that it works on. */
    readonly cell?: CellState,
  ) {}

  attr(name: string) {
    return this.def.attrs.get(name) ?? NO_ATTR;
  }

  int(name: string, fallback: number): number {
    return Number(this.attr(name).i ?? fallback);
  }

  /** An attribute that says how many nodes or outputs to make. */
  count(name: string, fallback = 0): number {
    const count = this.int(name, fallback);
    checkLimit(name, count, LIMITS.parts, "parts");
    return count;
  }

  float(name: string, fallback: number): number {
    return this.attr(name).f ?? fallback;
  }

  text(name: string, fallback = ""): string {
    const { s } = this.attr(name);
    return s ? text(s) : fallback;
  }

  dtype(name: string, fallback?: DType): DType {
    return dtypeOf(this.attr(name).type ?? typeNumber(fallback ?? "")) as DType;
  }

  dtypes(name: string): DType[] {
    return this.attr(name).list?.type.map((type) => dtypeOf(type) as DType) ?? [];
  }

  /** The shape of an output, as far as the file gives it. */
  declaredDims(index: number): Dims {
    const shape = this.attr("_output_shapes").list?.shape[index];
    return shape ? dimsOf(shape) : null;
  }

  /** The node's one output, with the rank that the file gives it where inference could find none. */
  asDeclared(output: Tensor): Tensor {
    const dims = this.declaredDims(0);
    return output.dims || !dims ? output : output.ensureShape(dims.map(() => null));
  }

  /** An input that has the rank of the node's output, which must be known. */
  ranked(input: Tensor): Tensor {
    const x = this.asDeclared(input);
    if (x.dims) return x;
    throw new DefunError("Unimplemented", `defun has no ${this.def.op} of an unknown rank`);
  }

  /** The specs that a list of types and a list of shapes give. */
  specs(types: string, shapes: string): Spec[] {
    const known = this.attr(shapes).list?.shape ?? [];
    const any = { dims: [], unknownRank: true };
    return this.attr(types).list?.type.map((type, i) => specIn(type, known[i] ?? any)) ?? [];
  }

  /** Format 1 wrote the core's ops as they were, even those that TensorFlow understands otherwise. */
  get isOfFormat1(): boolean {
    return this.library.model.formatVersion === 1;
  }

  get channelsFirst(): boolean {
    return this.text("data_format").startsWith("NC");
  }

  #value({ name, kind }: AttrInfo, inputs: readonly Tensor[]): Attrs[string] {
    if (!this.def.attrs.has(name)) return undefined;
    const attr = this.attr(name);
    switch (kind) {
      case "int":
        return attr.i;
      case "bool":
        return attr.b;
      case "float":
        return attr.f;
      case "string":
        return attr.s;
      case "choice":
        return this.text(name);
      case "dtype":
        return this.dtype(name);
      case "ints":
        return attr.list?.i as number[] | undefined;
      case "tensor":
        return tensorOf(readConstant(attr.tensor ?? blank("Tensor")));
      case "shape":
        return specIn(this.attr("dtype").type ?? typeNumber(inputs[0]?.dtype), attr.shape);
      default:
        return undefined;
    }
  }

  /** Applies `op` under this node's name, with those of its attributes that `op` has too. */
  lowerTo(op: Op, inputs: readonly Tensor[], overrides?: Attrs): Tensor[] {
    const own = op.info.attrs.map((info) => [info.name, this.#value(info, inputs)]);
    const attrs = { ...Object.fromEntries(own), ...overrides };
    if (!scope) return applyAll(op, inputs, attrs);
    const { name } = this.def;
    // A function captures the tables that it names, and what its custom gradients close over.
    const passesCaptures = op.info.kind === "call";
    return addNode(op, inputs, attrs, { name, source: `node ${name}`, passesCaptures }).outputs;
  }
}
