// Ops whose kernel the loader supplies. Their results are checked with TensorFlow's recorded models.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { modelOfOneNode } from "./damage.js";
import { fixture } from "./recorded.js";
import { cycle } from "./support.js";

const [FLOAT32, STRING] = [1, 7];

it("shows a hosted op under its own name, also once it is saved again", async () => {
  const model = await load(modelOfOneNode("EncodeBase64", [[STRING, 2]], STRING));
  const f = df.fn(() => model.signatures.f().y, { inputSignature: [] });
  const again = await cycle({ f });
  assert.deepEqual(again.f().toArray(), ["", ""]);
  for (const { graph } of [f.concrete(), again.f.concrete()]) {
    assert.match(String(graph), /string\[2\] = EncodeBase64\(\w+\)\n/);
    assert.doesNotMatch(String(graph) + graph.toDot(), /PyFunc/);
  }
});

it("refuses an input of the wrong dtype to a hosted op", async () => {
  const model = await load(modelOfOneNode("EncodeBase64", [[FLOAT32, 2]]));
  assert.throws(() => model.signatures.f(), {
    code: "InvalidArgument",
    message: /^EncodeBase64: input 0 must be string\[\.\.\.\], got float32\[2\]\n {2}at node y/,
  });
});

it("imports a codec only for a model that has an op which needs it", () => {
  const hook = `import fs from "node:fs";
    export function resolve(name, context, next) {
      if (/^(re2js|fast-png)$|generated.jpeg/.test(name)) fs.writeSync(1, name.split("/").pop() + " ");
      return next(name, context);
    }`;
  const script = `import fs from "node:fs";
    import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const { load } = await import("defun/saved-model");
    for (const model of process.argv.slice(1)) await load(model).then(() => fs.writeSync(1, "| "));`;
  const models = ["keras_dense", "text_ops", "pictures"].map((name) => String(fixture(name)));
  const said = execFileSync(process.execPath, ["--input-type=module", "-e", script, ...models]);
  assert.equal(String(said), "| re2js | fast-png jpeg.js | ");
});
