// Layers that apply another along time.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { checkOptions, choice, describe, invalid } from "../../internal.js";
import { Layer, Module } from "../module.js";
import { fix } from "../settings.js";
import { checkedMask, maskOf, setMask } from "./masking.js";
import { Recurrent, type RecurrentCallOptions } from "./recurrent.js";
import { leadingSizes, rankedInput } from "./weights.js";

const MERGES = {
  concat: (a: Tensor, b: Tensor) => [df.concat([a, b], -1)],
  sum: (a: Tensor, b: Tensor) => [a.add(b)],
  multiply: (a: Tensor, b: Tensor) => [a.mul(b)],
  average: (a: Tensor, b: Tensor) => [a.add(b).div(2)],
  none: (a: Tensor, b: Tensor) => [a, b],
};

type MergeMode = "concat" | "sum" | "multiply" | "average" | "none";

export interface BidirectionalOptions<Mode extends MergeMode = MergeMode> {
  /** How the two outputs become one; "concat" by default. With "none" it gives an array of both. */
  merge?: Mode;
  /** The layer that goes the other way. By default, one with the same settings. */
  backwardLayer?: Recurrent;
}

/**
 * Runs a recurrent layer in both directions. The states that it takes and gives are the forward
 * layer's and then the backward layer's. In sequences, a masked step gives zeros.
 */
export class Bidirectional<
  WithState extends boolean = false,
  const Mode extends MergeMode = "concat",
> extends Layer<
  TensorLike,
  Mode extends "none" ? Tensor[] : WithState extends true ? Tensor[] : Tensor,
  RecurrentCallOptions
> {
  declare readonly forwardLayer: Recurrent<WithState>;
  declare readonly backwardLayer: Recurrent;
  declare readonly merge: MergeMode;

  constructor(layer: Recurrent<WithState>, options: BidirectionalOptions<Mode> = {}) {
    super();
    const label = "Bidirectional";
    checkOptions(label, options, ["merge", "backwardLayer"]);
    for (const given of [layer, options.backwardLayer ?? layer]) {
      if (given instanceof Recurrent) continue;
      throw invalid(`${label}: expected a SimpleRNN, a GRU or an LSTM, got ${describe(given)}`);
    }
    const { backwardLayer = layer.reversed() } = options;
    const isOpposite =
      backwardLayer.goBackwards !== layer.goBackwards &&
      backwardLayer.returnSequences === layer.returnSequences &&
      backwardLayer.returnState === layer.returnState;
    if (!isOpposite) {
      throw invalid(
        `${label}: the two layers must differ in goBackwards, and agree in returnSequences and returnState`,
      );
    }
    const merge = choice(label, "merge", options.merge, Object.keys(MERGES) as MergeMode[]);
    fix<Bidirectional<WithState, Mode>>(this, { forwardLayer: layer, backwardLayer, merge });
  }

  /** @internal */
  protected override get callOptions(): readonly string[] {
    return ["initialState", "mask"];
  }

  /** @internal What it gives for the steps `y`, of which a mask `keeps` some. */
  protected masked(y: Tensor, keeps: Tensor): Tensor {
    return df.where(keeps, y, 0);
  }

  protected override forward(
    x: TensorLike,
    { initialState, mask = maskOf(x) }: RecurrentCallOptions,
  ) {
    const { forwardLayer, backwardLayer } = this;
    const states = initialState && [initialState].flat();
    const run = (layer: Recurrent, from: number, to?: number) =>
      [layer.call(x, { initialState: states?.slice(from, to), mask })].flat();
    const [ahead, ...firstState] = run(forwardLayer, 0, forwardLayer.stateCount);
    const [behind, ...secondState] = run(backwardLayer, forwardLayer.stateCount);
    const { returnSequences } = forwardLayer;
    let outputs = MERGES[this.merge](ahead, returnSequences ? behind.reverse(1) : behind);
    if (returnSequences && mask !== undefined) {
      const keeps = checkedMask("Bidirectional", mask, ahead, 2);
      const inOrder = (forwardLayer.goBackwards ? keeps.reverse(1) : keeps).expandDims(-1);
      outputs = outputs.map((y) => setMask(this.masked(y, inOrder), maskOf(x) && keeps));
    }
    const all = [...outputs, ...firstState, ...secondState];
    return (all.length === 1 ? all[0] : all) as never;
  }
}

/** `x` with its first two axes as one. */
function withoutTime(x: Tensor): Tensor {
  const rest = leadingSizes(x, x.rank).slice(2);
  return x.reshape([df.mul(x.dim(0), x.dim(1)), ...rest]);
}

/** Applies one module to each step of [batch, time, ...], as to a batch of them all. */
export class TimeDistributed extends Layer {
  declare readonly layer: Module;

  constructor(layer: { call(x: never): unknown }) {
    super();
    if (!(layer instanceof Module)) {
      throw invalid(`TimeDistributed: expected a module, got ${describe(layer)}`);
    }
    fix<TimeDistributed>(this, { layer });
  }

  protected override forward(x: TensorLike): Tensor {
    const [input, mask] = [rankedInput("TimeDistributed", x), maskOf(x)];
    if (input.rank < 3) {
      throw invalid(
        `TimeDistributed: the input must be [batch, time, ...], got ${describe(input)}`,
      );
    }
    const withTime = (y: Tensor) =>
      y.reshape([...leadingSizes(input, 2), ...leadingSizes(y, y.rank).slice(1)]);
    const result = this.layer.call(setMask(withoutTime(input), mask && withoutTime(mask)));
    const inner = maskOf(result);
    // If the module has used up the mask of each step, a step that had nothing in it is masked.
    const outer = mask && mask.rank > 2 ? mask.any([...mask.dims!.keys()].slice(2)) : mask;
    return setMask(
      withTime(rankedInput("TimeDistributed", result)),
      inner ? withTime(inner) : outer,
    );
  }
}
