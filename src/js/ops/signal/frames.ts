// Cutting a signal into frames, and adding frames up into a signal.
import type { TensorLike } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { flag, refuseExtra, settings, sizeAlong } from "../arguments.js";
import { add } from "../arithmetic.js";
import { range } from "../creation.js";
import { gather } from "../indexing.js";
import { expandDims, reshape, transpose } from "../layout.js";
import { prod } from "../reduce.js";
import { segmentSum } from "../segment.js";
import { padLast, reshapeLast, shapeWith, sliceLast, toLength, toSignal } from "./axes.js";
import { larger, minus, plus, quotient, type Size, times } from "../size-arithmetic.js";

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/**
 * Frames are moved in blocks, the longest that divide both their length and their step. This gives
 * the block of the signal for each block of each frame.
 */
const blocksOf = (count: Size, length: Size, step: number): Tensor =>
  add(expandDims(range(0, times(count, step), step), 1), range(0, length));

export interface FrameOptions {
  /** How many samples a frame has. It is required, here or by position. */
  frameLength?: number;
  /** How far apart frames start. It is required too. */
  frameStep?: number;
  /** Pads the end, so that a frame starts at every step. Otherwise only whole frames are kept. */
  padEnd?: boolean;
}

/** The last arguments of an op on frames: `frameLength` and `frameStep` by position, or as options. */
export type Framing<Options> =
  [options: Options] | [frameLength: number, frameStep: number, options?: Options];

export function readFraming(label: string, given: FrameOptions): [length: number, step: number] {
  return [
    toLength(label, "frameLength", given.frameLength),
    toLength(label, "frameStep", given.frameStep),
  ];
}

interface PaddedFrameOptions extends FrameOptions {
  /** What `padEnd` pads with, 0 by default. */
  padValue?: TensorLike;
}

/** Cuts the last axis into frames, which may overlap: `[..., samples]` to `[..., frames, frameLength]`. */
export function frame(x: TensorLike, ...rest: Framing<PaddedFrameOptions>): Tensor {
  const label = "signal.frame";
  const given = settings<PaddedFrameOptions>(label, rest, [
    "frameLength",
    "frameStep",
    "padEnd",
    "padValue",
  ]);
  const [length, step] = readFraming(label, given);
  const padEnd = flag(label, "padEnd", given.padEnd);
  const input = toSignal(x, label);
  const samples = sizeAlong(input, -1);
  const count = larger(plus(quotient(minus(samples, padEnd ? 1 : length), step), 1), 0);
  const padded = padEnd ? padLast(input, [[0, length - 1]], given.padValue) : input;

  const block = gcd(length, step);
  const whole = quotient(sizeAlong(padded, -1), block);
  const blocks = reshapeLast(sliceLast(padded, 0, times(whole, block)), 1, [whole, block]);
  const frames = gather(blocks, blocksOf(count, length / block, step / block), -2);
  return reshapeLast(frames, 3, [count, length]);
}

/**
 * Adds up frames that start `frameStep` apart: `[..., frames, frameLength]` to `[..., samples]`, where
 * the samples end with the last frame.
 */
export function overlapAndAdd(frames: TensorLike, frameStep: number, ...rest: []): Tensor {
  const label = "signal.overlapAndAdd";
  refuseExtra(label, rest);
  const step = toLength(label, "frameStep", frameStep);
  const input = toSignal(frames, label, 2);
  const [count, length] = [sizeAlong(input, -2), sizeAlong(input, -1)];
  const samples = larger(plus(times(minus(count, 1), step), length), 0);

  const block = typeof length === "number" ? gcd(length, step) : 1;
  const each = quotient(length, block);
  const signals = input.dims?.length === 2 ? 1 : prod(shapeWith(input, 2, [1]));
  const blocks = transpose(reshape(input, [signals, times(count, each), block]), [1, 0, 2]);
  const targets = reshape(blocksOf(count, each, step / block), [times(count, each)]);
  const sums = transpose(segmentSum(blocks, targets, quotient(samples, block)), [1, 0, 2]);
  return reshape(sums, shapeWith(input, 2, [samples]));
}
