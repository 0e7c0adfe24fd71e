// Models with random damage either load and run, or give a DefunError; and nothing is leaked.
// FUZZ_SEED and FUZZ_RUNS explore further.
import assert from "node:assert/strict";
import fs from "node:fs";
import { it } from "node:test";
import { gzipSync } from "node:zlib";
import * as df from "defun";
import { load } from "defun/models";
import { restore, toFiles } from "defun/saved-model";
import fc from "fast-check";
import { snappyCompress } from "hysnappy";
import { collect } from "../support/garbage.js";
import { BINARY, TEXT } from "../models/frozen.js";
import { dense, lookup, loop } from "../models/tfjs.js";
import { tar } from "./archives.js";
import {
  changeBytes,
  changeEntries,
  changeFields,
  modelOfOneNode,
  changeJson,
  compressIndex,
} from "./damage.js";
import { MODELS } from "./models.js";
import { callsIn, FIXTURES, find, fixture } from "./recorded.js";
import { filesOf, INDEX, MODEL } from "./support.js";

const SETTINGS = {
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? 60),
  endOnFailure: true,
};
// Damage may well make a loop endless.
const PATIENCE_MS = 200;

const changes = fc.array(
  fc.record({
    place: fc.noBias(fc.nat()),
    // Most bytes of a graph are names, lengths and small numbers, so small steps reach furthest.
    step: fc.oneof(fc.constantFrom(-1, 1, 2), fc.integer({ min: 1, max: 255 })),
    other: fc.noBias(fc.nat()),
  }),
  { minLength: 1, maxLength: 3 },
);

async function orRefusal(action) {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof df.DefunError)) throw error;
    return undefined;
  }
}

async function exercise(source, calls) {
  await orRefusal(() => restore({}, source, { partial: true }));
  const model = await orRefusal(() => load(source));
  if (!model) return false;
  for (const { path, args } of calls) {
    const f = path.split(".").reduce((object, name) => (name ? object?.[name] : object), model);
    await orRefusal(() => f?.runAsync?.(args, { signal: AbortSignal.timeout(PATIENCE_MS) }));
  }
  await orRefusal(() => toFiles(model));
  model.dispose();
  return true;
}

async function fuzz(sourceWith, calls) {
  assert.ok(await exercise(sourceWith([]), calls));
  const before = await collect();
  let refused = 0;
  const survives = async (list) => {
    if (!(await exercise(sourceWith(list), calls))) refused++;
  };
  await fc.assert(fc.asyncProperty(changes, survives), SETTINGS);
  assert.ok(refused > 0, "no damage was noticed");
  assert.deepEqual(await collect(), before);
}

const inFile = (files, file, damage) => (list) =>
  new Map(files).set(file, damage(files.get(file), list));
const eitherWay = (bytes, list) => (list[0]?.other % 2 ? changeBytes : changeFields)(bytes, list);
const recorded = (name) => callsIn(new URL(`${name}.json`, FIXTURES));

df.configure({ memoryLimit: 2 ** 28 });

for (const name of ["functions", "control_flow", "tables", "version_1"]) {
  it(`survives damage to the graph of TensorFlow's ${name}`, () =>
    fuzz(inFile(filesOf(name), MODEL, eitherWay), recorded(name)));
}

// The more functions a model has, the smaller its share of the runs.
const SHARES = {
  version_1_module: 1,
  version_1_signatures: 1 / 2,
  signatures_and_state: 1 / 3,
  custom_gradients: 1 / 4,
  version_1_loops: 1 / 3,
};
for (const [name, share] of Object.entries(SHARES)) {
  const calls = [...new Map(recorded(name).map((call) => [call.path, call])).values()];
  const numRuns = Math.ceil(SETTINGS.numRuns * share);
  it(`survives damage to the graph of TensorFlow's ${name}`, () =>
    fuzz(inFile(filesOf(name), MODEL, eitherWay), calls, { numRuns }));
}

for (const name of ["functions", "controlFlow", "tables"]) {
  it(`survives damage to the graph of defun's ${name}`, async () => {
    const { root, signatures, calls } = MODELS[name]();
    await fuzz(inFile(await toFiles(root, { signatures }), MODEL, eitherWay), calls);
  });
}

it("survives damage to the graph of TensorFlow's version_1_tables", () =>
  fuzz(inFile(filesOf("version_1_tables"), MODEL, eitherWay), recorded("version_1_tables")));

/** A tensor of strings with some bytes changed, or one of integers with some moved. */
function damaged(x, list) {
  if (x.dtype === "string") {
    const strings = x.bytes().map((bytes) => changeBytes(bytes, list));
    return df.tensor(strings, { dtype: "string" }).reshape(x.shape);
  }
  if (!x.dtype.startsWith("int") || list[0].other % 2) return x;
  return x.add(
    df
      .tensor(changeBytes(new Int32Array(x.size), list))
      .reshape(x.shape)
      .cast(x.dtype),
  );
}

