import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import * as df from "defun";
import { load } from "defun/saved-model";
import { fixture } from "../keras/fixtures.js";
import { needsBrowser } from "../support/browser.js";
import { plainServer, useSite } from "./site.js";

describe("the example that fine-tunes a Keras model", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true });

  test("saves its model, and starts from one that is dropped", async (t) => {
    const visit = await open(t);
    assert.match(await visit.choose("fine-tune"), /Fine-tuned: 1573 weights trained/);
    const zip = await visit.download("Download fine-tuned.zip");
    const { classify } = await load(fs.readFileSync(zip));
    assert.deepEqual(classify(df.zeros([2, 28, 28, 1])).shape, [2, 5]);

    // Its 27 features go to 5 classes.
    await visit.drop(fixture("classifier_2.h5"));
    await visit.sees(visit.page.getByRole("log"), /The head: 140 weights trained.*Fine-tuned/s);
  });
});
