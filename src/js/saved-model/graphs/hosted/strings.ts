// What the hosted ops on strings share.
import { type DType, Spec, type Tensor } from "../../../index.js";
import { CODES, type Dims } from "../../../internal.js";
import type { RawTensor } from "../../format/values.js";
import type { HostedNode } from "./hosted-op.js";

/** In `dims`, -1 is any size. */
export const specWith = (dtype: DType, dims: Dims = null): Spec => new Spec(CODES[dtype], dims);

export const stringsOf = (x: RawTensor) => x.elements as Uint8Array[];

/** An op whose `output` has `f` of each string of `x`. */
export const mapStrings = (x: Tensor, f: (bytes: Uint8Array) => Uint8Array): HostedNode => ({
  inputs: [specWith("string")],
  outputs: { output: specWith("string", x.dims) },
  kernel: (input) => [{ ...input, elements: stringsOf(input).map((bytes) => f(bytes)) }],
});
