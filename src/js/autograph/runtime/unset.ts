// What a variable holds when it has no value that code may use. Converted code checks each read of
// such a variable, so a temporary that is never read again costs nothing.
import { refuse } from "./refusal.js";

export class Unset {
  constructor(readonly fail: () => never) {}

  [Symbol.toPrimitive](): never {
    return this.fail();
  }
}

/** A variable that has a value for each way in which code may have been left, by that way's code. */
export class ByExit extends Unset {
  constructor(
    readonly name: string,
    readonly values: ReadonlyMap<number, unknown>,
  ) {
    super(() =>
      refuse(`${name} depends on a jump under a tensor condition; give it a value before that`),
    );
  }
}

export function read<T>(value: T): T {
  return value instanceof Unset ? value.fail() : value;
}

/** For a `let` or a `const` that is declared earlier than it was written. */
export const uninitialized = (name: string): unknown =>
  new Unset(() => {
    throw new ReferenceError(`Cannot access '${name}' before initialization`);
  });
