import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { load } from "defun/saved-model";
import { loadMnist } from "../../web/examples/lib/mnist.js";
import { needsBrowser } from "../support/browser.js";
import { run } from "../support/scratch.js";
import { DIRECTORY, EXAMPLES, EXPECTED } from "./expected.js";
import { previewServer, useSite } from "./site.js";

function check(example, output) {
  assert.ok(EXPECTED[example], `expected.js does not say what ${example} prints`);
  for (const pattern of EXPECTED[example]) assert.match(output, pattern);
}

describe("in Node", () => {
  for (const example of EXAMPLES) {
    test(example, () => {
      const node = [process.execPath, "--import", "defun/autograph/register"];
      check(example, run(DIRECTORY, [...node, `${example}.js`, "--quick"]));
    });
  }
});

/** Draws a line through points of the pad, and checks what it is read as. */
async function draw(visit, digit, points) {
  const { mouse } = visit.page;
  await visit.button("Clear").click();
  const { x, y } = await visit.page.getByLabel("Drawing pad").boundingBox();
  for (const [i, [right, down]] of points.entries()) {
    await mouse.move(x + right, y + down);
    if (i === 0) await mouse.down();
  }
  await mouse.up();
  await visit.sees(visit.page.getByRole("status"), `Read as ${digit}`);
}

/** What else an example must do, beyond what it prints. */
const FURTHER = {
  async "train-digits"(visit, output) {
    await visit.sees(visit.page.locator(".u-legend"), /CNN loss\s*\d\.\d/);
    const log = await visit.page.getByRole("log").boundingBox();
    for (const part of [visit.page.locator(".plot"), visit.button("Download digits.zip")]) {
      const { y, height } = await part.boundingBox();
      assert.ok(y >= log.y && y + height <= log.y + log.height, "it is in sight");
    }
    const ring = Array.from({ length: 13 }, (_, i) => (i * Math.PI) / 6);
    await draw(
      visit,
      0,
      ring.map((angle) => [90 + 40 * Math.cos(angle), 90 + 60 * Math.sin(angle)]),
    );
    // Far from the middle, where only centring makes it a digit.
    await draw(visit, 1, [
      [30, 20],
      [24, 150],
    ]);

    const model = await load(fs.readFileSync(await visit.download("Download digits.zip")));
    const { images, labels } = (await loadMnist()).test;
    const right = model.classify(images).argMax(1).equal(labels).cast("float32").mean().item();
    assert.ok(output.includes(`CNN: ${(100 * right).toFixed(1)}% right`));

    await visit.button("Stop").click();
    await visit.sees(visit.page.getByRole("status"), "Run the code again to draw");
    const pad = visit.page.getByLabel("Drawing pad");
    const ink = () => pad.evaluate((canvas) => canvas.toDataURL());
    const [before, { x, y }] = [await ink(), await pad.boundingBox()];
    await visit.page.mouse.click(x + 150, y + 90);
    assert.equal(await ink(), before);

    const editorHeight = async () => (await visit.pane("Editor").boundingBox()).height;
    const low = await editorHeight();
    await visit.page.locator(".cm-line").first().click();
    assert.ok((await editorHeight()) > 2 * low, "the editor gets its room back");
  },
};

describe("in the page", needsBrowser, () => {
  const open = useSite(previewServer);

  test("workers run on threads, and nodes have the colours of their devices", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      'import { remoteCall, startWorkers, workerId } from "defun/workers";',
      "await startWorkers({ count: 1 });",
      "const far = df.fn(function far() { return workerId(); });",
      'const f = df.fn(() => df.device("cpu:0", () => remoteCall("cpu:1", far, []).neg()));',
      "console.log(f().item());",
    );
    assert.equal(output, "-1");
    const outline = (title) =>
      visit
        .node(title)
        .locator("path")
        .evaluate((path) => getComputedStyle(path).stroke);
    const remote = await outline("far");
    assert.notEqual(await outline("Neg"), remote);
    await visit.node("far").dblclick();
    await visit.sees(visit.page.locator(".node.op"), "cpu:1");
    assert.equal(await outline("WorkerId"), remote);
  });

  test("code with the directive is converted, and shown beside its source", async (t) => {
    const visit = await open(t, { viewport: { width: 1280, height: 800 } });
    const program = (last) => [
      "const twice = df.fn((x) => {",
      '  "use autograph";',
      "  if (x < 0) return -x;",
      `  return ${last};`,
      "});",
      "console.log(twice(df.tensor(-3)).item(), twice(df.tensor(4)).item());",
    ];
    assert.equal(await visit.run(...program("x * 2")), "3 8");
    await visit.sees(visit.pane("twice"), "2 calls");
    const converted = visit.page.getByRole("region", { name: "Converted" });
    await visit.sees(converted, /\.if\(\$ag\.less\(x, 0\)/);
    const [left, right] = await Promise.all(
      [visit.pane("Editor"), converted].map((pane) => pane.boundingBox()),
    );
    assert.ok(right.x >= left.x + left.width && right.y === left.y);

    await visit.start(...program("1 + x.reshape([3])"));
    await visit.sees(visit.page.getByRole("alert"), /:5:16/);
    await visit.button("Hide converted").click();
    assert.equal(await converted.count(), 0);
  });

  test("with shared memory, every call before a hang is counted", async (t) => {
    const visit = await open(t);
    await visit.start(
      "const small = df.fn((x) => x);",
      "const spin = df.fn((x) => df.whileLoop((x) => x.equal(x), (x) => [x], [x]));",
      "const x = df.tensor(1);",
      "for (let i = 0; i < 150000; i++) small(x);",
      "spin(x);",
    );
    await visit.sees(visit.pane("spin"), "1 call");
    await visit.stop();
    await visit.sees(visit.status(), "Stopped in spin");
    await visit.sees(visit.pane("small"), "150,000 calls");
  });

  test("the resume example goes on after Stop and after NaN, and starts over", async (t) => {
    const visit = await open(t);
    const source = fs.readFileSync(`${DIRECTORY}/resume-training.js`, "utf8");
    const variant = (from, to) => source.replace(/^import \* as df.*/m, "").replace(from, to);
    const firstStep = async () => Number(/step (\d+):/.exec(await visit.run(variant("", "")))[1]);

    await visit.start(variant("STEPS = 50", "STEPS = Infinity"));
    await visit.sees(visit.page.getByRole("log"), /step \d+0:/);
    await visit.stop();
    const resumed = await firstStep();
    assert.ok(resumed > 10);
    assert.match(await visit.run(variant("x.sin()", "x.log()")), /diverged/);
    assert.equal(await firstStep(), resumed + 50);
    const rate = `${variant("= 0.02", "= 0.03125")}console.log(optimizer.learningRate.item());`;
    assert.match(await visit.run(rate), /\n0\.03125$/);
    await visit.button("Start over").click();
    await visit.sees(visit.page.getByRole("log"), "The checkpoint is gone");
    assert.equal(await firstStep(), 10);
  });

  test("each example is listed, runs, and shows a graph", async (t) => {
    const visit = await open(t, { viewport: { width: 1280, height: 800 } });
    const { page } = visit;
    assert.ok(await page.evaluate(() => crossOriginIsolated));
    for (const example of EXAMPLES) {
      await t.test(example, async () => {
        const output = await visit.choose(example);
        check(example, output);
        assert.equal(await page.getByRole("alert").count(), 0);
        if (example !== "open-model") await page.locator(".node").first().waitFor();
        await FURTHER[example]?.(visit, output);
      });
    }
  });
});
