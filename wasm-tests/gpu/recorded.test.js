// Each op's recorded TensorFlow cases, on the GPU.
import assert from "node:assert/strict";
import { ops } from "../../dist/core.js";
import { listFolder, readJson, readText, test } from "./support/host.js";
import { checkOpOnGpu } from "./support/recorded.js";

const FOLDER = "wasm-tests/reference/expected";
const families = await Promise.all(
  (await listFolder(FOLDER)).map((file) => readJson(`${FOLDER}/${file}`)),
);

const [, kernels] = (await readText("docs/webgpu.md")).match(/^### Kernels$(.*?)^## /ms);
const listed = new Set(kernels.match(/(?<=`)[A-Z_]\w+(?=`)/g));

// Recorded cases are small, so these are folded or stay on the CPU. Other tests have large ones.
const NEVER_DISPATCHED = ["Range"];

test("the manual lists only ops that have cases", () => {
  const hasCases = (op) => families.some(({ cases }) => cases.some((step) => step.op === op));
  assert.deepEqual(
    [...listed].filter((op) => !hasCases(op)),
    [],
  );
});

// A test for each, so that a run can be narrowed with --test-name-pattern.
for (const op of Object.keys(ops)) {
  const own = families.filter(({ cases }) => cases.some((step) => step.op === op));
  if (own.length === 0) continue;
  test(`${op} gives TensorFlow's results`, async () => {
    const outcomes = new Set();
    for (const family of own) await checkOpOnGpu(family, op, outcomes);
    const expected = listed.has(op) && !NEVER_DISPATCHED.includes(op);
    const message = `it ${expected ? "is" : "is not"} in the manual, and: ${[...outcomes].join("; ")}`;
    assert.equal(outcomes.has("ran"), expected, message);
  });
}
