// The floats of some tensors, counted as the elements of one vector.
import type { DType } from "../../base/dtype.js";
import { describe, invalid } from "../../base/errors.js";
import { isFloat, isInexact } from "../../base/spec.js";
import { toIndices } from "../../dispatch/convert.js";
import { knownShape } from "../../ops/arguments.js";
import { sub } from "../../ops/arithmetic.js";
import { range } from "../../ops/creation.js";
import { expandDims, reshape } from "../../ops/layout.js";
import { oneHot } from "../../ops/like.js";
import { prod } from "../../ops/reduce.js";
import { plus, type Size } from "../../ops/size-arithmetic.js";
import { shape } from "../../ops/sizes.js";
import { slice } from "../../ops/slicing.js";
import type { Tensor } from "../../values/tensor.js";
import { staged } from "../callbacks.js";
import { addBatched } from "../vmap/batched.js";

/** One tensor. If it is not of floats it has no dtype here, and counts for nothing. */
interface Part {
  readonly shape: Tensor;
  readonly dtype: DType | undefined;
  readonly size: Size;
}

/** A unit vector, as a tensor for each part that is of floats. */
export type Unit = (Tensor | undefined)[];

const product = (sizes: readonly number[]) => sizes.reduce((a, b) => a * b, 1);

/** How many floats there are; Infinity if that is not known. */
export const knownCount = (tensors: readonly Tensor[]): number =>
  tensors.filter(isFloat).reduce((sum, x) => sum + product(knownShape(x) ?? [Infinity]), 0);

/** The part that `x` is without its first `skipped` axes. */
function partOf(label: string, x: Tensor, skipped: number): Part {
  if (isInexact(x) && !isFloat(x)) {
    throw invalid(`${label}: ${describe(x)} is complex; use its real and imaginary parts`);
  }
  const sizes = x.dims?.slice(skipped);
  const isKnown = sizes && !sizes.includes(-1);
  const vector = isKnown ? toIndices(sizes, label) : slice(shape(x), [skipped]);
  if (!isFloat(x)) return { shape: vector, dtype: undefined, size: 0 };
  return { shape: vector, dtype: x.dtype, size: isKnown ? product(sizes) : prod(vector) };
}

export class Basis {
  readonly #offsets: Size[] = [0];

  private constructor(
    readonly label: string,
    readonly parts: readonly Part[],
  ) {
    for (const { size } of parts) this.#offsets.push(plus(this.#count, size));
  }

  static of(label: string, tensors: readonly Tensor[]): Basis {
    return new Basis(
      label,
      tensors.map((x) => partOf(label, x, 0)),
    );
  }

  /** Of one row of each of `stacks`. */
  static ofRows(label: string, stacks: readonly Tensor[]): Basis {
    return new Basis(
      label,
      stacks.map((x) => partOf(label, x, 1)),
    );
  }

  get #count(): Size {
    return this.#offsets.at(-1)!;
  }

  #unitAt(index: Tensor): Unit {
    return this.parts.map(
      ({ shape, dtype, size }, i) =>
        dtype && reshape(oneHot(sub(index, this.#offsets[i]), size, { dtype }), shape),
    );
  }

  /** Stacks what `callback` gives for each unit vector. All are of one run, and share its effects. */
  map(name: string, callback: (unit: Unit) => Tensor[]): Tensor[] {
    const { label } = this;
    const size = this.#count;
    if (size === 1) return callback(this.#unitAt(toIndices(0, label))).map((y) => expandDims(y, 0));
    const build = () =>
      addBatched(
        { label, name, size, inputs: [range(toIndices(size, label))], sharesEffects: true },
        ([index]) => callback(this.#unitAt(index)),
      );
    return staged(label, [], build)() as Tensor[];
  }

  /** The rows of a result of `map` that are for one part, as a matrix. */
  rowsFor(part: number, stack: Tensor): Tensor {
    const matrix = reshape(stack, [this.#count, -1]);
    if (this.parts.length === 1) return matrix;
    return slice(matrix, [this.#offsets[part], 0], [this.parts[part].size, -1]);
  }
}
