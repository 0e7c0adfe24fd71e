// Values from another realm, as an iframe, Jest or jsdom gives them, count as what they are.
import assert from "node:assert/strict";
import { it } from "node:test";
import vm from "node:vm";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { load, restore, toFiles, toZip } from "defun/saved-model";

const foreign = vm.runInNewContext(`({
  bytes: (items) => Uint8Array.from(items),
  map: (entries) => new Map(entries),
  set: (items) => new Set(items),
})`);

it("bytes are a string, a vocabulary or a zip", async () => {
  const strings = df.tensor([foreign.bytes([104, 105]), foreign.bytes([33])], { dtype: "string" });
  assert.deepEqual(strings.toArray(), ["hi", "!"]);

  const lines = foreign.bytes(Buffer.from("a\nb"));
  for (const text of [lines, lines.buffer]) {
    assert.equal(df.lookupTable({ text }).lookup("b").item(), 1n);
  }
  const zip = foreign.bytes(await toZip({ v: df.variable(3) }));
  for (const source of [zip, zip.buffer]) assert.equal((await load(source)).v.item(), 3);
});

it("a Map holds a model's files", async () => {
  const files = await toFiles({ v: df.variable(3) });
  const entries = Array.from(files, ([name, bytes]) => [name, foreign.bytes(bytes).buffer]);
  assert.equal((await load(foreign.map(entries))).v.item(), 3);
});

it("a Map is an argument, the state of a loop, a source of data and a gradient", () => {
  const holding = (x) => foreign.map([["x", x]]);
  const double = (map) => map.get("x").mul(2);
  assert.equal(
    df
      .fn(double)(holding(df.tensor(3)))
      .item(),
    6,
  );
  const typed = df.fn(double, { inputSignature: [new Map([["x", df.spec([])]])] });
  assert.equal(typed(holding(4)).item(), 8);
  assert.equal(
    df
      .grad(double)(holding(df.tensor(3)))
      .get("x")
      .item(),
    2,
  );

  const grow = df.fn((x) =>
    df.whileLoop(
      (map) => map.get("x").less(10),
      (map) => [holding(double(map))],
      [holding(x)],
    ),
  );
  assert.equal(grow(df.tensor(3))[0].get("x").item(), 12);
  const rows = Array.from(Dataset.fromTensorSlices(holding([1, 2])), (map) => map.get("x").item());
  assert.deepEqual(rows, [1, 2]);
});

it("the variables in a Map or a Set are trained, saved and restored", async () => {
  const modelOf = (a, b) =>
    Object.assign(new nn.Module(), {
      named: foreign.map([["a", df.variable(a)]]),
      others: foreign.set([df.variable(b)]),
    });
  const values = (model) => model.trainableVariables.map((variable) => variable.item());
  const model = modelOf(0, 0);
  await restore(model, await toFiles(modelOf(1, 2)));
  assert.deepEqual(values(model), [1, 2]);
});
