// MobileNetV2 on each engine. `start()` readies the runtime and gives `open(folder)`, which loads the
// model and gives a function from an image to its logits, both as typed arrays.
import fs from "node:fs/promises";
import path from "node:path";

const SHAPE = [1, 224, 224, 3];

async function defun() {
  const df = await import("../../dist/index.js");
  const { load } = await import("../../dist/saved-model/index.js");
  df.memory();
  return async (folder) => {
    const { serve } = await load(path.join(folder, "model"));
    return (image) => serve(df.tensor(image, { shape: SHAPE, copy: false })).view();
  };
}

/** At its best: fused ops on folded weights, which are read raw, with no graph to parse. */
async function tfjs() {
  const tf = await import("@tensorflow/tfjs");
  await (await import("../engines/tfjs.js")).start();

  function forward(steps, image) {
    const values = [tf.tensor(image, SHAPE)];
    for (const { depthwise, kernel: filter, residual, ...settings } of steps.slice(0, -1)) {
      const convolve = depthwise ? tf.fused.depthwiseConv2d : tf.fused.conv2d;
      const y = convolve({ x: values.at(-1), filter, pad: "same", ...settings });
      values.push(residual ? y.add(values.at(-3)) : y);
      // A block has three steps, so nothing older is needed.
      tf.dispose([values.at(-4) ?? [], residual ? y : []]);
    }
    const { kernel, bias } = steps.at(-1);
    return tf.fused.matMul({ a: values.at(-1).mean([1, 2]), b: kernel, bias });
  }

  return async (folder) => {
    const { buffer } = await fs.readFile(path.join(folder, "folded.bin"));
    const upload = ({ shape, offset }) =>
      tf.tensor(new Float32Array(buffer, offset, tf.util.sizeFromShape(shape)), shape);
    const text = await fs.readFile(path.join(folder, "folded.json"));
    const steps = JSON.parse(text, (_, value) => (value.shape ? upload(value) : value));
    return (image) => {
      const result = tf.tidy(() => forward(steps, image));
      const logits = result.dataSync();
      result.dispose();
      return logits;
    };
  };
}

export const engines = { defun, tfjs };
