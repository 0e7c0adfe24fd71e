import assert from "node:assert/strict";
import { test } from "node:test";
import { load, toFiles, toZip } from "defun/saved-model";
import { MODELS, run } from "./models.js";
import { assertSame } from "./recorded.js";

for (const [name, make] of Object.entries(MODELS)) {
  test(`${name} gives the same results after one and two cycles`, async () => {
    const expected = run(await make());
    assert.ok(expected.length > 0);
    for (const cycles of [1, 2]) {
      const { root, signatures, calls } = await make();
      let loaded = await load(await toZip(root, { signatures }));
      if (cycles === 2) loaded = await load(await toFiles(loaded));
      for (const [i, result] of run({ root: loaded, calls }).entries()) {
        assertSame(result, expected[i], calls[i].path, 1e-6);
      }
    }
  });
}
