// TensorFlow freezes graphs, and each of their nodes must have its value in defun, under its name.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import * as df from "defun";
import { load } from "defun/models";
import * as nn from "defun/nn";
import { toFiles } from "defun/saved-model";
import { scratch } from "../support/scratch.js";
import { python } from "./python.js";

const folder = scratch();
python("freeze.py", folder);
const recorded = (name) => JSON.parse(fs.readFileSync(path.join(folder, `${name}.json`)));
const signatureOf = async (file) =>
  (await load(path.join(folder, file))).signatures.serving_default;

for (const file of ["mobilenet.pb", "session.pb", "session.pbtxt", "fused.pb", "fused.pbtxt"]) {
  test(`every node of ${file} has TensorFlow's value`, async () => {
    const { x, nodes, ops } = recorded(path.parse(file).name);
    if (file.startsWith("fused"))
      assert.ok(ops.includes("_FusedConv2D") && ops.includes("_FusedMatMul"), String(ops));
    const outputs = Object.keys(nodes);
    for (const [i, y] of df
      .prune(await signatureOf(file), { outputs })(x)
      .entries()) {
      const expected = df.tensor(nodes[outputs[i]], { dtype: "float32" });
      const ours = df.tensor(
        [...y.data()].filter((_, at) => at % 97 === 0),
        { dtype: "float32" },
      );
      const apart = ours.sub(expected).abs().max().item();
      assert.ok(
        apart <= 1e-4 * (1 + expected.abs().max().item()),
        `${outputs[i]} differs by ${apart}`,
      );
    }
  });
}

test("a new head on MobileNet's pooled features is trained, and saved with them", async () => {
  const features = df.prune(await signatureOf("mobilenet.pb"), { outputs: "Mean" });
  const [x, labels] = [df.tensor(recorded("mobilenet").x), df.tensor([0, 1], { dtype: "int32" })];
  df.random.setSeed(1);
  const [norm, head, optimizer] = [
    features(x).mean(0),
    new nn.Dense(2),
    new nn.Adam({ learningRate: 0.1 }),
  ];
  const classify = df.fn((x) => head.call(features(x).sub(norm).reshape([-1, 256])), {
    inputSignature: [df.spec([null, 32, 32, 3])],
  });
  const loss = () => nn.sparseSoftmaxCrossEntropy(labels, classify(x));
  const before = loss().item();
  for (let i = 0; i < 150; i++) optimizer.apply(df.grad(loss)(head), head);
  assert.ok(loss().item() < before / 2, `the loss went from ${before} to ${loss().item()}`);
  assert.deepEqual(
    (await load(await toFiles({ head, classify }))).classify(x).argMax(1).toArray(),
    [0, 1],
  );
});
