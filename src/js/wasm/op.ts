// The core's ops, by TensorFlow's names.
import { type opKinds, opNames } from "../generated/schema.js";
import { checked, core, readString } from "./runtime.js";

/** An input or output; see `df_arg`. `dtypes` has a bit for each dtype's code. */
export interface ArgInfo {
  readonly name: string;
  readonly dtypes: number;
  readonly type?: string;
  readonly count?: string;
  readonly mixed?: true;
}

/** See `df_attr_def`. */
export interface AttrInfo {
  readonly name: string;
  readonly kind:
    | "int"
    | "bool"
    | "dtype"
    | "choice"
    | "float"
    | "string"
    | "ints"
    | "tensor"
    | "shape"
    | "specs"
    | "function"
    | "functions"
    | "host";
  readonly choices?: string;
  readonly fallback?: number;
  readonly required?: true;
}

export interface OpInfo {
  readonly label: string;
  /** See `df_op_kind`. */
  readonly kind: (typeof opKinds)[number];
  readonly inputs: readonly ArgInfo[];
  readonly outputs: readonly ArgInfo[];
  readonly attrs: readonly AttrInfo[];
  /** 0 if it is pure, 1 if it reads state, 2 if it writes. */
  readonly effects: number;
  /** Whether it may suspend, and so runs only in a graph. */
  readonly awaited: boolean;
  readonly differentiable: boolean;
}

export type OpName = (typeof opNames)[number];

export class Op {
  #info: OpInfo | undefined;

  constructor(
    readonly id: number,
    readonly name: OpName,
  ) {}

  /** Its descriptor. */
  get info(): OpInfo {
    if (this.#info) return this.#info;
    const text = checked(core.describeOp(this.id));
    this.#info = JSON.parse(readString(text)) as OpInfo;
    core.release(text);
    return this.#info;
  }

  /** What errors call it. */
  get label(): string {
    return this.info.label;
  }
}

export const ops = Object.setPrototypeOf(
  Object.fromEntries(opNames.map((name, id) => [name, new Op(id, name)])),
  null,
) as Readonly<Record<OpName, Op>>;
