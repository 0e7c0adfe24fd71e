import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import { load, save, toFiles } from "defun/saved-model";
import { assertRefused } from "../support/assertions.js";
import { assertCollected, collect, held } from "../support/garbage.js";
import { scratch } from "../support/scratch.js";
import { int, plain } from "../support/tensors.js";
import { fixture } from "./recorded.js";
import { assertRejected, cycle, scaler } from "./support.js";

const { tensor, spec } = df;

describe("saved objects", () => {
  it("keep their containers, what they share, and their cycles", async () => {
    const v = df.variable([1n, 2n], { name: "my counts", trainable: true });
    const root = { list: [3, v], map: new Map([["a/b.c", { v }]]), fixed: tensor("x"), junk: [{}] };
    root.self = root;
    const loaded = await cycle(await cycle(root));
    assert.deepEqual(Object.keys(loaded), ["list", "map", "fixed", "self"]);
    assert.equal(loaded.self, loaded);
    assert.equal(loaded.map.get("a/b.c").v, loaded.list[1]);
    const { name, trainable } = loaded.list[1];
    assert.deepEqual(
      [name, trainable, ...plain([loaded.list[1], loaded.fixed])],
      ["my counts", true, [1n, 2n], "x"],
    );
  });

  it("may have properties of any name", async () => {
    const names = ["__proto__", "constructor", "name", "traces", "", "ü 😀"];
    const entries = names.map((name, i) => [name, df.variable(i)]);
    const f = df.fn((x) => x);
    for (const [name, value] of entries)
      Object.defineProperty(f, name, { value, enumerable: true });
    const loaded = await cycle({ plain: Object.fromEntries(entries), f });
    for (const object of [loaded.plain, loaded.f]) {
      assert.deepEqual(
        names.map((name) => object[name].item()),
        [...names.keys()],
      );
    }
  });

  it("are callable only if they were functions", async () => {
    const { factor, scale } = scaler(2);
    const inner = Object.assign(scale, { factor });
    const loaded = await cycle(await cycle({ inner }));
    loaded.inner.factor.assign(5);
    assert.equal(loaded.inner(3).item(), 15);
    assert.equal(typeof loaded, "object");
  });

  it("include the variables and tables that hang from no property", async () => {
    const steps = df.variable(0);
    const table = df.lookupTable({ keys: ["a"], values: [4] });
    const next = df.fn(() => steps.assignAdd(table.lookup("a")));
    next();
    const loaded = await cycle(await cycle({ next }));
    assert.deepEqual(plain([loaded.next(), loaded.variables, steps]), [8, [8], 4]);
  });

  it("hold the values that they had when save was called", async () => {
    const model = scaler(2);
    const folder = path.join(scratch(), "model");
    const saving = save(model, folder);
    model.factor.assign(3);
    await saving;
    assert.equal((await load(folder)).factor.item(), 2);
  });

  it("carry a table's file, which may then be deleted, and the folder moved", async () => {
    const place = scratch({ "words.txt": "alpha\nbeta\ngamma\n" });
    const table = df.lookupTable({ file: path.join(place, "words.txt") }, { defaultValue: 9 });
    const find = df.fn((keys) => table.lookup(keys), { inputSignature: [spec(null, "string")] });
    fs.rmSync(path.join(place, "words.txt"));
    await save({ table, find }, path.join(place, "first"));
    fs.renameSync(path.join(place, "first"), path.join(place, "second"));
    assert.deepEqual(fs.readdirSync(path.join(place, "second/assets")), ["table.txt"]);

    const loaded = await load(path.join(place, "second"));
    assert.deepEqual(plain(loaded.signatures.serving_default({ keys: ["gamma", "alpha"] })), {
      output_0: [2n, 0n],
    });
    assert.deepEqual(plain((await cycle(loaded)).find(["gamma", "beta"])), [2n, 1n]);
    assert.equal(loaded.table.lookup("delta").item(), 9n);
  });

  it("leave a dataset out, and refuse a function that reads one", async () => {
    const dataset = Dataset.range(3).map((x) => x.add(1));
    const iterator = dataset.iterator();
    const loaded = await cycle({ dataset, iterator, ...scaler(2) });
    assert.equal(loaded.scale(2).item(), 4);
    const sum = df.fn(() => Dataset.range(3).reduce(int(0), (a, b) => a.add(b)), {
      inputSignature: [],
    });
    await assertRejected(toFiles({ sum }), /sum uses \w+Dataset.*pass it tensors/, "Unimplemented");
    const next = df.fn(() => iterator.next(), { inputSignature: [] });
    await assertRejected(toFiles({ next }), /next closes over .* cannot be saved/);
  });

  it("are refused, with the reason, if they cannot be a model", async () => {
    await assertRejected(toFiles(df.variable(1)), /root must be an object/);
    await assertRejected(
      toFiles({ signatures: scaler(1) }),
      /cannot have a property called signatures/,
    );
    await assertRejected(toFiles({}, { signature: {} }), /unknown option "signature"/);
    const gone = scaler(1);
    gone.factor.dispose();
    await assertRejected(toFiles(gone), /disposed/, "FailedPrecondition");
  });
});

