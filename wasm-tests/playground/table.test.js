import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { load } from "defun/saved-model";
import { needsBrowser } from "../support/browser.js";
import { scratch } from "../support/scratch.js";
import { plainServer, useSite } from "./site.js";

const table = (header, lineOf) => [header, ...Array.from({ length: 400 }, (_, i) => lineOf(i))];

describe("the example that trains on a CSV file", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true });

  test("learns a file that is dropped or chosen, and saves the model", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    const log = page.getByRole("log");
    const folder = scratch({
      "homes.csv": table("\ufeffArea;Price", (i) => `${i},5;${1000 * i}`).join("\r\n"),
      "exams.csv": table("hours,passed", (i) => `${i},${Number(i > 200)}`).join("\n"),
      "broken.csv": "a,b\n1,2\n3,4\n5,n/a",
    });

    await visit.drop(path.join(folder, "homes.csv"));
    await visit.sees(page.getByRole("status"), "takes no CSV file");

    await visit.choose("train-table");
    await visit.sees(page.locator(".u-legend"), /validation\s*\d\.\d/);
    await visit.drop(path.join(folder, "broken.csv"));
    await visit.sees(page.getByRole("alert"), 'broken.csv: line 4, column "b"');

    await visit.drop(path.join(folder, "homes.csv"));
    await visit.sees(log, "Validation error");
    const [zip] = await Promise.all([
      page.waitForEvent("download"),
      visit.button("Download table.zip").nth(1).click(),
    ]);
    const price = (await load(fs.readFileSync(await zip.path()))).predict([[300.5]]).item();
    assert.ok(Math.abs(price - 300_000) < 15_000, String(price));

    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      visit.button("Choose a CSV file").click(),
    ]);
    await chooser.setFiles(path.join(folder, "exams.csv"));
    await visit.sees(log, /to passed: 0, 1.*Validation accuracy: (0\.9|1)/s);
  });
});
