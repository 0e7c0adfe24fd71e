// The switch between the CPU and the GPU, and the views of a run on the GPU.
import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { DIRECTORY } from "./expected.js";
import { plainServer, useSite } from "./site.js";

const DOUBLING = [
  'import { device } from "./lib/device.js";',
  'const weights = df.variable([1, 2], { name: "weights" });',
  "const double = df.fn(() => weights.assign(weights.mul(2)).sum().cast('float64').sqrt());",
  "await double.runAsync([], { device });",
  "console.log(device, (await double.runAsync([], { device })).item().toFixed(2), weights);",
];

const adapterNote = ({ page }) => page.getByRole("note", { name: "Adapter" });

describe("the playground with WebGPU", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true, webgpu: true });

  test("the switch runs the code again, names the adapter, and outlasts a reload", async (t) => {
    const visit = await open(t);
    assert.match(await visit.run(...DOUBLING), /^cpu:0 3\.46 .*\[4, 8\]/);
    assert.equal(await adapterNote(visit).count(), 0);

    await visit.switchTo("GPU");
    await visit.sees(adapterNote(visit), /^Software adapter: .*swiftshader.*not a GPU's\.$/);
    assert.match(await visit.output(), /^gpu:0 3\.46 .*is on the GPU; await gpu\.sync\(\)/);

    await visit.page.reload();
    await visit.page.getByRole("button", { name: "GPU", pressed: true }).waitFor();
    await visit.switchTo("CPU");
    await visit.sees(visit.status(), "Not run");
  });

  test("says when the code has not used the GPU, and names one that the code starts", async (t) => {
    const visit = await open(t);
    await visit.run(
      'import { startGpu } from "defun/webgpu";',
      "await startGpu({ allowSoftware: true });",
      "df.fn((x) => x.neg())(df.ones([2]));",
    );
    await visit.sees(adapterNote(visit), /swiftshader.*Nothing has run on it/);
  });

  test("Compiled has each step's device, reasons and WGSL, also after reruns", async (t) => {
    const visit = await open(t, { permissions: ["clipboard-read", "clipboard-write"] });
    const { page } = visit;
    await visit.switchTo("GPU");
    await visit.run(...DOUBLING);

    await visit.button("Profile").click();
    await visit.sees(page.getByRole("note"), /times are the CPU's\. Its variables were on the GPU/);
    await visit.pane("Compiled steps").waitFor();
    await visit.button("Step").click();
    await visit.button("Finish").click();
    // The root of 8 + 16, since it starts from the present weights.
    await visit.sees(page.getByRole("toolbar"), /Returned float64\[\] 4\.899/);
    await visit.button("Leave the debugger").click();

    await visit.button("Compiled").click();
    const rows = visit.pane("Devices of the steps").getByRole("row");
    await visit.sees(rows, /^cpu:0Sqrtthe GPU has no float64/);
    await rows
      .filter({ hasText: /^gpu:0.*Sum/ })
      .getByRole("button", { name: "WGSL" })
      .click();
    const shown = await page.locator(".shader").textContent();
    assert.match(shown, /@compute/);
    await visit.button("Copy WGSL").click();
    await visit.sees(page.locator(".notice"), "Copied");
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), shown);
  });

  test("a model that is opened runs on the GPU, and the editor knows defun/webgpu", async (t) => {
    const visit = await open(t);
    await visit.switchTo("GPU");
    await visit.write('import * as webgpu from "defun/webgpu";', "");
    await visit.page.keyboard.type("webgpu.sta");
    await visit.sees(visit.page.getByRole("listbox"), "startGpu");

    await visit.drop(path.join(DIRECTORY, "lib/digits-0-to-4.keras"));
    await visit.button("Run serving_default on zeros").click();
    await visit.sees(visit.page.getByRole("log"), /float32\[1,5\] \[/);
    await visit.button("Compiled").click();
    await visit.sees(visit.pane("Devices of the steps").getByRole("row"), /^gpu:0Conv2D.*Relu/);
  });

  test("without WebGPU it says so, and runs on the CPU", async (t) => {
    const prepare = () => {
      delete Navigator.prototype.gpu;
      if (location.protocol !== "about:") localStorage.setItem("defun-playground:device", "GPU");
    };
    const visit = await open(t, { prepare });
    const notice = visit.page.locator(".notice");
    await visit.sees(notice, "This browser has no WebGPU");
    assert.match(await visit.run(...DOUBLING), /^cpu:0 3\.46/);
    await visit.button("GPU").click();
    await visit.sees(notice, "This browser has no WebGPU");
    assert.equal(await visit.button("CPU").getAttribute("aria-pressed"), "true");
  });
});
