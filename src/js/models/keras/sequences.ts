// The recipes of the recurrent layers, their wrappers, and attention.
import * as df from "../../index.js";
import type { Tensor, TensorLike, Variable } from "../../index.js";
import { training } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { activationOf } from "./activations.js";
import { Config, isKerasOwn, type Json } from "./config.js";
import { cannotTrain } from "./graph.js";
import {
  type AnyModule,
  adopted,
  type Arguments,
  fieldOf,
  formula,
  type Inner,
  type Made,
  partsIn,
  type Recipe,
  slot,
  withMaskOf,
} from "./part.js";

type Recurrent = nn.SimpleRNN<boolean> | nn.GRU<boolean> | nn.LSTM<boolean>;

const isRecurrent = ({ module }: Made) =>
  [nn.SimpleRNN, nn.GRU, nn.LSTM].some((type) => module instanceof type);

const RECURRENT_PARAMETERS = ["inputs|sequences", "initial_state"];

/** Calls a recurrent layer as Keras does, and gives its outputs, and its mask if it also had a state. */
function stepThrough(config: Config, layer: AnyModule, args: Arguments) {
  // Keras 2 passes the initial state as further inputs.
  const [x, ...further]: Tensor[] = [args.inputs].flat(2);
  const initialState = further.length > 0 ? further : (args.initial_state as Tensor[] | undefined);
  // Given a state, Keras 3 uses only a mask that is given too, though it passes on the input's.
  const isBlind = config.context.major === 3 && initialState && !args.mask && nn.maskOf(x);
  const ys: Tensor[] = [
    layer.call(isBlind ? nn.withMask(x, undefined) : x, { initialState }),
  ].flat();
  if (isBlind) return { ys: ys.map((y) => (y.rank === 3 ? withMaskOf(x, y) : y)) };
  return { ys, resumedUnder: config.context.writer !== "tfjs" && initialState && nn.maskOf(x) };
}

/** Before the first step that is not masked Keras gives zeros, where `defun/nn` gives the initial state. */
function withoutLead(layer: Recurrent, y: Tensor, mask: Tensor): Tensor {
  const keeps = layer.goBackwards ? mask.reverse(1) : mask;
  const hasBegun = layer.returnSequences ? keeps.cast("int32").cumsum(1).greater(0) : keeps.any(1);
  return withMaskOf(y, df.where(hasBegun.expandDims(-1), y, 0));
}

/** `cell` has the options of a step: a layer's own, or those of the cell in an `RNN`. */
function recurrent(config: Config, cell: Config, kind: string): Made {
  config.oneOf("stateful", false);
  config.oneOf("time_major", false);
  config.skip("unroll");
  cell.skip("implementation", "unit_forget_bias");
  const options = {
    ...config.options("return_sequences", "return_state", "go_backwards", "zero_output_for_mask"),
    ...cell.options("use_bias", "dropout", "recurrent_dropout"),
    activation: activationOf(cell, "activation", "tanh"),
    initializer: config.context.initializer,
  };
  const gated = () => ({
    ...options,
    recurrentActivation: activationOf(cell, "recurrent_activation", "hard_sigmoid"),
  });
  const units = cell.get<number>("units");
  const module: Recurrent =
    kind === "SimpleRNN"
      ? new nn.SimpleRNN(units, options)
      : kind === "LSTM"
        ? new nn.LSTM(units, gated())
        : new nn.GRU(units, { ...gated(), resetAfter: cell.get("reset_after", false) });
  const slots = [
    slot(cell, "kernel", () => module.kernel),
    slot(cell, "recurrent_kernel", () => module.recurrentKernel, "recurrent"),
    slot(cell, "bias", () => module.bias),
  ].slice(0, module.useBias ? 3 : 2);
  function call(args: Arguments) {
    const { ys, resumedUnder } = stepThrough(config, module, args);
    return resumedUnder ? [withoutLead(module, ys[0], resumedUnder), ...ys.slice(1)] : ys;
  }
  return {
    module,
    call,
    parameters: RECURRENT_PARAMETERS,
    inner: [{ attribute: "cell", of: { slots } }],
  };
}

