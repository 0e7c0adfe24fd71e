import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { run } from "../support/scratch.js";
import { DIRECTORY, EXPECTED } from "./expected.js";
import { useSite } from "./site.js";

function check(example, output) {
  for (const pattern of EXPECTED[example]) assert.match(output, pattern);
}

describe("in Node", () => {
  for (const example of Object.keys(EXPECTED)) {
    test(example, () => {
      check(example, run(DIRECTORY, [process.execPath, `${example}.js`, "--quick"]));
    });
  }
});

describe("in the page", needsBrowser, () => {
  const open = useSite();

  test("each example runs and shows a graph", async (t) => {
    const visit = await open(t);
    for (const example of Object.keys(EXPECTED)) {
      await t.test(example, async () => {
        check(example, await visit.choose(example));
        assert.equal(await visit.page.getByRole("alert").count(), 0);
        if (example !== "open-model") await visit.page.locator(".node").first().waitFor();
      });
    }
  });
});
