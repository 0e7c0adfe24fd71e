// Masks, which tell the real steps of a sequence from its padding. As in Keras, a mask goes with a
// tensor from layer to layer, and ends at the first layer or op that does not know what to do with it.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { conform, toSignature } from "../../internal.js";
import { Layer } from "../module.js";
import { finite, fix } from "../settings.js";
import { rankedInput } from "./weights.js";

const masks = new WeakMap<object, Tensor | undefined>();

/** The mask that a layer gave `x`, if any: bools for its leading axes, false at the padding. */
export const maskOf = (x: TensorLike): Tensor | undefined => masks.get(x as object);

/** Gives a mask to `y`, which nobody else may hold yet. */
export function setMask(y: Tensor, mask: Tensor | undefined): Tensor {
  if (!mask) return y;
  // No layer need use a mask, so it is no comparison that was forgotten.
  if (mask.node) mask.node.isUsed = true;
  masks.set(y, mask);
  return y;
}

/** For a layer whose output `y` has the same steps as its input `x`. */
export const keepMask = (x: TensorLike, y: Tensor): Tensor => setMask(y, maskOf(x));

/** `mask`, which must be bools for the first `axes` of `x`. */
export function checkedMask(label: string, mask: TensorLike, x: Tensor, axes: number): Tensor {
  const signature = toSignature(df.spec(x.shape.slice(0, axes), "bool"), label, "mask");
  return conform(mask, signature, { label, root: "mask", shapes: "check" })[0];
}

/** `x` with a mask for the layers that follow, or with `undefined`, with none. */
export function withMask(x: TensorLike, mask: TensorLike | undefined): Tensor {
  if (mask === undefined) {
    const y = df.identity(x);
    masks.set(y, undefined);
    return y;
  }
  const input = rankedInput("withMask", x);
  const bools = df.cast(mask, "bool");
  return setMask(input.identity(), checkedMask("withMask", bools, input, bools.dims?.length ?? 2));
}

/** `mask` with axes of size 1 at its end, so that it broadcasts to `x`. */
export const spreadOver = (mask: Tensor, x: Tensor): Tensor =>
  mask.rank < x.rank ? spreadOver(mask.expandDims(-1), x) : mask;

/** Masks, and zeroes, each step at which all the features are `value`, 0 by default. */
export class Masking extends Layer {
  declare readonly value: number;

  /** @internal Whether `x` has a mask, or was given none by `withMask`. */
  static isStatedFor(x: Tensor): boolean {
    return masks.has(x);
  }

  constructor(value = 0) {
    super();
    fix<Masking>(this, { value: finite("Masking", "the value", value) });
  }

  protected override forward(x: TensorLike): Tensor {
    const input = rankedInput("Masking", x);
    const mask = input.notEqual(this.value).any(-1);
    return setMask(df.where(mask.expandDims(-1), input, 0), mask);
  }
}
