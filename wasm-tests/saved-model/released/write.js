// Writes a model that uses all that defun adds to the format: node write.js FILE
// A file here is never written again. When the format grows, add to this and write another.
import fs from "node:fs";
import * as df from "defun";
import * as nn from "defun/nn";
import { toZip } from "defun/saved-model";

const scalar = df.spec([]);
const scale = df.variable(2, { name: "the scale" });
const calls = df.variable(0n);
const words = df.lookupTable({ text: "alpha\nbeta\ngamma" }, { defaultValue: 9 });
const layer = new nn.Dense(1, { initializer: df.ones, useBias: false });
const optimizer = new nn.SGD({ learningRate: 0.25, momentum: 0.5 });
const steep = df.customGradient((x) => [x, (dy) => dy.mul(10)]);

const root = Object.assign(
  df.fn((x) => x.mul(scale), { inputSignature: [scalar] }),
  {
    state: new Map([["scale", scale]]),
    words,
    layer,
    optimizer,
    bytes: df.fn((x) => x.cast("uint8"), { inputSignature: [df.spec([null], "int32")] }),
    whole: df.fn((x) => x.cast("int32"), { inputSignature: [df.spec([null])] }),
    most: df.fn((x) => x.segmentMax([0, 0], 1), { inputSignature: [df.spec([2])] }),
    count: df.fn(() => calls.assignAdd(1n), { inputSignature: [] }),
    find: df.fn((keys) => words.lookup(keys), { inputSignature: [df.spec([null], "string")] }),
    structured: df.fn((n, parts) => ({ b: parts.get(1n), a: [n, undefined, null] })),
    hosted: df.fn((x) => df.host(() => 0, [steep(x)], scalar, { name: "h", gradient: "auto" }), {
      inputSignature: [scalar],
    }),
    step: df.fn((model) => {
      optimizer.apply(df.grad(() => model.call([[1]]).sum())(model), model);
    }),
  },
);
root.structured(6, new Map([[1n, df.tensor(0)]]));
root.step(layer);
const zip = await toZip(root, { signatures: { serving_default: root.find } });
fs.writeFileSync(process.argv[2], zip, { flag: "wx" });
