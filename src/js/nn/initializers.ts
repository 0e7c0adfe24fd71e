// The usual first values of weights, as Keras defines them. The last two axes of a kernel are its
// inputs and its outputs, and any before those are its window.
import * as df from "../index.js";
import { checkOptions, choice, invalid, sizeOf } from "../internal.js";
import { finite, type Initializer, nonNegative, positive } from "./settings.js";

/** All zeros. */
export const zeros = (): Initializer => df.zeros;

/** All ones. */
export const ones = (): Initializer => df.ones;

/** One value everywhere, 0 by default. */
export function constant(value = 0): Initializer {
  finite("constant", "the value", value);
  return (shape, { dtype }) => df.fill(shape, value, dtype);
}

/** Uniform between `min` and `max`, by default -0.05 and 0.05. */
export function uniform(min = -0.05, max = 0.05): Initializer {
  nonNegative(
    "uniform",
    "max - min",
    finite("uniform", "max", max) - finite("uniform", "min", min),
  );
  return (shape, { dtype }) => df.random.uniform(shape, { min, max, dtype });
}

function gaussian(name: "normal" | "truncatedNormal", mean: number, stddev: number): Initializer {
  finite(name, "mean", mean);
  nonNegative(name, "stddev", stddev);
  return (shape, { dtype }) => df.random[name](shape, { mean, stddev, dtype });
}

/** Normal, by default with a mean of 0 and a standard deviation of 0.05. */
export const normal = (mean = 0, stddev = 0.05): Initializer => gaussian("normal", mean, stddev);

/** The same, but never more than two standard deviations from the mean. */
export const truncatedNormal = (mean = 0, stddev = 0.05): Initializer =>
  gaussian("truncatedNormal", mean, stddev);

export interface VarianceScalingOptions {
  /** 1 by default. */
  scale?: number;
  /** Whether to count a unit's inputs, which is the default, its outputs, or the mean of both. */
  fan?: "in" | "out" | "average";
  /** By default "normal", which is truncated. */
  distribution?: "normal" | "uniform";
}

/** The standard deviation that is left of a standard normal distribution when it is truncated. */
const TRUNCATED_STDDEV = 0.8796256610342398;

/** Numbers with a mean of 0, whose variance is `scale` divided by the fan. */
export function varianceScaling(options: VarianceScalingOptions = {}): Initializer {
  const label = "varianceScaling";
  checkOptions(label, options, ["scale", "fan", "distribution"]);
  const scale = positive(label, "scale", options.scale ?? 1);
  const fan = choice(label, "fan", options.fan, ["in", "out", "average"]);
  const distribution = choice(label, "distribution", options.distribution, ["normal", "uniform"]);
  return (shape, settings) => {
    const [outputs = 1, inputs = outputs] = shape.slice(-2).reverse();
    const units = { in: inputs, out: outputs, average: (inputs + outputs) / 2 }[fan];
    const count = Math.max(1, sizeOf(shape.slice(0, -2)) * units);
    const limit = Math.sqrt((3 * scale) / count);
    if (distribution === "uniform") return uniform(-limit, limit)(shape, settings);
    return truncatedNormal(0, Math.sqrt(scale / count) / TRUNCATED_STDDEV)(shape, settings);
  };
}

/** A scale of 1 over the average fan, which suits tanh and sigmoid. */
export const glorotNormal = (): Initializer => varianceScaling({ fan: "average" });
export const glorotUniform = (): Initializer =>
  varianceScaling({ fan: "average", distribution: "uniform" });

/** A scale of 2 over the inputs, which suits relu. */
export const heNormal = (): Initializer => varianceScaling({ scale: 2 });
export const heUniform = (): Initializer => varianceScaling({ scale: 2, distribution: "uniform" });

/** A scale of 1 over the inputs, which suits selu. */
export const lecunNormal = (): Initializer => varianceScaling();
export const lecunUniform = (): Initializer => varianceScaling({ distribution: "uniform" });

/** `gain` times a random matrix whose rows or columns, whichever are fewer, are orthonormal. */
export function orthogonal(gain = 1): Initializer {
  finite("orthogonal", "gain", gain);
  return (shape, { dtype }) => {
    if (shape.length < 2) throw invalid(`orthogonal: [${shape}] must have two axes or more`);
    const [rows, columns] = [sizeOf(shape.slice(0, -1)), shape.at(-1)!];
    const tall = [Math.max(rows, columns), Math.min(rows, columns)];
    const { q, r } = df.linalg.qr(df.random.normal(tall, { dtype }));
    // The signs of the factors are not random until those of r's diagonal are fixed.
    const even = q.mul(df.linalg.diagPart(r).sign());
    return (rows < columns ? even.transpose() : even).reshape(shape).mul(gain);
  };
}

/** `gain` on the diagonal of a matrix, and zeros elsewhere. */
export function identity(gain = 1): Initializer {
  finite("identity", "gain", gain);
  return (shape, { dtype }) => {
    if (shape.length !== 2) throw invalid(`identity: [${shape}] must have two axes`);
    return df.eye(shape[0], shape[1], { dtype }).mul(gain);
  };
}
