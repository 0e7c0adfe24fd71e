// defun's objects work through proxies, and those of a second copy of the package are named as such.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { load, restore, toFiles } from "defun/saved-model";
import { ref } from "../../scripts/tools/node_modules/@vue/reactivity/index.js";
import { assertRefused } from "../support/assertions.js";
import { ROOT, scratch } from "../support/scratch.js";
import { MODES, plain } from "../support/tensors.js";

/** A new proxy at each read, however deep. */
function deep(object) {
  const wraps = (value) =>
    typeof value === "object" && value && !ArrayBuffer.isView(value) && Object.isExtensible(value);
  return new Proxy(object, {
    get(...args) {
      const value = Reflect.get(...args);
      return wraps(value) ? deep(value) : value;
    },
  });
}

const WRAPPERS = {
  "Vue's ref": (object) => ref(object).value,
  "a bare proxy": (object) => new Proxy(object, {}),
  "a deep proxy": deep,
};

for (const [name, wrap] of Object.entries(WRAPPERS)) {
  describe(`through ${name}`, () => {
    for (const [mode, run] of MODES) {
      it(`a model trains, ${mode}`, () => {
        const model = wrap(new nn.Sequential([new nn.Dense(1, { initializer: df.ones })]));
        const optimizer = wrap(new nn.SGD({ learningRate: 0.25, momentum: 0.5 }));
        const mean = wrap(new nn.Mean());
        const step = run((m, x) => {
          const [loss, gradients] = df.valueAndGrad((m) => m.call(x).sum())(m);
          optimizer.apply(wrap(gradients), m);
          mean.update(loss);
        });
        step(model, wrap(df.tensor([[2]])));
        assert.deepEqual(plain([model.variables, mean.result()]), [[[[0.5]], [-0.25]], 2]);
        assert.equal(optimizer.learningRate.item(), 0.25);
        model.layers[0].trainable = false;
        step(model, df.tensor([[2]]));
        assert.equal(model.layers[0].kernel.item(), 0.5);
      });

      it(`a tensor keeps its gradient, ${mode}`, () => {
        const square = df.fn((x) => x.square());
        const f = (x) =>
          wrap(x.mul(3))
            .add(square(wrap(x)))
            .mul(df.stack([wrap(x)]).sum());
        assert.equal(run(df.grad(f))(df.tensor(2)).item(), 6 * 2 + 3 * 4);
      });

      it(`a variable, a table and a tensor array are used, ${mode}`, () => {
        const [v, table] = [wrap(df.variable(2)), wrap(df.lookupTable({ text: "a\nb" }))];
        const list = wrap(df.tensorArray(df.spec([])).push(1));
        const f = run((v, table) => [
          v.assignAdd(1).read(),
          table.lookup("b"),
          list.push(v).stack(),
        ]);
        assert.deepEqual(plain(f(v, table)), [3, 1n, [1, 3]]);
        assert.equal(run(df.grad((v) => v.square()))(v).item(), 6);
      });
    }

    it("a module has one trace, with or without it", () => {
      const layer = new nn.Dense(1);
      const f = df.fn((m) => m.call([[1]]));
      for (const given of [layer, wrap(layer), wrap(layer)]) f(given);
      assert.equal(f.traceCount, 1);
    });

    it("datasets, sparse tensors and graphs are used", () => {
      const range = wrap(Dataset.range(2));
      assert.deepEqual(plain([...Dataset.zip([range, range.map((i) => i.neg())])]), [
        [0, 0],
        [1, -1],
      ]);
      assert.equal(wrap(range.iterator()).next().item(), 0);
      assert.deepEqual([...wrap(df.sparse.fromDense([0, 4])).shape], [2]);
      const graph = wrap(new df.Graph());
      const input = wrap(graph.build(() => df.placeholder(df.spec([]))));
      const output = wrap(graph.build(() => input.mul(2)));
      assert.equal(graph.run(output, [[input, 4]]).item(), 8);
      assert.equal(graph.nodes[0].op, "Placeholder");
    });

    it("a model is saved and restored", async () => {
      const [first, second] = [1, 2].map(() => wrap({ model: wrap(new nn.Dense(2)) }));
      const expected = plain(first.model.call([[1]]));
      const files = await toFiles(first);
      await restore(second, files);
      assert.deepEqual(plain(second.model.call([[1]])), expected);
      assert.deepEqual(plain(wrap(await load(files)).model.kernel), expected);
    });
  });
}

it("an object of a second copy of the package is refused as one", async () => {
  const directory = scratch({ "package.json": '{"type": "module"}' });
  fs.cpSync(`${ROOT}/dist`, directory, { recursive: true });
  const [other, otherNn] = await Promise.all(
    ["index.js", "nn/index.js"].map((file) => import(pathToFileURL(`${directory}/${file}`))),
  );
  const [x, mine] = [other.tensor([0]), df.tensor([1])];
  const holder = Object.assign(new nn.Module(), { inner: new otherNn.Dense(1) });
  const uses = [
    () => mine.add(x),
    () => df.tensor(x),
    () => df.stack([mine, x]),
    () => df.sum(mine, x),
    () => df.fn((y) => y)({ x }),
    () => df.fn(() => x)(),
    () => df.fn((y) => y, { inputSignature: [df.spec([1])] })(x),
    () => df.grad((y) => y.sum())(other.variable(1)),
    () => new nn.Sequential([new otherNn.Dense(1)]),
    () => holder.variables,
  ];
  for (const use of uses) assertRefused(use, /second copy of defun/);
});
