// The programs of docs/webgpu.md print what their comments say.
import assert from "node:assert/strict";
import * as df from "defun";
import { useGpu } from "./support/device.js";
import { readText, test } from "./support/host.js";

const AsyncFunction = (async () => {}).constructor;
const programs = (await readText("docs/webgpu.md")).match(
  /(?<=^```js fragment\n)import .*?(?=^```)/gms,
);

for (const [i, program] of programs.entries()) {
  test(`program ${i + 1} of the manual`, async () => {
    const printed = [];
    const run = new AsyncFunction("df", "startGpu", "console", program.replace(/^import .*/gm, ""));
    await run(df, useGpu, { log: (line) => printed.push(String(line)) });
    assert.deepEqual(printed, program.match(/(?<=\/\/ => ).*/g));
  });
}
