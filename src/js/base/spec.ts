// Specs: a dtype and a shape of which parts may be unknown.
import { maxRank } from "../generated/schema.js";
import {
  checkDType,
  CODES,
  type DType,
  dtypeOf,
  isFloatCode,
  isInexactCode,
  isHandle,
} from "./dtype.js";
import { checkOptions, checkType, describe, invalid } from "./errors.js";
import { DESCRIBE, INSPECT } from "./symbols.js";

declare const brand: unique symbol;

/** The type of `unknown`. It can stand where a size or a shape does. */
export type Unknown = number & readonly number[] & { readonly [brand]: true };

/** Sizes, outermost first. While tracing, any of them may be `unknown`, and so may the whole. */
export type Shape = readonly number[];

/** A shape as the core has it: -1 is any size, and null any rank. */
export type Dims = readonly number[] | null;

export function refuseUnknown(): never {
  throw invalid(
    "this size is not known while tracing, so it cannot be used as a number; " +
      "use x.dim(axis) or shape(x), which are tensors, or give the size in the spec",
  );
}

function makeUnknown(): Unknown {
  const value = Object.defineProperties(
    {},
    {
      [Symbol.toPrimitive]: {
        value: (hint: string) => (hint === "string" ? "unknown" : refuseUnknown()),
      },
      [DESCRIBE]: { value: () => "a size that is unknown while tracing" },
      [INSPECT]: { value: () => "unknown" },
      toJSON: { value: () => null },
    },
  );
  // As the shape of a tensor of any rank, it must not pass for an empty array.
  const arrayKeys = ["length", "at", "slice", "map", "reduce", Symbol.iterator];
  for (const key of [...arrayKeys, ...Array(maxRank).keys()]) {
    Object.defineProperty(value, key, { get: refuseUnknown });
  }
  return Object.freeze(value) as Unknown;
}

/** A size, rank or shape that is not known while tracing. Using it as a number throws. */
export const unknown: Unknown = makeUnknown();

/** What tensors and specs share. */
export abstract class Shaped {
  /** The type of the elements. */
  declare readonly dtype: DType;
  /** @internal For a handle, this is the shape of what it holds. */
  declare readonly dims: Dims;
  /** @internal The core's number for the dtype. */
  declare readonly code: number;
  /** @internal For a handle, the number for the dtype that it holds; else 0. */
  declare readonly held: number;

  /** @internal */
  constructor(code: number, dims: Dims, held = 0) {
    this.dtype = dtypeOf(code);
    this.dims = dims;
    this.code = code;
    this.held = held;
  }

  /** The size along each axis. */
  get shape(): Shape {
    return this.dims?.map((size) => (size < 0 ? unknown : size)) ?? unknown;
  }

  /** The number of axes. */
  get rank(): number {
    return this.dims?.length ?? unknown;
  }

  /** The number of elements. */
  get size(): number {
    return this.dims && !this.dims.includes(-1) ? sizeOf(this.dims) : unknown;
  }

  /** @internal */
  [DESCRIBE](): string {
    return specText(this);
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** Stands for every tensor of one dtype whose shape fits. Made by `spec`. */
export class Spec extends Shaped {
  /** The name of the argument that it stands for. */
  readonly name: string | undefined;

  /** @internal */
  constructor(code: number, dims: Dims, held = 0, name?: string) {
    super(code, dims, held);
    this.name = name;
  }

  /** Such as `float32[null,784]`. */
  override toString(): string {
    return specText(this);
  }

  /** @internal */
  override [DESCRIBE](): string {
    return `the spec ${this}`;
  }
}

export const MAX_SIZE = 2 ** 31 - 1;

export function sizeOf(dims: readonly number[]): number {
  let size = 1;
  for (let i = 0; i < dims.length; i++) size *= dims[i];
  return size;
}

export function specText(x: Shaped): string {
  const { code, dtype, dims, held } = x;
  const shape = `[${dims?.map((size) => (size < 0 ? "null" : size)) ?? "..."}]`;
  if (!isHandle(code)) return dtype + shape;
  return held ? `${dtype}<${dtypeOf(held)}${shape}>` : dtype;
}

/** A shape in which null or `unknown` is any size, or in the place of the whole, any rank. */
export type PartialShape = readonly (number | null)[] | null;

export function toDims(label: string, shape: PartialShape): Dims {
  if (shape === null || shape === unknown) return null;
  if (!Array.isArray(shape)) {
    throw invalid(`${label}: a shape is an array of sizes, or null, got ${describe(shape)}`);
  }
  if (shape.length > maxRank) {
    throw invalid(`${label}: rank ${shape.length} is above the limit of ${maxRank}`);
  }
  const dims = new Array<number>(shape.length);
  for (let i = 0; i < dims.length; i++) dims[i] = toSize(label, shape[i]);
  return dims;
}

function toSize(label: string, size: number | typeof unknown | null): number {
  if (size === null || size === unknown) return -1;
  const number = size as number;
  if (Number.isInteger(number) && number >= 0 && number <= MAX_SIZE) return number | 0;
  throw invalid(
    `${label}: a size is a whole number from 0 to ${MAX_SIZE}, or null, got ${describe(size)}`,
  );
}

/** Describes tensors, by default of float32. A size of null is any size, a shape of null any rank. */
export function spec(
  shape: PartialShape,
  dtype: DType = "float32",
  options?: { name?: string },
): Spec {
  checkDType("spec", dtype);
  checkOptions("spec", options, ["name"]);
  checkType("spec", "name", options?.name, "string");
  return new Spec(CODES[dtype], toDims("spec", shape), 0, options?.name);
}

export const specOf = (x: Shaped): Spec => new Spec(x.code, x.dims, x.held);

/** Whether every tensor that is `x` is also `general`. */
export function fits(x: Shaped, general: Shaped): boolean {
  if (x.code !== general.code || (general.held && x.held !== general.held)) return false;
  const { dims } = general;
  if (!dims) return true;
  return x.dims?.length === dims.length && x.dims.every((n, i) => dims[i] < 0 || n === dims[i]);
}

/** Whether some tensor has both shapes. */
export function shapesAgree(a: Dims, b: Dims): boolean {
  if (!a || !b) return true;
  return a.length === b.length && a.every((n, i) => n < 0 || b[i] < 0 || n === b[i]);
}

/** The most specific spec that both fit. They have one dtype. */
export function join(a: Shaped, b: Shaped): Spec {
  if (a.held && a.held !== b.held) return new Spec(a.code, null);
  const same = a.dims && a.dims.length === b.dims?.length;
  return new Spec(a.code, same ? a.dims!.map((n, i) => (n === b.dims![i] ? n : -1)) : null, a.held);
}

export const isFloat = (x: Shaped): boolean => isFloatCode(x.code);

/** Whether it is of floats or of complex numbers, which are what has gradients. */
export const isInexact = (x: Shaped): boolean => isInexactCode(x.code);
