// How TensorFlow's models are put together. tensorflow-models.test.js replays the calls of each.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { load, restore, toFiles } from "defun/saved-model";
import { snappyCompress } from "hysnappy";
import { compressIndex } from "./damage.js";
import { assertSame, callsIn, FIXTURES, find, fixture, replay } from "./recorded.js";
import { assertRejected, cycle, filesOf, INDEX } from "./support.js";

const recorded = (name) => callsIn(new URL(`${name}.json`, FIXTURES));
const open = (name, options) => load(fixture(name), options);

describe("tags", () => {
  const scaleOf = async (tags) =>
    (await open("version_1_tags", { tags })).signatures.scale(1).y.item();

  it("choose the graph that has just those, in any order", async () => {
    assert.equal(await scaleOf("train"), 200);
    assert.equal(await scaleOf(["tpu", "serve"]), 20);
  });

  it("that no graph has are refused, with those that there are", async () => {
    await assertRejected(scaleOf("serve"), /tags: \["train"\], \["serve","tpu"\]/, "NotFound");
    await assertRejected(scaleOf(5), /tags must be a string or an array of strings, got 5/);
  });
});

describe("a custom gradient", () => {
  const checkGradients = (model) => {
    for (const { path, args, gradients } of recorded("custom_gradients")) {
      const loss = (x) => model[path](x).square().sum();
      const byWeight = df.grad(() => loss(args[0]))(model.weight);
      assertSame([df.grad(loss)(args[0]), byWeight], gradients, path);
    }
  };

  it("is the one that was written in Python, also once saved again", async () => {
    const model = await open("custom_gradients");
    checkGradients(model);
    checkGradients(await cycle(model));
  });

  it("reads the present value of a variable that only it uses", async () => {
    const model = await open("custom_gradients");
    model.strength.assign(2);
    assert.deepEqual(
      df
        .grad((x) => model.reversed(x).sum())(df.ones([3]))
        .toArray(),
      [-6, -6, -6],
    );
  });

  it("gives way to that of the ops when its function is frozen, and a refusal stays", async () => {
    const frozen = df.freeze((await open("custom_gradients")).reversed.concrete());
    assert.deepEqual(
      df
        .grad((x) => frozen(x).sum())(df.ones([3]))
        .toArray(),
      [3, 3, 3],
    );
    const guided = df.freeze((await open("version_1_gradients")).signatures.guided);
    assert.throws(() => df.grad((x) => guided(x).y.sum())(df.ones([3])), /Softplus/);
  });

  it("of TensorFlow 1 is its gradient function, or straight through", async () => {
    const model = await open("version_1_gradients");
    const calls = recorded("version_1_gradients").filter(({ path }) => path.endsWith("_gradient"));
    assert.equal(calls.length, 3);
    for (const { path, args, result } of calls) {
      const f = find(model, path.replace("_gradient", ""));
      assertSame(df.grad((x) => f(x).y.square().sum())(args[0].x), result.y, path);
    }
  });

  it("that the file does not hold is refused by name, also once saved again", async () => {
    const refuses = (f, message) =>
      assert.throws(() => df.grad((x) => f(x).sum())(df.ones([3])), {
        code: "Unimplemented",
        message,
      });
    const model = await open("unsaved_gradients");
    refuses(model.rounded, /CustomGradient-\d+, was written in Python and not saved/);
    refuses((await cycle(model)).rounded, /CustomGradient-\d+/);
    const { guided } = (await open("version_1_gradients")).signatures;
    refuses((x) => guided(x).y, /the gradient of Relu, Softplus,/);
  });
});

describe("a variable that may change its shape", () => {
  it("has the shape of its value, and in a trace the declared one", async () => {
    const { log, push } = await open("signatures_and_state");
    push([2, 3]);
    assert.deepEqual([log.shape, log.size, log.sum().item()], [[3], 3, 6]);
    const length = df.fn((v) => df.size(v).add(v.shape[0] === df.unknown ? 0 : 100));
    assert.equal(length(log).item(), 3);
    log.assign([5]);
    assert.equal(length(log).item(), 1);
    assert.throws(
      () => log.assign(1),
      /the variable is float32\[null\] and the value is float32\[\]/,
    );
    assert.throws(() => log.assignAdd([1, 2]), /the variable is float32\[1\]/);
  });

  it("has a gradient in its present shape", async () => {
    const { log } = await open("signatures_and_state");
    const loss = df.fn(() =>
      log
        .square()
        .sum()
        .add(log.gather([0]).sum()),
    );
    for (const [value, expected] of [
      [
        [1, 2],
        [3, 4],
      ],
      [[3], [7]],
    ]) {
      log.assign(value);
      assert.deepEqual(
        df
          .grad(() => loss())(log)
          .toArray(),
        expected,
      );
    }
  });

  it("stays right when its function is hot", async () => {
    const { log, push } = await open("signatures_and_state");
    const x = df.ones([256]);
    for (let i = 0; i < 200; i++) {
      if (i % 7 === 0) log.assign([1]);
      assert.equal(push(x).sum().item(), 2 * (1 + 256 * ((i % 7) + 1)));
    }
  });

  it("still may when it is saved again or restored", async () => {
    const model = await open("signatures_and_state");
    model.push([2]);
    assert.deepEqual((await cycle(model)).push([3]).toArray(), [2, 4, 6]);
    const other = await open("signatures_and_state");
    await restore(other, await toFiles(model));
    assert.deepEqual(other.log.toArray(), [1, 2]);
  });
});

