// The suite runs with the verifier on (see support/verifier.js), and users without.
import assert from "node:assert/strict";
import { it } from "node:test";
import { attempt, ROOT } from "../support/scratch.js";

// It gives a node a wrong shape, as a faulty pass might, and hides the error, as tiering would.
const DAMAGE = `
  import * as df from "defun";
  import { core, i32 } from "./dist/core.js";
  const damaged = df.fn((x) => {
    const y = x.neg();
    const at = core.describe();
    const heap = Buffer.from(i32.buffer);
    const { layout } = JSON.parse(heap.toString("utf8", at, heap.indexOf(0, at)));
    const spec = i32[(y.node.pointer + layout.node_outputs) / 4] / 4;
    i32[spec + 3] = 5;
    return x;
  });
  try {
    damaged(df.ones([4]));
  } catch {}
`;

const runDamaged = (NODE_OPTIONS) =>
  attempt(ROOT, [process.execPath, "--input-type=module", "-e", DAMAGE], {
    ...process.env,
    NODE_OPTIONS,
  });

it("a malformed graph fails a test's process, even if the error is caught", () => {
  const { status, stderr } = runDamaged("--import=./wasm-tests/support/verifier.js");
  assert.match(
    stderr,
    /malformed graph after building: .*output 0 is float32\[5\], not float32\[4\]/,
  );
  assert.equal(status, 1);
});

it("a user's process does not verify graphs", () => {
  const { status, stderr } = runDamaged("");
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
});
