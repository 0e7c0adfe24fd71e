// JavaScript's stack may run out anywhere, in the middle of the core too.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

const program = fileURLToPath(new URL("overflow.js", import.meta.url));

for (const args of [[], ["workers"]]) {
  it(`the next call works after a stack overflow, ${args.length ? "with" : "without"} workers`, () => {
    // A small stack makes the calls quick. A deadlock would never end, hence the limit.
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      ["--stack-size=200", program, ...args],
      { encoding: "utf8", timeout: 120_000, killSignal: "SIGKILL" },
    );
    assert.equal(status, 0, stderr);
    for (const [name, count] of Object.entries(JSON.parse(stdout))) {
      assert.ok(count > 0, `${name} has overflowed the stack inside the core`);
    }
  });
}
