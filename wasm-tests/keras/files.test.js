// Keras's formats: what they compute, where they come from, and what is refused.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";
import * as df from "defun";
import { load } from "defun/models";
import { unzipSync, zipSync } from "fflate";
import { assertRejected } from "../saved-model/support.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { scratch } from "../support/scratch.js";
import { assertOutputs, compareAll, expectedOf, inputsOf } from "./compare.js";
import { bytesOf, edited, FOLDER, fixture } from "./fixtures.js";

describe("a model that Keras saved", () => compareAll(FOLDER));

const CLASSIFIER = expectedOf(FOLDER, "classifier_3");
const [IMAGES] = inputsOf(CLASSIFIER);
const classifier = (edit) => edited("classifier_3.keras", edit);
const assertClassifies = (model) => assertOutputs(model.call(IMAGES), CLASSIFIER);

it("is opened from every kind of source", async () => {
  const fetch = (url) => {
    const file = fixture(new URL(url).pathname);
    const isFile = fs.statSync(file, { throwIfNoEntry: false })?.isFile();
    return isFile ? new Response(fs.readFileSync(file)) : new Response("", { status: 404 });
  };
  for (const name of ["classifier_3.keras", "classifier_3.h5"]) {
    const bytes = bytesOf(name);
    const progress = [];
    const onProgress = (step) => progress.push(step);
    assertClassifies(await load(`https://models.test/${name}`, { fetch, onProgress }));
    assert.ok(progress.at(-1).total > 0 && progress.at(-1).loaded === progress.at(-1).total);
    const beside = new Map([
      [`best/${name}`, bytes],
      ["labels.txt", Buffer.from("a\nb")],
    ]);
    for (const source of [
      bytes,
      new Blob([bytes]),
      [new File([bytes], name)],
      beside,
      zipSync(Object.fromEntries(beside)),
    ]) {
      assertClassifies(await load(source));
    }
  }
  assertClassifies(await load(new Map(Object.entries(unzipSync(bytesOf("classifier_3.keras"))))));
  assertClassifies(await load("https://models.test/classifier_3/", { fetch }));
  for (const name of ["classifier_3.keras", "classifier_3.h5"]) {
    assertClassifies(await load(scratch({ "model.keras": bytesOf(name), "labels.txt": "a" })));
  }
});

it("TensorFlow.js's shards may be quantized", async () => {
  const json = JSON.parse(Buffer.from(bytesOf("classifier_3/model.json")));
  const quantization = { dtype: "uint16", min: -4, scale: 2 ** -13 };
  for (const weight of json.weightsManifest[0].weights) weight.quantization = quantization;
  const values = new Float32Array(bytesOf("classifier_3/shard.bin").buffer);
  const shard = Uint16Array.from(values, (x) => Math.round((x + 4) * 2 ** 13));
  const model = await load(
    new Map([
      ["model.json", Buffer.from(JSON.stringify(json))],
      ["shard.bin", shard],
    ]),
  );
  assertClose(model.call(IMAGES), (await load(fixture("classifier_3"))).call(IMAGES), 2e-3);
});

it("a policy of mixed precision is computed in float32", async () => {
  assertClassifies(await load(classifier(({ Dense }) => (Dense.config.dtype = "mixed_float16"))));
});

describe("what is not supported is refused by name:", () => {
  const lambda = ({ Rescaling }) => {
    Rescaling.class_name = "Lambda";
    Rescaling.config.function = { class_name: "__lambda__", config: { code: "4wEAAAA=" } };
  };
  for (const [name, edit, message] of [
    ["a Lambda", lambda, /the layer Lambda "rescaling\w*".*No code.*customLayers/],
    [
      "a user's class with a name of Keras's",
      ({ Dense }) => (Dense.module = "mine"),
      /custom layer Dense "top"/,
    ],
    [
      "a subclassed model",
      (_, json) => Object.assign(json, { class_name: "Net", module: "__main__" }),
      /custom layer Net.*export/,
    ],
    [
      "an unknown option",
      ({ Dense }) => (Dense.config.lora_rank = 4),
      /lora_rank=4 of Dense "top"/,
    ],
    [
      "a value of an option",
      ({ BatchNormalization: { config } }) => (config.renorm = true),
      /renorm=true/,
    ],
    [
      "an activation",
      ({ Dense }) => (Dense.config.activation = "constructor"),
      /activation="constructor"/,
    ],
    [
      "a quantized layer",
      ({ Dense }) => (Dense.config.dtype = "int8_from_float32"),
      /dtype="int8_from/,
    ],
    [
      "a softmax over the whole batch",
      ({ Activation }) =>
        Object.assign(Activation, {
          class_name: "Softmax",
          config: { axis: null, trainable: true },
        }),
      /axis=null of Softmax/,
    ],
    [
      "each of several",
      ({ Conv2D, Dense }) =>
        Object.assign(Conv2D.config, { a: 1 }) && Object.assign(Dense.config, { b: 2 }),
      /a=1 of Conv2D.*b=2 of Dense/,
    ],
  ]) {
    it(name, () => assertRejected(load(classifier(edit)), message, "Unimplemented"));
  }

  it("a setting that a layer does not take", () => {
    const files = classifier(({ Dense }) => (Dense.config.units = 0));
    return assertRejected(load(files), /Dense "top".*units must be/);
  });

  it("a stateful layer inside another", () => {
    const files = edited(
      "text_3.keras",
      ({ Bidirectional }) => (Bidirectional.config.layer.config.stateful = true),
    );
    return assertRejected(load(files), /stateful=true of LSTM/, "Unimplemented");
  });

  it("an argument of a call", () => {
    const files = edited("named_3.keras", ({ Dense }) => (Dense.inbound_nodes[0].kwargs.scale = 2));
    return assertRejected(load(files), /scale=2 of Dense/, "Unimplemented");
  });

  it("a constraint, once its layer is to be trained", async () => {
    const constraint = { class_name: "MaxNorm", config: { max_value: 2 } };
    const model = await load(
      classifier(({ Dense }) => (Dense.config.kernel_constraint = constraint)),
    );
    assertClassifies(model);
    const train = () => model.call(IMAGES, { training: true });
    assertRefused(train, /Dense "top".*kernel_constraint.*trainable/, "Unimplemented");
    model.getLayer("top").trainable = false;
    assert.deepEqual(train().shape, [3, 2]);
  });

  it("what a function of customLayers throws is not blamed on the file", async () => {
    const mistake = new TypeError("mine");
    const Lambda = () => {
      throw mistake;
    };
    await assert.rejects(
      load(classifier(lambda), { customLayers: { Lambda } }),
      (error) => error === mistake,
    );
  });

  it("unless a function stands for it, which cannot have weights", async () => {
    const Lambda = (x, { scale, offset }) => x.mul(scale).add(offset);
    assertClassifies(await load(classifier(lambda), { customLayers: { Lambda } }));
    for (const file of ["classifier_3.keras", "classifier_3.h5", "classifier_3"]) {
      await assertRejected(
        load(fixture(file), { customLayers: { top: (x) => x } }),
        /Dense "top" has weights/,
        "Unimplemented",
      );
    }
    await assertRejected(
      load(classifier(lambda), { customLayers: { Lambda: 1 } }),
      /customLayers\.Lambda must be a function/,
    );
  });
});

