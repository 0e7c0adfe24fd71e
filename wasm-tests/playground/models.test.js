import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import * as df from "defun";
import { toFiles, toZip } from "defun/saved-model";
import { unzipSync } from "fflate";
import { BINARY, TEXT } from "../models/frozen.js";
import { dense } from "../models/tfjs.js";
import { tarGz } from "../saved-model/archives.js";
import { needsBrowser } from "../support/browser.js";
import { scratch } from "../support/scratch.js";
import { plainServer, useSite } from "./site.js";

describe("opening a model in the playground", needsBrowser, () => {
  const open = useSite(plainServer);

  test("shows a dropped folder that TensorFlow saved, runs it when asked, and explains a wrong file", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    const zip = fs.readFileSync(
      new URL("../saved-model/fixtures/keras_dense.zip", import.meta.url),
    );
    const folder = scratch();
    for (const [name, bytes] of Object.entries(unzipSync(zip))) {
      fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      if (!name.endsWith("/")) fs.writeFileSync(path.join(folder, name), bytes);
    }
    await visit.output();
    await visit.drop(folder);
    await visit.sees(visit.pane("serving_default"), "x: float32[null,4]");
    await visit.node("MatMul").first().waitFor();
    assert.ok((await visit.output()).startsWith(`${path.basename(folder)}\n`));
    assert.doesNotMatch(await visit.pane("serving_default").textContent(), /call/);
    await visit.button("Run serving_default on zeros").click();
    await visit.sees(page.getByRole("log"), "output_0 float32[1,3]");
    await visit.sees(visit.pane("serving_default"), "1 trace, 1 call");

    const wrong = {
      name: "notes.zip",
      mimeType: "text/html",
      buffer: Buffer.from("<!doctype html>"),
    };
    await page.locator("input[type=file]").setInputFiles(wrong);
    await visit.sees(page.getByRole("alert"), /notes\.zip.*HTML/s);

    await visit.write('console.log("my draft");');
    await page.locator("input[type=file]").setInputFiles(wrong);
    await visit.sees(page.getByRole("status"), "Press Run to open the model");
    await visit.sees(visit.status(), "Not run");
  });

  test("opens each format from a drop, and from an address", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    const saved = await toFiles({
      f: df.fn((x) => ({ y: x.relu() }), { inputSignature: [df.spec([1, 2])] }),
    });
    const files = new Map([
      ...Array.from(dense({ shardBytes: 16 }), ([name, bytes]) => [`tfjs/${name}`, bytes]),
      ["frozen.pb", BINARY],
      ["frozen.pbtxt", Buffer.from(TEXT)],
      ["saved.tar.gz", await tarGz(saved)],
    ]);
    async function check(name) {
      await visit.sees(page.getByRole("log").locator(".line").first(), name);
      await visit.button("Run serving_default on zeros").click();
      await visit.sees(page.getByRole("log"), "y float32[1,2]");
    }
    const folder = scratch(Object.fromEntries(files));
    await visit.output();
    for (const name of ["tfjs", "frozen.pb", "saved.tar.gz", "frozen.pbtxt"]) {
      await visit.drop(path.join(folder, name));
      await check(name);
    }

    await page.context().route(/\/given\//, (route) => {
      const [, name] = /given\/(.*)\?token=SECRET$/.exec(route.request().url());
      return route.fulfill({ body: Buffer.from(files.get(name)) });
    });
    for (const name of ["tfjs/model.json", "frozen.pb", "saved.tar.gz"]) {
      await visit.button("Open an address").click();
      await page
        .getByLabel("The model's address")
        .fill(new URL(`given/${name}?token=SECRET`, page.url()).href);
      await visit.button("Open").click();
      await check(`given/${name}`);
      assert.doesNotMatch(await visit.output(), /SECRET/);
    }
  });

  test("on a phone, shows a model that never ends on zeros, and a wrong file", async (t) => {
    const visit = await open(t, { viewport: { width: 390, height: 844 } });
    const pick = (name, buffer) =>
      visit.page
        .locator("input[type=file]")
        .setInputFiles({ name, mimeType: "application/zip", buffer });
    const grow = df.fn(
      (x) =>
        df.whileLoop(
          (y) => y.less(100),
          (y) => [y.mul(2)],
          [x],
        )[0],
      {
        inputSignature: [df.spec([])],
      },
    );
    await visit.output();
    await pick("wrong.zip", Buffer.from("no zip"));
    await visit.sees(visit.page.getByRole("alert"), "wrong.zip");

    await visit.button("Code").click();
    await pick("grow.zip", Buffer.from(await toZip({ grow }, { signatures: { grow } })));
    await visit.sees(visit.page.getByRole("log"), /^grow\.zip.*float32\[\]/s);
    await visit.sees(visit.status(), "Finished");
    await visit.button("Graph").click();
    await visit.node("While").waitFor();

    await visit.button("Output").click();
    await visit.button("Run grow on zeros").click();
    await visit.page.getByText("1 trace, 1 call").waitFor({ state: "attached" });
    await visit.stop();
    await visit.sees(visit.status(), "Stopped in grow");
  });
});
