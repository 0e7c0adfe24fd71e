// The recipes of Keras's layers for vectors and images.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { apply, ops, sizeOf, toInt32, toIndices, toValue } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { activationOf } from "./activations.js";
import type { Config } from "./config.js";
import {
  adopted,
  endingMask,
  fieldOf,
  formula,
  inLayout,
  isChannelsFirst,
  type Made,
  type Recipe,
  type Slot,
  slot,
  stepwise,
} from "./part.js";

type Table = Record<string, Recipe>;
type Kernel = nn.Dense | nn.Conv1D | nn.DepthwiseConv1D | nn.Conv1DTranspose;

/** A recipe for each of `classes`, under `name` with "1D", "2D" and so on for its "#". */
function byRank<Class>(
  name: string,
  classes: Class[],
  make: (config: Config, type: Class, axes: number) => Made,
): Table {
  const recipes = classes.map((type, i) => [
    name.replace("#", `${i + 1}D`),
    (config: Config) => make(config, type, i + 1),
  ]);
  return Object.fromEntries(recipes);
}

const withBias = (config: Config, layer: Kernel, ...kernels: Slot[]): Slot[] => {
  const bias = slot(config, "bias", () => layer.bias);
  return layer.useBias ? [...kernels, bias] : kernels;
};

const kernelOptions = (config: Config) => ({
  ...config.options("use_bias"),
  activation: activationOf(config),
  initializer: config.context.initializer,
});

function convolution<Layer extends Kernel>(
  config: Config,
  make: (options: nn.DepthwiseOptions) => Layer,
  kernels = (layer: Layer) => [slot(config, "kernel", () => layer.kernel)],
): Made {
  // Theano's kernels are flipped.
  if (config.context.backend === "theano") config.refuse("backend", "theano");
  const { activation, ...options } = kernelOptions(config);
  const window = config.options("strides", "padding", "dilation_rate:dilations");
  const module = make({ ...options, ...window, ...(!isChannelsFirst(config) && { activation }) });
  return inLayout(
    config,
    { module, slots: withBias(config, module, ...kernels(module)) },
    activation,
  );
}

/** Keras 2 gives these layers the options of `Conv2D`, and does not use them. */
function depthwiseOptions(config: Config, options: nn.DepthwiseOptions): nn.DepthwiseOptions {
  config.oneOf("groups", 1);
  config.skip("kernel_regularizer", "kernel_constraint");
  return { ...options, ...config.options("depth_multiplier") };
}

const CONVOLUTIONS: Table = {
  ...byRank("Conv#", [nn.Conv1D, nn.Conv2D, nn.Conv3D], (config, type) =>
    convolution(
      config,
      (options) =>
        new type(config.get("filters"), config.get("kernel_size"), {
          ...options,
          ...config.options("groups"),
        }),
    ),
  ),
  ...byRank(
    "Conv#Transpose",
    [nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose],
    (config, type) => {
      config.oneOf("groups", 1);
      return convolution(
        config,
        (options) =>
          new type(config.get("filters"), config.get("kernel_size"), {
            ...options,
            ...config.options("output_padding"),
          }),
      );
    },
  ),
  ...byRank("DepthwiseConv#", [nn.DepthwiseConv1D, nn.DepthwiseConv2D], (config, type) =>
    convolution(
      config,
      (options) => new type(config.get("kernel_size"), depthwiseOptions(config, options)),
      (layer) => [slot(config, "depthwise_kernel|kernel", () => layer.kernel, "depthwise")],
    ),
  ),
  ...byRank("SeparableConv#", [nn.SeparableConv1D, nn.SeparableConv2D], (config, type) =>
    convolution(
      config,
      (options) =>
        new type(
          config.get("filters"),
          config.get("kernel_size"),
          depthwiseOptions(config, options),
        ),
      (layer) => [
        slot(config, "depthwise_kernel", () => layer.depthwiseKernel, "depthwise"),
        slot(config, "pointwise_kernel", () => layer.kernel, "pointwise"),
      ],
    ),
  ),
};

type Class<Args extends unknown[]> = new (...args: Args) => nn.Module;

const pool = (config: Config, type: Class<[number, nn.PoolOptions]>) =>
  inLayout(config, {
    module: new type(config.get("pool_size"), config.options("strides", "padding")),
  });

const globalPool = (config: Config, type: Class<[nn.GlobalPoolOptions]>) =>
  inLayout(config, { module: new type(config.options("keepdims:keepDims")) });

const bordered = (key: string) => (config: Config, type: Class<[nn.Margins]>) =>
  inLayout(config, { module: new type(config.get(key)) });

