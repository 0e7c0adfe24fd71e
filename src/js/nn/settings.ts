// Checking the settings of layers and optimizers, and making them read-only.
import type { DType, TensorLike } from "../index.js";
import { describe, invalid } from "../internal.js";

/** Gives `target` a read-only property for each of `settings`. */
export function fix<T extends object>(target: T, settings: Partial<T>): void {
  for (const [name, value] of Object.entries(settings)) {
    // A proxy could not wrap the value of a property that is not configurable.
    const property = { value, enumerable: true, writable: false, configurable: true };
    Object.defineProperty(target, name, property);
  }
}

/** Gives the first value of a weight. */
export type Initializer = (shape: number[], options: { dtype: DType }) => TensorLike;

type Check = (label: string, name: string, value: unknown) => number;

const numberThat =
  (isAllowed: (value: number) => boolean, wanted: string): Check =>
  (label, name, value) => {
    if (Number.isFinite(value) && isAllowed(value as number)) return value as number;
    throw invalid(`${label}: ${name} must be ${wanted}, got ${describe(value)}`);
  };

export const count = numberThat((n) => Number.isInteger(n) && n > 0, "a whole number above 0");
export const positive = numberThat((n) => n > 0, "a number above 0");
export const nonNegative = numberThat((n) => n >= 0, "a number of at least 0");
export const fraction = numberThat((n) => n >= 0 && n < 1, "at least 0 and below 1");

export const finite = numberThat(() => true, "a number");
export const whole = numberThat(Number.isInteger, "a whole number");
export const margin = numberThat((n) => Number.isInteger(n) && n >= 0, "a whole number, 0 or more");

/** One size for all the axes of space, or one for each. */
export type Extent = number | readonly number[];

export function extent(label: string, name: string, value: Extent, axes: number, check = count) {
  const sizes = Array.isArray(value) && value.length === axes ? value : Array(axes).fill(value);
  return Object.freeze(sizes.map((size) => check(label, name, size)));
}

/** One whole number or an array of them, as an array. */
export const wholes = (label: string, name: string, value: number | readonly number[]) =>
  Object.freeze([value].flat().map((item) => whole(label, name, item)));
