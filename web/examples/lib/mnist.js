// 10,000 digits of the MNIST database, by Yann LeCun, Corinna Cortes and Christopher Burges.
import * as df from "defun";
import { readDigits } from "#digits";

const PIXELS = 28 * 28;
const HOLD_OUT_EVERY = 5;

/**
 * @typedef {object} Digits
 * @property {df.Tensor} images float32[count,784], from 0 for paper to 1 for ink
 * @property {df.Tensor} labels int32[count]
 * @property {number} count
 */

/** @param {{pixels: Uint8Array, label: number}[]} samples */
function toTensors(samples) {
  const count = samples.length;
  const images = new Float32Array(count * PIXELS);
  samples.forEach(({ pixels }, row) => {
    for (let i = 0; i < PIXELS; i++) images[row * PIXELS + i] = pixels[i] / 255;
  });
  return {
    images: df.tensor(images, { shape: [count, PIXELS], copy: false }),
    labels: df.tensor(Int32Array.from(samples, ({ label }) => label)),
    count,
  };
}

/**
 * Gives 7,996 digits to train on and 2,004 to test on: every fifth of each class, from the first.
 * The classes take turns in both, so any run of rows has a mix of them.
 * @returns {Promise<{train: Digits, test: Digits}>}
 */
export async function loadMnist() {
  const samples = (await readDigits())
    .flatMap((bytes, label) => {
      const count = bytes.length / PIXELS;
      return Array.from({ length: count }, (_, index) => ({
        pixels: bytes.subarray(index * PIXELS, (index + 1) * PIXELS),
        label,
        heldOut: index % HOLD_OUT_EVERY === 0,
        place: index / count,
      }));
    })
    .sort((a, b) => a.place - b.place);
  return {
    train: toTensors(samples.filter(({ heldOut }) => !heldOut)),
    test: toTensors(samples.filter(({ heldOut }) => heldOut)),
  };
}