function upSampling(config: Config, type: Class<[number]>, axes: number): Made {
  const interpolation = axes === 2 && config.oneOf("interpolation", "nearest", "bilinear");
  if (interpolation !== "bilinear")
    return inLayout(config, { module: new type(config.get("size")) });
  const layer = new nn.UpSampling2D(config.get("size"), { interpolation });
  // As TensorFlow 1 did it, with no half-pixel centres.
  const fromCorner = (given: TensorLike) => {
    const x = toValue(given, config.className);
    const size = df.stack(layer.size.map((factor, axis) => x.dim(axis + 1).mul(factor)));
    return apply(ops.ResizeBilinear, [x, toInt32(size)]);
  };
  return inLayout(config, {
    module: config.context.writer === "keras" ? layer : formula(config, fromCorner),
  });
}

const SPATIAL: Table = {
  ...byRank("MaxPooling#", [nn.MaxPool1D, nn.MaxPool2D, nn.MaxPool3D], pool),
  ...byRank("AveragePooling#", [nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D], pool),
  ...byRank(
    "GlobalMaxPooling#",
    [nn.GlobalMaxPool1D, nn.GlobalMaxPool2D, nn.GlobalMaxPool3D],
    globalPool,
  ),
  ...byRank(
    "GlobalAveragePooling#",
    [nn.GlobalAvgPool1D, nn.GlobalAvgPool2D, nn.GlobalAvgPool3D],
    globalPool,
  ),
  ...byRank(
    "ZeroPadding#",
    [nn.ZeroPadding1D, nn.ZeroPadding2D, nn.ZeroPadding3D],
    bordered("padding"),
  ),
  ...byRank("Cropping#", [nn.Cropping1D, nn.Cropping2D, nn.Cropping3D], bordered("cropping")),
  ...byRank("UpSampling#", [nn.UpSampling1D, nn.UpSampling2D, nn.UpSampling3D], upSampling),
  ...byRank("SpatialDropout#", [1, 2, 3], (config, axes) => {
    const space = Array(axes).fill(1);
    const noiseShape = isChannelsFirst(config) ? [null, null, ...space] : [null, ...space, null];
    return { module: new nn.Dropout(config.get("rate"), { noiseShape }) };
  }),
  Flatten: (config) => inLayout(config, { module: new nn.Flatten() }),
  Permute: (config) => ({ module: new nn.Permute(config.get("dims")) }),
  RepeatVector: (config) => ({ module: new nn.RepeatVector(config.get("n")) }),
  Reshape: (config) => ({
    module: new nn.Reshape(config.get<(number | null)[]>("target_shape").map((size) => size ?? -1)),
  }),
};

const NORM_OPTIONS = ["axis", "epsilon", "scale", "center"];

function norm(
  config: Config,
  module: nn.LayerNorm | nn.GroupNorm | nn.BatchNorm,
  ...more: Slot[]
): Made {
  const gamma = slot(config, "gamma", () => module.gamma);
  const beta = slot(config, "beta", () => module.beta);
  const slots = [...(module.scale ? [gamma] : []), ...(module.center ? [beta] : []), ...more];
  // Over several axes, Keras 2 keeps the same elements in other shapes.
  const shape: Slot["shape"] = (variable, stored) =>
    sizeOf(stored) === variable.size ? stored : variable.shape;
  return { module, slots: slots.map((one) => ({ ...one, shape })) };
}

export const unitLength = (
  x: Tensor,
  axis: number | number[] | undefined,
  epsilon = 1e-12,
): Tensor => x.mul(x.square().sum(axis, { keepDims: true }).maximum(epsilon).rsqrt());

/** Keras 2 may keep the unbiased variance: the standalone library always, and TensorFlow's fused kernel. */
function batchNormOf(config: Config): typeof nn.BatchNorm {
  const { major, writer } = config.context;
  const mayFuse = !config.get("synchronized", false);
  if (major === 3 || writer === "tfjs") return nn.BatchNorm;
  return class BatchNorm extends nn.BatchNorm {
    protected isFused(x: Tensor): boolean {
      const [axis, ...others] = this.features.of(x);
      const isOfImages = (x.rank === 4 || x.rank === 5) && (axis === 1 || axis === x.rank - 1);
      return mayFuse && isOfImages && others.length === 0 && x.dtype === "float32";
    }

    protected override estimate(variance: Tensor, x: Tensor): Tensor {
      const count = df.size(x).cast(x.dtype).div(sizeOf(this.features.shape));
      if (writer === "standalone") return variance.mul(count.div(count.sub(1 + this.epsilon)));
      return this.isFused(x) ? variance.mul(count.div(count.sub(1).maximum(1))) : variance;
    }

    protected override normalize(x: Tensor, training: boolean, mask: Tensor | undefined): Tensor {
      const ignoresMask = writer === "standalone" || this.isFused(x);
      return super.normalize(x, training, ignoresMask ? undefined : mask);
    }
  };
}

