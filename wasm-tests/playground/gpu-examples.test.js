// The examples that follow the switch print on the GPU what they do on the CPU.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { EXPECTED } from "./expected.js";
import { previewServer, useSite } from "./site.js";

describe("the examples on the GPU", needsBrowser, () => {
  const open = useSite(previewServer, { blank: true, webgpu: true });

  for (const example of ["train-digits", "pose", "fine-tune"]) {
    test(example, async (t) => {
      const visit = await open(t);
      // A software adapter takes long over each new shader.
      visit.page.setDefaultTimeout(300_000);
      await visit.switchTo("GPU");
      const output = await visit.choose(example);
      for (const pattern of EXPECTED[example]) assert.match(output, pattern);
      await visit.button("Compiled").click();
      await visit.sees(visit.pane("Devices of the steps"), /[1-9]\d* kernels on the GPU/);
    });
  }
});
