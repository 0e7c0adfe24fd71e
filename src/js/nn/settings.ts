// Checking the settings of layers and optimizers, and making them read-only.
import { describe, invalid } from "../internal.js";

/** Gives `target` a read-only property for each of `settings`. */
export function fix<T extends object>(target: T, settings: Partial<T>): void {
  for (const [name, value] of Object.entries(settings)) {
    // A proxy could not wrap the value of a property that is not configurable.
    const property = { value, enumerable: true, writable: false, configurable: true };
    Object.defineProperty(target, name, property);
  }
}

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

/** One size for both the height and the width, or one for each. */
export type Extent = number | readonly [height: number, width: number];

export function extent(label: string, name: string, value: Extent): readonly [number, number] {
  const [height, width] = Array.isArray(value) && value.length === 2 ? value : [value, value];
  return Object.freeze([count(label, name, height), count(label, name, width)] as const);
}