const NORMS: Table = {
  BatchNormalization(config) {
    config.oneOf("renorm", false);
    config.skip("renorm_clipping", "renorm_momentum");
    const module = new (batchNormOf(config))(config.options(...NORM_OPTIONS, "momentum"));
    return norm(
      config,
      module,
      { names: ["moving_mean"], isTrained: false, variable: () => module.movingMean },
      { names: ["moving_variance"], isTrained: false, variable: () => module.movingVariance },
    );
  },
  GroupNormalization: (config) =>
    norm(config, new nn.GroupNorm(config.get("groups"), config.options(...NORM_OPTIONS))),
  LayerNormalization(config) {
    config.oneOf("rms_scaling", false);
    return norm(config, new nn.LayerNorm(config.options(...NORM_OPTIONS)));
  },
  RMSNormalization(config) {
    const module = new nn.RMSNorm(config.options("axis", "epsilon"));
    return endingMask(config, 3, { module, slots: [slot(config, "scale", () => module.gamma)] });
  },
  UnitNormalization(config) {
    const axis = config.get("axis", -1);
    return stepwise(config, (x) => unitLength(x, axis));
  },
};

/** Keras takes floats for integers, and cuts off their fractions. */
class Embedding extends nn.Embedding {
  protected override forward(ids: TensorLike): Tensor {
    const isFloat = ids instanceof df.Tensor && ids.dtype.startsWith("float");
    return super.forward(isFloat ? ids.cast("int32") : toIndices(ids, "Embedding"));
  }
}

/** What Keras 2's `add_loss` and `add_metric` leave in a model. No output comes from one. */
const sideOutput: Recipe = (config) => {
  config.skip("unconditional", "aggregation", "metric_name");
  return stepwise(config, (x) => x);
};

const CORE: Table = {
  AddLoss: sideOutput,
  AddMetric: sideOutput,
  Dense(config) {
    const module = new nn.Dense(config.get("units"), kernelOptions(config));
    return {
      module,
      slots: withBias(
        config,
        module,
        slot(config, "kernel", () => module.kernel),
      ),
    };
  },
  Dropout(config) {
    const noiseShape = config.get<(1 | null)[] | undefined>("noise_shape");
    // Any other size can only be the input's own.
    const options = { noiseShape: noiseShape?.map((size) => (size === 1 ? size : null)) };
    return { module: new nn.Dropout(config.get("rate"), options) };
  },
  EinsumDense(config) {
    const [equation, activation] = [config.get<string>("equation"), activationOf(config)];
    config.skip("output_shape");
    const module = formula(config, (x: Tensor) => {
      const y = df.einsum(equation, x, fieldOf(module, "kernel")!);
      return activation(y.add(fieldOf(module, "bias") ?? 0));
    });
    const names = config.get("bias_axes") ? ["kernel", "bias"] : ["kernel"];
    return { module, slots: names.map((name) => adopted(config, module, name)) };
  },
  Embedding(config) {
    config.skip("input_length");
    const options = { ...config.options("mask_zero"), initializer: config.context.initializer };
    const module = new Embedding(config.get("input_dim"), config.get("output_dim"), options);
    return { module, slots: [slot(config, "embeddings", () => module.embeddings)] };
  },
  Identity: (config) =>
    endingMask(
      config,
      2,
      stepwise(config, (x) => x),
    ),
  Masking: (config) => ({ module: new nn.Masking(config.get("mask_value")) }),
};

const scaledSum: Recipe = (config) => {
  const scale = config.number("scale");
  return { module: formula(config, ([x, change]: Tensor[]) => x.add(change.mul(scale))) };
};

/** Those that keras.applications defines for ConvNeXt and Inception-ResNet. */
const OF_APPLICATIONS: Table = {
  CustomScaleLayer: scaledSum,
  "Custom>CustomScaleLayer": scaledSum,
  LayerScale(config) {
    config.skip("init_values", "projection_dim");
    const module = formula(config, (x: Tensor) => x.mul(fieldOf(module, "gamma")!));
    return { module, slots: [adopted(config, module, "gamma")] };
  },
  StochasticDepth: (config) => ({
    module: new nn.Dropout(config.get("drop_path_rate"), { noiseShape: [null, 1, 1, 1] }),
  }),
};

export const LAYERS: Table = { ...CORE, ...CONVOLUTIONS, ...SPATIAL, ...NORMS, ...OF_APPLICATIONS };