it("a file of weights alone says so", async () => {
  const { "model.weights.h5": weights } = unzipSync(bytesOf("text_3.keras"));
  for (const source of [fixture("weights_2.2.h5"), weights]) {
    await assertRejected(load(source), /only a model's weights.*load_weights/);
  }
});

describe("a damaged file", () => {
  async function assertLeavesNothing(attempt) {
    const before = df.memory().liveBytes;
    await attempt();
    assert.ok(df.memory().liveBytes <= before, `${df.memory().liveBytes - before} bytes are left`);
  }

  it("is told from its layers, and leaves nothing behind", () =>
    assertLeavesNothing(async () => {
      const whole = bytesOf("classifier_2.h5");
      for (const [source, message] of [
        [whole.slice(0, 20), /HDF5 structure/],
        [
          whole.slice(0, -100),
          new RegExp(`has ${whole.length - 100} of its ${whole.length} bytes`),
        ],
        [
          new Map([
            ["a.keras", zipSync({ "b.keras": whole })],
            ["c.txt", whole],
          ]),
          /a\.keras.*no config\.json/,
        ],
        [
          classifier(({ Dense }) => (Dense.config.units = 1)),
          /is \[27,2\], and Dense "top" takes \[27,1\]/,
        ],
        [classifier(({ Dense }) => (Dense.config.units = 1e9)), /kernel of \[27,1000000000\]/],
        [
          classifier(({ Dense }) => (Dense.config.use_bias = false)),
          /2 weights for Dense "top", and it takes 1/,
        ],
        [classifier((_, json) => json.config.layers.pop()), /weights for one more dense layer/],
        [
          edited("named_3.keras", (_, json) => json.config.layers.shift()),
          /lacks call 0 of the layer/,
        ],
      ]) {
        await assertRejected(load(source), message, "DataLoss");
      }
      const lacking = classifier(() => {});
      lacking.delete("model.weights.h5");
      await assertRejected(load(lacking), /model\.weights\.h5 is missing/, "NotFound");
    }));

  it("prints nothing", async (t) => {
    const warn = t.mock.method(console, "warn");
    const bytes = bytesOf("classifier_2.h5");
    // The type of an attribute follows its name, and there is no class 15.
    bytes[Buffer.from(bytes).indexOf("model_config\0") + 16] = 15;
    await assertRejected(load(bytes), /no Keras model/);
    assert.equal(warn.mock.callCount(), 0);
  });

  it("gives one of defun's errors, or a model", async () => {
    let seed = 1;
    const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
    const pathsIn = (json) =>
      Object.entries(Object(json) === json ? json : {}).flatMap(([key, value]) => [
        [json, key],
        ...pathsIn(value),
      ]);
    const flipped = () => {
      const bytes = bytesOf("text_2.h5");
      for (let i = 0; i < 10; i++) bytes[random(bytes.length)] = random(256);
      return bytes;
    };
    const garbled = () =>
      edited(["text_3.keras", "nested_2.keras", "named_3.keras"][random(3)], (_, json) => {
        const paths = pathsIn(json.config);
        const [object, key] = paths[random(paths.length)];
        object[key] = [null, -1, "x", [], {}, 1e10, true][random(7)];
      });
    let refusals = 0;
    for (let i = 0; i < Number(process.env.FUZZ ?? 40); i++) {
      const model = await load(i % 2 ? flipped() : garbled()).catch((error) => {
        if (!(error instanceof df.DefunError)) throw error;
        refusals++;
      });
      model?.dispose();
    }
    assert.ok(refusals > 10, `only ${refusals} were refused`);
  });
});