/** What stands for a layer that has been refused, until the error is thrown. */
const standIn = (config: Config): Made => ({ module: formula(config, (x) => x) });

/** An `RNN` of one cell. `owner` is the layer of the file that has it. */
function ofCell(config: Config, cell: Config, owner = config): Made {
  const kind = isKerasOwn(cell.entry) && /^(SimpleRNN|GRU|LSTM)Cell$/.exec(cell.className);
  if (!kind) {
    owner.refuse("cell", cell.className);
    config.skip(...Object.keys(config.json));
    return standIn(config);
  }
  const made = recurrent(config, cell, kind[1]);
  cell.skip("dtype");
  cell.finish();
  owner.untrainable.push(...cell.untrainable);
  return made;
}

/** With no state going in or out, a stack of cells is a stack of layers. */
function stacked(config: Config, stack: Config): Made {
  for (const key of ["return_state", "go_backwards"]) config.oneOf(key, false);
  const cells = stack.get<Json[]>("cells").map((entry) => new Config(entry, config.context));
  const below = new Config(
    { class_name: "RNN", config: { return_sequences: true } },
    config.context,
  );
  const layers = cells.map((cell) => ofCell(cell === cells.at(-1) ? config : below, cell, config));
  const inner = cells.map(({ className, name }, i): Inner => {
    const earlier = cells.slice(0, i).filter((cell) => cell.className === className).length;
    const group = className.replace(/(?<=[a-z])RNN|Cell/g, "_$&").toLowerCase();
    return {
      attribute: earlier > 0 ? `${group}_${earlier}` : group,
      marker: new RegExp(`/(RNNCell_${i}|${name.replace(/\W/g, ".")})/`),
      of: layers[i].inner?.[0].of ?? {},
    };
  });
  return {
    module: new nn.Sequential(layers.map(({ module }) => module)),
    parameters: RECURRENT_PARAMETERS.slice(0, 1),
    inner: [{ attribute: "cell", of: { inner: [{ attribute: "cells", of: { inner } }] } }],
  };
}

const MERGE_MODES = { concat: "concat", sum: "sum", mul: "multiply", ave: "average" } as const;

/** In TensorFlow.js a masked step repeats the output before it. */
class Bidirectional extends nn.Bidirectional<
  boolean,
  "none" | (typeof MERGE_MODES)[keyof typeof MERGE_MODES]
> {
  protected override masked(y: Tensor): Tensor {
    return y;
  }
}

const bidirectional: Recipe = (config, partOf) => {
  const changed = (entry: Json, changes: Json) => ({
    ...entry,
    shared_object_id: undefined,
    // Keras overrules this option, and `nn.Bidirectional` has its effect.
    config: { ...Object(entry.config), zero_output_for_mask: false, ...changes },
  });
  const entry: Json = Object(config.get("layer"));
  const reversed = changed(entry, { go_backwards: !Object(entry.config).go_backwards });
  const forward = partOf(changed(entry, {}));
  const backward = partOf(changed(config.get("backward_layer", reversed), {}));
  const mode = config.oneOf("merge_mode", "concat", "sum", "mul", "ave");
  if (![forward, backward].every(isRecurrent)) {
    config.refuse("layer");
    return standIn(config);
  }
  const module = new (config.context.writer === "tfjs" ? Bidirectional : nn.Bidirectional)(
    forward.module as Recurrent,
    {
      merge: config.json.merge_mode === null ? "none" : MERGE_MODES[mode],
      backwardLayer: backward.module as Recurrent,
    },
  );
  const call = (args: Arguments) => stepThrough(config, module, args).ys;
  const inner = [
    { attribute: "forward_layer", marker: /\/forward_/, of: forward },
    { attribute: "backward_layer", marker: /^(?!.*\/forward_)/, of: backward },
  ];
  return { module, call, inner, parameters: RECURRENT_PARAMETERS };
};

