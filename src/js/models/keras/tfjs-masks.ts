// Masks in a model that TensorFlow.js made. There only recurrent layers and Softmax heed a mask, and one
// whose input has none gets the last that any layer saw. Along a chain of layers that is followed here.
// Where it would be the mask of another branch or another length, the layer is refused.
import type { Tensor } from "../../index.js";
import * as nn from "../../nn/index.js";
import type { Config } from "./config.js";
import { leavesOf, mapLeaves } from "./graph.js";
import { type Arguments, type Made, partsIn } from "./part.js";

const RECURRENT = /^(RNN|SimpleRNN|GRU|LSTM|Bidirectional)$/;
const AS_IN_KERAS = /^(InputLayer|Embedding|Masking|Concatenate)$/;
const PASSING =
  /^(Dense|Activation|P?ReLU|(Batch|Layer)Normalization|GaussianNoise|\w*Dropout(1D)?|TimeDistributed)$/;

/** Gives the function that makes each layer of the model `json` treat masks in that way. */
export function tfjsMasks(json: unknown): (config: Config, made: Made) => Made {
  const text = JSON.stringify(json);
  if (!/"mask_zero":true|"class_name":"Masking"/.test(text)) return (_, made) => made;
  const isChain = !text.includes('"inbound_nodes"');
  // An initial state lingers as a mask does.
  let hasResumed = false;

  return (config, made) => {
    const { className, context } = config;
    const refuse = (what: string) =>
      context.refused.add(
        `${what} that TensorFlow.js leaves over from another layer for ${config}`,
      );
    const call = made.call ?? (({ inputs }: Arguments) => made.module.call(inputs));
    const wrapped = (made.inner ?? []).flatMap(({ of }) => partsIn(of));
    const wrapsRecurrent = wrapped.some((part) => RECURRENT.test(part.config.className));
    if (className === "Softmax" || (className === "TimeDistributed" && wrapsRecurrent))
      refuse("the mask");
    if (AS_IN_KERAS.test(className)) return made;

    function recurrent(args: Arguments): unknown {
      const [x, ...state] = leavesOf(args.inputs) as Tensor[];
      if (!nn.maskOf(x)) refuse("the mask");
      if (hasResumed) refuse("the initial state");
      hasResumed ||= state.length > 0;
      return call(args);
    }

    function other(args: Arguments): unknown {
      const mask = nn.maskOf(args.inputs);
      const unmasked = (x: unknown) => nn.withMask(x as Tensor, undefined);
      const y = call(made.layers ? args : { inputs: mapLeaves(args.inputs, unmasked) as never });
      const passes = mask && (isChain || PASSING.test(className));
      return mapLeaves(y, (leaf) => {
        const { rank, dims } = leaf as Tensor;
        const hasSteps = passes && rank > 2 && dims![1] === mask.dims![1];
        return nn.withMask(leaf as Tensor, hasSteps ? mask : undefined);
      });
    }
    return { ...made, call: RECURRENT.test(className) ? recurrent : other };
  };
}
