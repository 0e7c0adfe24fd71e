// What the rewrites of TensorFlow's gradient ops share.
import { type Tensor, vjp } from "../../../index.js";

/** The gradient of `f` at `x`, given that of its result. */
export const backprop = (f: (x: Tensor) => Tensor, x: Tensor, upstream: Tensor): Tensor =>
  vjp(f, x)[1](upstream)[0];
