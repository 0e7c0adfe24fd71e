// Each op's recorded TensorFlow cases, on the GPU.
import assert from "node:assert/strict";
import { ops } from "../../dist/core.js";
import { listFolder, readJson, test } from "./support/host.js";
import { checkFamilyOnGpu } from "./support/recorded.js";

const FOLDER = "wasm-tests/reference/expected";
const families = await Promise.all(
  (await listFolder(FOLDER)).map((file) => readJson(`${FOLDER}/${file}`)),
);

// So that a run can be narrowed with --test-name-pattern.
for (const op of Object.keys(ops)) {
  const own = families.filter(({ cases }) => cases.some((step) => step.op === op));
  if (own.length === 0) continue;
  test(`${op} gives TensorFlow's results`, async () => {
    const outcomes = new Set();
    for (const family of own) {
      for (const outcome of (await checkFamilyOnGpu(family, (name) => name === op)).get(op) ?? [])
        outcomes.add(outcome);
    }
    const hasKernel = outcomes.size > 0 && !outcomes.has("it has no GPU kernel");
    // The shape of a range is known only if its inputs are constants, and then a small one is folded.
    if (hasKernel && op !== "Range")
      assert.ok(outcomes.has("ran"), `no case ran on the GPU: ${[...outcomes].join("; ")}`);
  });
}