describe("a signature", () => {
  const signed = async (f) => (await load(await toFiles({}, { signatures: { f } }))).signatures.f;

  it("tells its inputs and outputs, and takes a sole input without its name", async () => {
    const inputSignature = [spec([null, 2], "float32", { name: "points" })];
    const f = await signed(df.fn((x) => ({ total: x.sum(1) }), { inputSignature }));
    assert.equal(`${f.inputs.points} ${f.outputs.total}`, "float32[null,2] float32[null]");
    assert.deepEqual(plain([f([[1, 2]]), f({ points: [[3, 4]] })]), [
      { total: [3] },
      { total: [7] },
    ]);
    assertRefused(
      () => f({ x: [[1, 2]] }),
      /must be \{points: float32\[null,2\]\}, got one with "x"/,
    );
  });

  it("names nested tensors by their paths, and keeps the plain values of its trace", async () => {
    const g = df.fn((n, { z, a }) => [z.mul(n), a[0]]);
    const f = await signed(g.concrete(3, { z: spec([]), a: [spec([])] }));
    assert.deepEqual(plain(f({ args_1_z: 2, args_1_a_0: 5 })), { output_0: 6, output_1: 5 });
  });

  it("must be a function with one trace", async () => {
    await assertRejected(
      signed((x) => x),
      /must be a traced function/,
    );
    await assertRejected(signed(df.fn((x) => x)), /has 0 traces.*inputSignature/);
  });
});

describe("a loaded model", () => {
  it("lists each weight of a Keras export once", async () => {
    const model = await load(fixture("keras_convolutions"));
    const captured = new Set(model.serve.concrete().captures);
    assert.equal(model.trainableVariables.length, model.trainable_variables.length);
    assert.ok(model.trainableVariables.every((variable) => captured.has(variable)));
  });

  it("frees everything when it is disposed", async () => {
    df.random.setSeed(1);
    const before = await collect();
    const model = await load(fixture("tables"));
    model.bucket(["x"]);
    model.dispose();
    model.dispose();
    assert.deepEqual(held(), before);
    assertRefused(() => model.bucket(["x"]), /disposed/, "FailedPrecondition");
    assertRefused(() => model.find(["x"]), /disposed/, "FailedPrecondition");
  });

  it("leaves nothing behind when memory runs out", async (t) => {
    const files = await toFiles({ small: df.variable(1), big: df.variable(df.zeros([2 ** 20])) });
    const before = await collect();
    df.configure({ memoryLimit: before.liveBytes + 2 ** 20 });
    t.after(() => df.configure({ memoryLimit: Infinity }));
    await assertRejected(load(files), /memory/, "ResourceExhausted");
    assert.deepEqual(held(), before);
  });

  it("is collected when it is dropped", () =>
    assertCollected(async () => {
      (await cycle(await load(fixture("control_flow")))).collatz(3);
    }));
});
