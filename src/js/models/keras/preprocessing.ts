// The recipes of the layers that prepare an input, and of those that disturb it in training.
import * as df from "../../index.js";
import type { Tensor, TensorLike } from "../../index.js";
import { apply, ops, toValue } from "../../internal.js";
import * as nn from "../../nn/index.js";
import type { Config } from "./config.js";
import {
  endingMask,
  floats,
  formula,
  inLayout,
  type Made,
  type Recipe,
  stepwise,
  withMaskOf,
} from "./part.js";

const ofImages = (config: Config, f: (images: Tensor, training: boolean) => Tensor): Made =>
  inLayout(config, {
    module: formula(config, (x: TensorLike, { training }) =>
      f(floats(toValue(x, config.className)), training),
    ),
  });

const sizeIn = (config: Config) => [config.number("height"), config.number("width")];

function centre(x: Tensor, size: readonly df.Index[]): Tensor {
  const begin = size.map((length, axis) =>
    x
      .dim(axis + 1)
      .sub(length)
      .floorDiv(2),
  );
  return x.slice([0, ...begin, 0], [-1, ...size, -1]);
}

/** The largest size within images `x` that has the proportions of `size`. */
const largestLike = (x: Tensor, size: readonly number[]): Tensor[] =>
  size.map((length, axis) =>
    x
      .dim(2 - axis)
      .mul(length)
      .floorDiv(size[1 - axis])
      .minimum(x.dim(axis + 1))
      .maximum(1),
  );

/** `crop` of images that are at least `size`. Smaller ones are cut to its proportions and enlarged. */
function cropOrEnlarge(x: Tensor, size: number[], crop: (x: Tensor) => Tensor): Tensor {
  const enlarge = () => df.resize(centre(x, largestLike(x, size)), size).cast(x.dtype);
  const dims = x.dims!.slice(1, 3);
  if (dims.some((length, axis) => length >= 0 && length < size[axis])) return enlarge();
  if (!dims.includes(-1)) return crop(x);
  const fits = x.dim(1).greaterEqual(size[0]).logicalAnd(x.dim(2).greaterEqual(size[1]));
  return df.cond(fits, () => crop(x), enlarge);
}

const PREPARING: Record<string, Recipe> = {
  CenterCrop(config) {
    // It takes other pixels there than those at the centre.
    if (config.context.writer === "tfjs") config.refuse("backend", "TensorFlow.js");
    const size = sizeIn(config);
    return ofImages(config, (x) => cropOrEnlarge(x, size, (images) => centre(images, size)));
  },
  Normalization(config) {
    const axis = config.json.axis === null ? [] : config.get<number[]>("axis");
    const module = new nn.Normalization({ axis, ...config.options("invert") });
    const given = [config.get<TensorLike>("mean"), config.get<TensorLike>("variance")];
    if (given[0] !== undefined) {
      const afterBuild = () => {
        for (const [i, moment] of [module.mean, module.variance].entries()) {
          const value = df.tensor(given[i], { dtype: moment.dtype });
          moment.assign(
            value.size === moment.size
              ? value.reshape(moment.shape)
              : value.broadcastTo(moment.shape),
          );
        }
      };
      return endingMask(config, 2, { module, afterBuild });
    }
    const slots = [
      { names: ["mean"], isTrained: false, variable: () => module.mean },
      { names: ["variance"], isTrained: false, variable: () => module.variance },
      { names: ["count"], isTrained: false },
    ];
    return endingMask(config, 2, { module, slots });
  },
  Rescaling(config) {
    const [scale, offset] = [config.get<TensorLike>("scale"), config.get<TensorLike>("offset", 0)];
    const rescale = (given: TensorLike) => {
      const x = floats(toValue(given, config.className));
      // Keras looks at a global setting to tell where the channels are, which no file has.
      const isFirst =
        x.rank === 4 &&
        Array.isArray(scale) &&
        x.dims![3] !== scale.length &&
        x.dims![1] === scale.length;
      const y = x
        .mul(isFirst ? df.tensor(scale, { dtype: x.dtype, shape: [-1, 1, 1] }) : scale)
        .add(offset);
      return config.context.major === 3 ? withMaskOf(given, y) : y;
    };
    return { module: formula(config, rescale) };
  },
  Resizing(config) {
    const size = sizeIn(config);
    const method = config.oneOf("interpolation", "bilinear", "nearest");
    const keepsProportions = config.get("crop_to_aspect_ratio", false);
    for (const key of ["pad_to_aspect_ratio", "antialias"]) config.oneOf(key, false);
    config.skip("fill_mode", "fill_value");
    // TensorFlow.js crops nothing, and takes that option for whether the corners are not aligned.
    const op = method === "nearest" ? ops.ResizeNearestNeighbor : ops.ResizeBilinear;
    return ofImages(config, (x) =>
      config.context.writer === "tfjs"
        ? apply(op, [x, df.tensor(size, { dtype: "int32" })], { align_corners: !keepsProportions })
        : df.resize(keepsProportions ? centre(x, largestLike(x, size)) : x, size, { method }),
    );
  },
};

const noisy = (config: Config, f: (x: Tensor) => Tensor) =>
  stepwise(config, (x, training) => (training ? f(x) : x));

const normalLike = (x: Tensor, mean: number, stddev: number) =>
  df.random.normal(df.shape(x), { mean, stddev, dtype: x.dtype });

/** What selu tends to below zero. */
const SATURATED = -1.7580993408473766;