/** Calls `layer` on each step in turn. */
function stepByStep(layer: AnyModule, x: Tensor): Tensor {
  if (x.dims![1] < 0) throw cannotTrain("a batch norm over a number of steps that is not fixed");
  const masks = nn.maskOf(x)?.unstack({ axis: 1 });
  const steps = x.unstack({ axis: 1 });
  return df.stack(
    steps.map((step, i) => layer.call(nn.withMask(step, masks?.[i]))),
    1,
  );
}

const timeDistributed: Recipe = (config, partOf) => {
  const layer = partOf(config.get("layer"));
  const module = new nn.TimeDistributed(layer.module);
  const inner = [{ attribute: "layer", of: layer }];
  if (config.context.major === 2 && config.context.writer !== "tfjs") return { module, inner };
  // The others call the layer for each step, which only a batch norm that is learning can tell.
  const norms = partsIn(layer).filter((part) => part.module instanceof nn.BatchNorm);
  function call({ inputs }: Arguments): Tensor {
    const isLearning = training && norms.some((norm) => norm.module.trainable);
    const y = isLearning ? stepByStep(layer.module, inputs) : module.call(inputs);
    // They pass on the mask that they get, and none that the layer makes.
    return nn.withMask(y, nn.maskOf(inputs));
  }
  return { module, inner, call };
};

/** Of [batch, queries, keys], or fewer of those axes: whether all of `masks` let a query see a key. */
function allOf(...masks: (TensorLike | undefined)[]): Tensor | undefined {
  const given = masks.flatMap((mask) => (mask ? df.cast(mask, "bool") : []));
  return given.length > 0 ? given.reduce((a, b) => a.logicalAnd(b)) : undefined;
}

const earlierKeys = (query: Tensor, value: Tensor) =>
  df.range(value.dim(-2)).lessEqual(df.range(query.dim(-2)).expandDims(1));

/** It can give its weights too. */
class MultiHeadAttention extends nn.MultiHeadAttention {
  protected override get callOptions(): readonly string[] {
    return [...super.callOptions, "withScores"];
  }

  protected override forward(x: TensorLike, options: { training: boolean; withScores?: boolean }) {
    const both = this.attend(x, options);
    return (options.withScores ? both : both[0]) as Tensor;
  }
}

const multiHeadAttention: Recipe = (config) => {
  config.oneOf<unknown>("attention_axes", [1], 1);
  config.oneOf("use_gate", false);
  config.skip("query_shape", "key_shape", "value_shape");
  const [outputSize, ...further] = [
    config.get<number | number[] | undefined>("output_shape"),
  ].flat();
  if (further.length > 0) config.refuse("output_shape");
  const options = { ...config.options("value_dim:valueSize", "use_bias", "dropout"), outputSize };
  const module = new MultiHeadAttention(config.get("num_heads"), config.get("key_dim"), options);

  // Keras has an axis for the heads, which defun joins with the next.
  const split = (shape: readonly number[], axis: number) =>
    shape.flatMap((size, i) => (i === axis ? [module.heads, size / module.heads] : size));
  const inner = (["query", "key", "value", "output"] as const).map((name): Inner => {
    const weight = (field: "kernel" | "bias", axis: number) => ({
      ...slot(config, field, () => module[name]?.[field]),
      shape: ({ shape }: Variable) => split(shape, axis),
    });
    const slots =
      name === "output"
        ? [weight("kernel", 0), weight("bias", -1)]
        : [weight("kernel", 1), weight("bias", 0)];
    const marker = new RegExp(`/(attention_)?${name}/\\w+$`);
    return {
      attribute: `${name}_dense`,
      marker,
      of: { slots: slots.slice(0, module.query.useBias ? 2 : 1) },
    };
  });

  function call(args: Record<string, Tensor | undefined>) {
    const { query, value, key = value } = args as Record<string, Tensor>;
    const {
      query_mask = nn.maskOf(query),
      value_mask = nn.maskOf(value),
      key_mask = nn.maskOf(key),
    } = args;
    const ofKeys = [value_mask, key_mask].map((mask) => mask?.expandDims(1));
    // Where there are fewer queries than keys, Keras takes them for the first, and `causal` for the last.
    const earlier = args.use_causal_mask ? earlierKeys(query, value) : undefined;
    const mask = allOf(query_mask?.expandDims(2), ...ofKeys, args.attention_mask, earlier);
    const options = { value, key, mask, withScores: true };
    let [y, scores] = module.call(query, options) as unknown as Tensor[];
    const withScores = args.return_attention_scores;
    // Where Keras 3 has its own softmax, as it does with dropout, a query that sees nothing takes nothing.
    if (mask && config.context.major === 3 && (module.dropout.rate > 0 || withScores)) {
      const sees = mask.any(-1, { keepDims: true });
      y = df.where(sees, y, module.output.bias ?? 0);
      scores = df.where(sees.rank === 3 ? sees.expandDims(1) : sees, scores, 0);
    }
    y = nn.withMask(y, nn.maskOf(query));
    return withScores ? [y, scores] : y;
  }
  const parameters =
    "query value key query_mask value_mask key_mask attention_mask return_attention_scores use_causal_mask";
  const takesMasksOf = config.context.major === 3 ? ["query", "value", "key"] : [];
  return { module, inner, call, takesMasksOf, parameters: parameters.split(" ") };
};