for (const name of [
  "audio_ops",
  "text_ops",
  "parsing_ops",
  "sparse_tensor_ops",
  "ragged_tensor_ops",
]) {
  it(`survives damage to the arguments of ${name}`, async () => {
    const model = await load(fixture(name));
    for (const { path, args } of recorded(name).filter(({ path }) => path.startsWith("known."))) {
      const survives = (list) => {
        const given = args.map((x, i) =>
          damaged(
            x,
            list.map((c) => ({ ...c, other: c.other >> i })),
          ),
        );
        return orRefusal(() => void find(model, path)(...given));
      };
      await fc.assert(fc.asyncProperty(changes, survives), SETTINGS);
    }
    model.dispose();
  });
}

it("survives a node of any op with no attributes, and inputs of any kind", async () => {
  const page = fs.readFileSync(new URL("../../docs/ops.md", import.meta.url), "utf8");
  const names = page.slice(page.indexOf("\n## ")).match(/(?<=`)[A-Z]\w+(?=`)/g);
  const [FLOAT32, INT32, STRING, INT64] = [1, 3, 7, 9];
  const input = fc
    .tuple(fc.constantFrom(FLOAT32, INT32, STRING, INT64), fc.array(fc.nat(2), { maxLength: 2 }))
    .map(([dtype, shape]) => [dtype, ...shape]);
  const survives = async (op, inputs) => {
    const model = await orRefusal(() => load(modelOfOneNode(op, inputs)));
    await orRefusal(() => model?.signatures.f());
    model?.dispose();
  };
  const nodes = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.array(input, { maxLength: 7 }),
    survives,
  );
  await fc.assert(nodes, { ...SETTINGS, numRuns: 10 * SETTINGS.numRuns });
});

it("survives damage to a checkpoint's index", () =>
  fuzz(inFile(filesOf("shards"), INDEX, changeEntries), recorded("shards")));

it("survives damage to a compressed index", () => {
  const damage = (index, list) =>
    compressIndex(index, (block) => changeBytes(snappyCompress(block), list));
  return fuzz(inFile(filesOf("version_1"), INDEX, damage), recorded("version_1"));
});

it("survives damage to a graph in the text format", () => {
  const name = "version_1_as_text";
  return fuzz(inFile(filesOf(name), `${MODEL}txt`, changeBytes), recorded(name));
});

it("survives damage to a zip", () => {
  const zip = new Uint8Array(fs.readFileSync(fixture("version_1")));
  return fuzz((list) => changeBytes(zip, list), recorded("version_1"));
});

it("survives damage to the images that a model decodes", async () => {
  const model = await load(fixture("pictures"));
  const decodings = recorded("pictures").filter(({ args }) => args[0].dtype === "string");
  assert.ok(decodings.length > 0);
  for (const { path, args } of decodings) {
    const [bytes] = args[0].bytes();
    const survives = (list) =>
      orRefusal(() => void model[path](df.tensor(changeBytes(bytes, list), { dtype: "string" })));
    await fc.assert(fc.asyncProperty(changes, survives), SETTINGS);
  }
  model.dispose();
});

it("survives damage to a tar archive, inside its gzip and outside", async () => {
  const archive = await tar(filesOf("version_1"));
  // Most of an archive is its files, of which its reader reads nothing.
  const inHeader = (list) => list.map((change) => ({ ...change, place: change.place % 512 }));
  const damage = (list) =>
    list[0]?.other % 2
      ? changeBytes(new Uint8Array(gzipSync(archive)), list)
      : gzipSync(changeBytes(archive, inHeader(list)));
  await fuzz(damage, recorded("version_1"));
});

const served = (...args) => [{ path: "signatures.serving_default", args }];

for (const [name, files, input] of [
  ["a fused layer", dense(), [[1, 2]]],
  ["a table", lookup(2), ["né"]],
  ["a loop", loop(), 3],
]) {
  it(`survives damage to the JSON of TensorFlow.js's model of ${name}`, () =>
    fuzz(inFile(files, "model.json", changeJson), served(input)));
}

it("survives damage to the shards of TensorFlow.js's strings", () =>
  fuzz(inFile(lookup(1), "group1-shard1.bin", changeBytes), served(["né"])));

it("survives damage to a frozen graph, in binary and in text", async () => {
  await fuzz((list) => eitherWay(BINARY, list), served([[1, 2]]));
  await fuzz((list) => changeBytes(new TextEncoder().encode(TEXT), list), served([[1, 2]]));
});
