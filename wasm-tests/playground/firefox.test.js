import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { launchFirefox, needsFirefox } from "../support/browser.js";
import { FAULTS, NESTED } from "./programs.js";
import { buildSite, plainServer } from "./site.js";

const MODIFIER = process.platform === "darwin" ? "Meta" : "Control";

describe("the playground in Firefox", needsFirefox, () => {
  let server;
  let browser;
  let page;
  const errors = [];
  before(async () => {
    server = await plainServer(await buildSite());
    browser = await launchFirefox(server.url);
    page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error.message));
    await page.setViewport({ width: 1440, height: 900 });
    await page.goto(server.url);
  });
  after(async () => {
    await browser?.close();
    await server?.close();
  });

  /** Waits for an element that holds `text`. */
  const sees = (selector, text = "") =>
    page.waitForFunction(
      (selector, text) =>
        [...document.querySelectorAll(selector)].find(({ textContent }) =>
          textContent.includes(text),
        ),
      {},
      selector,
      text,
    );
  const click = async (selector, text) => (await sees(selector, text)).click();
  const textsOf = (selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent));

  async function start(...lines) {
    await page.focus(".cm-content");
    await page.keyboard.down(MODIFIER);
    await page.keyboard.press("a");
    await page.keyboard.up(MODIFIER);
    const code = ['import * as df from "defun";', ...lines].join("\n");
    await page.evaluate((text) => document.execCommand("insertText", false, text), code);
    await click("button", "Run");
  }

  test("runs code, ties its nodes to lines, steps, and stops a hang", async () => {
    await sees("[role=log]", "2 traces");
    await start(...NESTED);
    await click(".node", "Neg");
    await sees(".chosen-line", "x.neg()");
    await click("button:not([aria-disabled])", "Step");
    await click("[role=toolbar] button", "Finish");
    await sees("[role=toolbar]", "Returned float32[] -9");

    await start(
      "const spin = df.fn((x) => df.whileLoop((x) => x.equal(x), (x) => [x], [x]));",
      'for (let i = 1; i <= 150; i++) console.log("line", i);',
      "spin(df.tensor(1));",
    );
    await sees("[role=log]", "line 150");
    await sees("[aria-label=spin]", "1 call");
    await click("button", "Stop");
    await sees(".status", "Stopped in spin");
    assert.deepEqual(errors, []);
  });

  test("says that it has no WebGPU, and stays on the CPU", async (t) => {
    if (await page.evaluate(async () => !!(await navigator.gpu?.requestAdapter()))) {
      return t.skip("this Firefox has a GPU");
    }
    await click("[aria-label=Device] button", "GPU");
    await sees(".notice", "WebGPU");
    assert.deepEqual(await textsOf("[aria-label=Device] [aria-pressed=true]"), ["CPU"]);
  });

  test("marks an error on its line", async () => {
    for (const [line, message] of FAULTS) {
      await start("", line, "f(df.ones([2]));");
      await sees(".status.failed");
      assert.match((await textsOf("[role=alert]")).join(), message);
      assert.deepEqual(await textsOf(".failed-line"), [line]);
    }
    assert.deepEqual(errors, []);
  });
});