/** Luong's and Bahdanau's attention, which differ in `score`. */
function attention(
  config: Config,
  score: (query: Tensor, key: Tensor, scale: Tensor | number) => Tensor,
): Made {
  const dropout = new nn.Dropout(config.get("dropout", 0));
  const isAlwaysCausal = config.get("causal", false);
  const module: AnyModule = formula(config, ([query, value, key = value]: Tensor[], options) => {
    const isCausal = isAlwaysCausal || Reflect.get(options, "causal");
    const sees = allOf(
      nn.maskOf(value)?.expandDims(-2),
      isCausal ? earlierKeys(query, value) : undefined,
    );
    const scores = score(query, key, fieldOf(module, "scale") ?? 1);
    const weights = dropout.call(
      df.softmax(sees ? df.where(sees, scores, scores.sub(1e9)) : scores),
    );
    const [mixed, asks] = [weights.matmul(value), nn.maskOf(query)];
    const y = asks ? nn.withMask(df.where(asks.expandDims(-1), mixed, 0), asks) : mixed;
    return Reflect.get(options, "withScores") ? [y, weights] : y;
  });
  return {
    module,
    slots: config.get("use_scale") ? [adopted(config, module, "scale")] : [],
    parameters: ["inputs", "return_attention_scores", "use_causal_mask"],
    call: ({ inputs, use_causal_mask: causal, return_attention_scores: withScores }) =>
      module.call(inputs, { causal, withScores }),
  };
}

export const SEQUENCE_LAYERS: Record<string, Recipe> = {
  SimpleRNN: (config) => recurrent(config, config, "SimpleRNN"),
  GRU: (config) => recurrent(config, config, "GRU"),
  LSTM: (config) => recurrent(config, config, "LSTM"),
  RNN(config) {
    const cell = new Config(config.get("cell"), config.context);
    // TensorFlow.js repeats the cell's options.
    if (config.context.writer === "tfjs") config.skip(...Object.keys(cell.json));
    const isStack = isKerasOwn(cell.entry) && cell.className === "StackedRNNCells";
    return isStack ? stacked(config, cell) : ofCell(config, cell);
  },
  Bidirectional: bidirectional,
  TimeDistributed: timeDistributed,
  MultiHeadAttention: multiHeadAttention,
  Attention(config) {
    config.oneOf("score_mode", "dot");
    return attention(config, (query, key, scale) =>
      df.matmul(query, key, { transposeB: true }).mul(scale),
    );
  },
  AdditiveAttention: (config) =>
    attention(config, (query, key, scale) =>
      query.expandDims(-2).add(key.expandDims(-3)).tanh().mul(scale).sum(-1),
    ),
};