describe("a signature", () => {
  it("takes without its name the only input that has no default", async () => {
    const { defaults } = (await open("version_1_signatures")).signatures;
    assert.deepEqual(defaults([1]).y.toArray(), [15]);
    assert.deepEqual(
      df
        .fn((x) => defaults({ x, rate: 1 }).y)(df.ones([1]))
        .toArray(),
      [5],
    );
    assert.throws(() => defaults({ rate: 1 }), /inputs.x must be float32\[null\], got undefined/);
  });

  it("takes and gives sparse tensors, whole or by TensorFlow's names for their parts", async () => {
    const { sparse } = (await open("version_1_signatures")).signatures;
    const [indices, values, shape] = [[[0, 2]], [5], [1, 3]];
    const parts = { s_indices: indices, s_values: values, s_dense_shape: shape };
    for (const inputs of [df.sparse.tensor({ indices, values, shape }), parts]) {
      const { dense, twice } = sparse(inputs);
      assert.deepEqual(dense.toArray(), [[0, 0, 5]]);
      assert.deepEqual(df.sparse.toDense(twice).toArray(), [[0, 0, 10]]);
    }
  });

  it("without shapes takes those of its placeholders", async () => {
    const { inputs } = (await open("version_1_module")).signatures.default;
    assert.equal(String(inputs.x), "float32[null,3]");
  });
});

it("a ragged tensor is its values and then its row splits", async () => {
  const lists = (parts) => parts.map((part) => part.cast("float32").toArray());
  const { ragged } = (await open("version_1_signatures")).signatures;
  assert.deepEqual(
    lists(
      ragged({
        r: [
          [1, 2],
          [0, 0, 2],
        ],
      }).twice,
    ),
    [
      [2, 4],
      [0, 0, 2],
    ],
  );
  const { twice } = await open("signatures_and_state");
  assert.deepEqual(lists(twice([[[1, 2]], [0, 2], [0, 0, 1]])), [[[2, 4]], [0, 2], [0, 0, 1]]);
});

it("refuses a ragged tensor that is given as rows, or whose splits do not divide it up", async () => {
  const { ragged } = (await open("version_1_signatures")).signatures;
  const message = /is given as \[values, splits\]/;
  for (const splits of [[3], [], [1, 2], [0, 1], [0, 3], [0, 2, 1, 2], [0, -1, 2]]) {
    assert.throws(() => ragged({ r: [[1, 2], splits] }), { code: "InvalidArgument", message });
  }
  assert.throws(() => ragged({ r: [[1, 2], [3], [4]] }), { message });
  assert.throws(() => ragged({ r: [[1.5], [2.5]] }), { message });
  assert.throws(() => ragged({ r: [[], []] }), { message });
  assert.equal(ragged({ r: [[], [0]] }).twice[0].size, 0);

  const { twice } = await open("signatures_and_state");
  assert.throws(() => twice([[1, 2], [3]]), { message });
  assert.throws(() => twice([[[1, 2]], [0, 1], [0, 0, 1]]), /\[1\] must .* of rows in \w+\[2\]/);
});

it("two tables of one file keep their own defaults", async () => {
  const { tables } = await open("signatures_and_state");
  const found = tables.map((table) => table.lookup(["b", "z"]).toArray().join());
  assert.deepEqual(found, ["1,-1", "1,99"]);
});

it("functions that find their tables by name save again, with the same results", async () => {
  replay(await cycle(await open("version_1_saved_again")), recorded("version_1_saved_again"));
});

describe("a compressed index", () => {
  const withIndex = (compress) => {
    const files = filesOf("version_1");
    return load(files.set(INDEX, compressIndex(files.get(INDEX), compress)));
  };

  it("is read", async () => replay(await withIndex(snappyCompress), recorded("version_1")));

  it("cannot claim more than its bytes could hold", () =>
    assertRejected(
      withIndex(() => [255, 255, 255, 255, 7, 0, 0]),
      /a block has the wrong length/,
      "DataLoss",
    ));
});

it("an error in the text format names the file and the field", async () => {
  const text = new TextEncoder().encode("meta_graphs { graph_def { nodes {} } }");
  await assertRejected(
    load(new Map([["saved_model.pbtxt", text]])),
    /saved_model.pbtxt is damaged.*unknown field "nodes"/,
    "DataLoss",
  );
});
