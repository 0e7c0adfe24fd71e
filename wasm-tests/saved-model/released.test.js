// Every later release must open what an earlier one saved. released/write.js made the files.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { load, restore, toFiles } from "defun/saved-model";
import { plain } from "../support/tensors.js";

const released = (name) => new URL(`released/${name}.zip`, import.meta.url);

for (const name of ["format-1-casts", "format-2"]) {
  it(`${name} keeps the answers that TensorFlow's ops of those names would not give`, async () => {
    const options = { hosts: { h: (x) => x } };
    const first = await load(released(name), options);
    for (const model of [first, await load(await toFiles(first), options)]) {
      assert.deepEqual(plain(model.bytes([300, -7, 9])), [255, 0, 9]);
      assert.deepEqual(plain(model.whole([NaN, 1e10, -2.5])), [0, 2 ** 31 - 1, -2]);
      assert.deepEqual(plain(model.most([NaN, 1])), [NaN]);
    }
  });
}

for (const format of [1, 2])
  describe(`a model of format ${format}`, () => {
    const file = released(`format-${format}`);
    // Each step of the gradient 1 takes off 0.25 and half of the step before, and one has been taken.
    const AFTER_TWO_STEPS = [[1 - 0.25 - 0.375]];

    it("loads", async () => {
      const model = await load(file, { hosts: { h: (x) => x.square() } });
      assert.deepEqual(plain([model(3), model.count(), model.words.lookup("delta")]), [6, 1n, 9n]);
      assert.equal(model.state.get("scale").name, "the scale");
      assert.deepEqual(plain(model.signatures.serving_default(["gamma"])), { output_0: [2n] });
      const { b, a, ...rest } = model.structured(6, new Map([[1n, 5]]));
      assert.deepEqual([b.item(), a[0].item(), a.slice(1), rest], [5, 6, [undefined, null], {}]);
      assert.deepEqual(plain(df.valueAndGrad(model.hosted)(df.tensor(3))), [9, 60]);
      model.step(model.layer);
      assert.deepEqual(plain(model.layer.kernel), AFTER_TWO_STEPS);
    });

    it("is restored from", async () => {
      const layer = new nn.Dense(1, { useBias: false });
      const optimizer = new nn.SGD({ momentum: 0.5 });
      await restore({ layer, optimizer }, file, { partial: true });
      optimizer.apply(df.grad(() => layer.call([[1]]).sum())(layer), layer);
      assert.deepEqual(plain(layer.kernel), AFTER_TWO_STEPS);
    });
  });
