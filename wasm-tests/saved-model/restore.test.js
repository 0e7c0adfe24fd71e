import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { load, restore, save, toFiles } from "defun/saved-model";
import { assertRefused } from "../support/assertions.js";
import { ROOT, run, scratch } from "../support/scratch.js";
import { MODES, plain } from "../support/tensors.js";
import { assertSame, fixture } from "./recorded.js";
import { assertRejected, cycle } from "./support.js";
import { features, train, trainer } from "./training.js";

const stateOf = ({ model, meanLoss }) => [...model.variables, meanLoss.total].map((v) => v.read());

function trained(steps, wrap) {
  df.random.setSeed(1);
  const state = trainer(wrap);
  train(state, steps);
  return state;
}

describe("ten steps, a save, and ten more give the weights of twenty", () => {
  const assertResumed = (state, wrap) =>
    assertSame(stateOf(state), stateOf(trained(20, wrap)), "the weights", 1e-5);

  it("in a new process", async () => {
    const folder = scratch();
    await save(trained(10), folder);
    const program = `
      import { restore, save } from "defun/saved-model";
      import { train, trainer } from "./wasm-tests/saved-model/training.js";
      const state = trainer();
      await restore(state, process.argv[1]);
      train(state, 10);
      await save(state, process.argv[1]);`;
    run(ROOT, [process.execPath, "--input-type=module", "--eval", program, folder]);
    assertResumed(await load(folder));
  });

  for (const [how, wrap] of MODES) {
    it(`${how}, in a new model or in one that has gone on`, async () => {
      const files = await toFiles(trained(10, wrap));
      for (const state of [trainer(wrap), trained(13, wrap)]) {
        await restore(state, files);
        train(state, 10);
        assertResumed(state, wrap);
      }
    });
  }

  it("after another save while the values are still waiting", async () => {
    const [between, last] = [trainer(), trainer()];
    await restore(between, await toFiles(trained(10)));
    await restore(last, await toFiles(between));
    train(last, 10);
    assertResumed(last);
  });

  it("with some of the steps taken by the loaded model", async () => {
    const loaded = await cycle(trained(10));
    train(loaded, 5);
    const last = trainer();
    await restore(last, await toFiles(loaded));
    train(last, 5);
    assertResumed(last);
  });
});

describe("restore", () => {
  it("clears the slots that did not exist at the save", async () => {
    const state = trained(0);
    state.model.call(features);
    const files = await toFiles(state);
    const first = train(state, 3);
    await restore(state, files);
    assertSame(df.tensor(train(state, 3)), df.tensor(first), "the losses", 1e-6);
  });

  it("reaches what a build adds, and a field that is set later", async () => {
    class Lazy extends nn.Module {
      scales = [];
      build() {
        this.scales.push(df.variable(df.random.normal([])));
        this.inner = new nn.Dense(2);
      }
      forward(x) {
        return this.inner.call(x).mul(this.scales[0]);
      }
    }
    class Shift extends nn.Module {
      by = null;
      forward(x) {
        this.by ??= df.variable(df.random.normal([]));
        return x.add(this.by);
      }
    }
    const [first, second] = [0, 1].map(() => new nn.Sequential([new Lazy(), new Shift()]));
    const expected = first.call(features);
    await restore(second, await toFiles(first));
    assertSame(df.fn((x) => second.call(x))(features), expected);
  });

  it("replaces the tensors in plain data", async () => {
    const state = { epoch: df.tensor(0), weights: new Map([[1, df.tensor([0])]]) };
    await restore(
      state,
      await toFiles({ epoch: df.tensor(7), weights: new Map([[1, df.tensor([8])]]) }),
    );
    assert.deepEqual(plain([state.epoch, state.weights.get(1)]), [7, [8]]);
  });

  it("takes the variables of a model of TensorFlow's", async () => {
    const state = { scale: df.variable(0) };
    await restore(state, fixture("functions"), { partial: true });
    assert.equal(state.scale.item(), 2);
  });

  it("lists the paths that do not match, and changes nothing, unless it is partial", async () => {
    const files = await toFiles({ a: df.variable(1), old: [df.variable(2)] });
    const state = { a: df.variable(0), fresh: { v: df.variable(0) }, head: new nn.Dense(1) };
    await assertRejected(
      restore(state, files),
      /for head, fresh\.v, and .* the saved old\. .*partial/,
      "NotFound",
    );
    assert.equal(state.a.item(), 0);
    await restore(state, files, { partial: true });
    assert.deepEqual(plain([state.a, state.fresh.v]), [1, 0]);
  });

  it("refuses another shape, at once or when the layer is built", async () => {
    const saved = new nn.Dense(2);
    const expected = saved.call(features);
    const files = await toFiles({ layers: [saved] });
    const [built, unbuilt] = [new nn.Dense(2), new nn.Dense(2)];
    built.call(df.ones([1, 3]));
    const message = /layers\[0\]\.kernel is float32\[3,2\], and the saved one is float32\[4,2\]/;
    await assertRejected(restore({ layers: [built] }, files, { partial: true }), message);
    await restore({ layers: [unbuilt] }, files);
    assertRefused(() => unbuilt.call(df.ones([1, 3])), message);
    assertSame(unbuilt.call(features), expected);
  });
});

describe("a loaded model is trained further", () => {
  for (const name of ["keras_dense", "keras_recurrent", "keras_convolutions", "keras_attention"]) {
    it(`${name}, under a new layer`, async () => {
      const base = await load(fixture(name));
      const [{ shape, dtype }] = base.serve.concrete().inputs;
      const sizes = shape.map((size) => (size === df.unknown ? 3 : size));
      const x = df.random.uniform(sizes, { min: 1, max: 8 }).cast(dtype);
      class Tuned extends nn.Module {
        base = base;
        head = new nn.Dense(1);
        forward(x) {
          const y = this.base.serve(x);
          return this.head.call(y.pooled ?? y);
        }
      }
      const model = new Tuned();
      const optimizer = new nn.Adam({ learningRate: 0.003 });
      const step = df.fn(() => {
        const [loss, gradients] = df.valueAndGrad(() => model.call(x).sub(5).square().mean())(
          model,
        );
        optimizer.apply(gradients, model);
        return loss;
      });
      const before = plain(base.trainableVariables[0]);
      const losses = train({ step: () => step() }, 8);
      assert.ok(losses.at(-1) < losses[0], String(losses));
      assert.notDeepEqual(plain(base.trainableVariables[0]), before);
      const loaded = await cycle({ model, step });
      assertSame(loaded.step(), step());
    });
  }
});