const NOISE: Record<string, Recipe> = {
  ActivityRegularization(config) {
    config.untrainable.push(...["l1", "l2"].filter((key) => config.get(key)));
    return stepwise(config, (x) => x);
  },
  AlphaDropout(config) {
    const rate = config.number("rate");
    const scale = ((1 - rate) * (1 + rate * SATURATED ** 2)) ** -0.5;
    return noisy(config, (x) =>
      df
        .where(df.random.uniform(df.shape(x)).greaterEqual(rate), x, SATURATED)
        .sub(SATURATED * rate)
        .mul(scale),
    );
  },
  GaussianDropout(config) {
    const rate = config.number("rate");
    return noisy(config, (x) => x.mul(normalLike(x, 1, Math.sqrt(rate / (1 - rate)))));
  },
  GaussianNoise(config) {
    const stddev = config.number("stddev");
    return noisy(config, (x) => x.add(normalLike(x, 0, stddev)));
  },
};

const augmenting = (config: Config, f: (images: Tensor) => Tensor) =>
  ofImages(config, (x, training) => (training ? f(x) : x));

/** Draws a number for each image from the range in `key`: a pair, or one number for both signs. */
function drawing(
  config: Config,
  key: string,
  below = (min: number) => min,
): (images: Tensor) => Tensor {
  const factor = config.get<number | number[]>(key);
  const [min, max] = Array.isArray(factor) ? [below(factor[0]), factor[1]] : [-factor, factor];
  return (images) =>
    df.random
      .uniform([images.dim(0)])
      .mul(max - min)
      .add(min);
}

const perImage = (values: Tensor) => values.reshape([-1, 1, 1, 1]);

/**
 * `map` gives where the pixel at (x, y) from the centre is taken from: a row of the factors of x and
 * y and a shift, for x and then for y.
 */
function warping(config: Config, map: (images: Tensor) => (Tensor | number)[]): Made {
  const options = config.options("fill_mode", "fill_value");
  const interpolation = config.oneOf("interpolation", "bilinear", "nearest");
  return augmenting(config, (images) => {
    const zero = df.zeros([images.dim(0)]);
    const [a, b, dx, c, d, dy] = map(images).map((value) => zero.add(value));
    const [x, y] = [2, 1].map((axis) => images.dim(axis).cast("float32").sub(1).div(2));
    const shift = (centre: Tensor, byX: Tensor, byY: Tensor) =>
      centre.sub(byX.mul(x)).sub(byY.mul(y));
    const rows = [a, b, dx.add(shift(x, a, b)), c, d, dy.add(shift(y, c, d)), zero, zero];
    return df.image.transform(images, df.stack(rows, 1), { ...options, interpolation });
  });
}

const AUGMENTING: Record<string, Recipe> = {
  RandomBrightness(config) {
    const [draw, [low, high]] = [drawing(config, "factor"), config.get("value_range", [0, 255])];
    return augmenting(config, (x) => x.add(perImage(draw(x)).mul(high - low)).clip(low, high));
  },
  RandomContrast(config) {
    const [draw, [low, high]] = [
      drawing(config, "factor", (min) => -min),
      config.get("value_range", [0, 255]),
    ];
    return augmenting(config, (x) => {
      const mean = x.mean([1, 2], { keepDims: true });
      return x
        .sub(mean)
        .mul(perImage(draw(x)).add(1))
        .add(mean)
        .clip(low, high);
    });
  },
  RandomCrop(config) {
    // Outside training, its releases disagree on whether it crops at all.
    if (config.context.major === 3) config.refuse("keras_version", 3);
    const size = sizeIn(config);
    function anywhere(x: Tensor): Tensor {
      const begin = size.map((length, axis) => {
        const room = x.dim(axis + 1).sub(length);
        return df.random
          .uniform([])
          .mul(room.add(1).cast("float32"))
          .cast(room.dtype)
          .minimum(room);
      });
      return x.slice([0, ...begin, 0], [-1, ...size, -1]);
    }
    return ofImages(config, (x, training) =>
      training
        ? cropOrEnlarge(x, size, anywhere)
        : df.resize(centre(x, largestLike(x, size)), size),
    );
  },
  RandomFlip(config) {
    const mode = config.oneOf("mode", "horizontal_and_vertical", "horizontal", "vertical");
    const axes = { horizontal_and_vertical: [1, 2], horizontal: [2], vertical: [1] }[mode];
    const flipSome = (x: Tensor, axis: number) =>
      df.where(df.random.bernoulli([x.dim(0), 1, 1, 1]), x.reverse(axis), x);
    return augmenting(config, (x) => axes.reduce(flipSome, x));
  },
  RandomRotation(config) {
    const draw = drawing(config, "factor");
    return warping(config, (images) => {
      const angle = draw(images).mul(2 * Math.PI);
      return [angle.cos(), angle.sin().neg(), 0, angle.sin(), angle.cos(), 0];
    });
  },
  RandomTranslation(config) {
    const [down, right] = [drawing(config, "height_factor"), drawing(config, "width_factor")];
    const back = (share: Tensor, size: Tensor) => share.mul(size.cast("float32")).neg();
    return warping(config, (x) => [1, 0, back(right(x), x.dim(2)), 0, 1, back(down(x), x.dim(1))]);
  },
  RandomZoom(config) {
    const height = drawing(config, "height_factor");
    const width =
      config.get("width_factor") === undefined ? undefined : drawing(config, "width_factor");
    return warping(config, (x) => {
      const vertical = height(x).add(1);
      return [width?.(x).add(1) ?? vertical, 0, 0, 0, vertical, 0];
    });
  },
};

export const PREPROCESSING = { ...PREPARING, ...NOISE, ...AUGMENTING };
