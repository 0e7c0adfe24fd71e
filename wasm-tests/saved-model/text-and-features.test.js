// What the recorded results of text, table and sparse ops do not show.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import fc from "fast-check";
import { modelOfOneNode } from "./damage.js";
import { assertSame, callsIn, FIXTURES, fixture, replay } from "./recorded.js";
import { cycle } from "./support.js";

const STRING = 7;
const recorded = (name) => callsIn(new URL(`${name}.json`, FIXTURES));

it("differentiates sparse and ragged embeddings as TensorFlow does", async () => {
  const { bags, table } = await load(fixture("embedding_bags"));
  const [{ args, gradients }] = recorded("embedding_bags");
  const loss = (_, weights) => bags(args[0], args[1], weights).sin().sum();
  assertSame(df.grad(loss, { argnums: [0, 1] })(table, args[2]), gradients);
});

it("keeps a mutable table in step with a Map, through growth and removals", async () => {
  const { change, tables } = await load(fixture("mutable_tables"));
  const table = tables.anonymous;
  const entries = ({ keys, values } = table.export()) =>
    new Map(keys.toArray().map((key, i) => [key, values.toArray()[i]]));
  const map = entries();
  const keys = fc.array(fc.bigInt(0n, 200n), { maxLength: 60, size: "max" });
  const longs = (list) => df.tensor(list, { dtype: "int64" });
  let step = 0;
  const agrees = (added, removed, asked) => {
    const values = added.map(() => `value ${step++}`);
    const given = df.tensor(values, { dtype: "string" });
    const [, found] = change.anonymous(longs(added), given, longs(removed), longs(asked));
    for (const [i, key] of added.entries()) map.set(key, values[i]);
    for (const key of removed) map.delete(key);
    assert.deepEqual(
      found.toArray(),
      asked.map((key) => map.get(key) ?? "?"),
    );
  };
  fc.assert(fc.property(keys, keys, keys, agrees), { seed: 1, numRuns: 200, endOnFailure: true });
  assert.deepEqual(entries(), map);
});

it("saves mutable tables with what they hold now", async () => {
  const calls = recorded("mutable_tables");
  let model = await load(fixture("mutable_tables"));
  for (const pair of [calls.filter((_, i) => i % 2 === 0), calls.filter((_, i) => i % 2 === 1)]) {
    replay(model, pair);
    model = await cycle(model);
  }
});

it("saves the parsers again with their attributes and their lists of outputs", async () => {
  replay(await cycle(await load(fixture("parsing_ops"))), recorded("parsing_ops"));
});

it("names the op, the feature and the example that cannot be parsed", async () => {
  const { ranked } = await load(fixture("parsing_ops"));
  assert.throws(() => ranked.ParseExampleV2([""]), {
    code: "InvalidArgument",
    message: /^ParseExampleV2: the feature "f" of example 0 is missing.*\n {2}at node ParseExample/,
  });
});

it("matches a pattern on which a backtracking search would never end", async () => {
  const { ranked } = await load(fixture("text_ops"));
  assert.deepEqual(ranked.Regex(["a".repeat(200)], "(a*)*[bc]")[1].toArray(), [false]);
});

it("refuses a pattern or a parsed tensor past the limits", async () => {
  const [text, parsing] = await Promise.all(
    ["text_ops", "parsing_ops"].map((name) => load(fixture(name))),
  );
  const tooLarge = { code: "ResourceExhausted", message: /the limit is/ };
  assert.throws(() => text.ranked.Regex([""], "a".repeat(200_001)), tooLarge);
  // A TensorProto of int32, of the shape [2^30], that lists no elements.
  const huge = Uint8Array.of(8, 3, 18, 8, 18, 6, 8, 128, 128, 128, 128, 4);
  assert.throws(
    () => parsing.ranked.ParseTensor(df.tensor([huge], { dtype: "string" }).reshape([])),
    tooLarge,
  );
});

it("refuses the ops that touch files", async () => {
  for (const op of ["ReadFile", "WriteFile", "MatchingFiles", "WholeFileReaderV2"]) {
    const { signatures } = await load(modelOfOneNode(op, [[STRING]], STRING));
    const message = new RegExp(`${op} \\(a model may not touch files\\)`);
    assert.throws(signatures.f, { code: "Unimplemented", message });
  }
});
