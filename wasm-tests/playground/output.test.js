import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { plainServer, useSite } from "./site.js";

const SPIN = "const spin = df.fn((x) => df.whileLoop((x) => x.equal(x), (x) => [x], [x]));";

/** Runs in the page. It notes the texts and the lines that the latest drawing of a plot has. */
function watchPlots() {
  const context = CanvasRenderingContext2D.prototype;
  const { clearRect, fillText, stroke } = context;
  const { lineTo } = Path2D.prototype;
  context.clearRect = function (...args) {
    this.canvas.drawn = { texts: [], segments: {} };
    clearRect.apply(this, args);
  };
  context.fillText = function (text, x, y) {
    const { width } = this.measureText(text);
    const left = x - (this.textAlign === "right" ? width : width / 2);
    const isWhole = left >= 0 && left + width <= this.canvas.width;
    this.canvas.drawn?.texts.push({ text, isWhole, axis: this.textAlign === "right" ? "y" : "x" });
    fillText.call(this, text, x, y);
  };
  Path2D.prototype.lineTo = function (x, y) {
    (this.xs ??= []).push(x);
    lineTo.call(this, x, y);
  };
  context.stroke = function (...args) {
    if (args[0]?.xs) this.canvas.drawn.segments[this.strokeStyle] = args[0].xs;
    stroke.apply(this, args);
  };
}

/** What a plot has drawn, once it has `lines` lines. */
async function drawn(visit, title, lines) {
  const canvas = await visit.page
    .getByLabel(`A line plot of ${title}`)
    .locator("canvas")
    .elementHandle();
  const isDone = ([{ drawn }, count]) =>
    Object.keys(drawn?.segments ?? {}).length === count && drawn;
  return (await visit.page.waitForFunction(isDone, [canvas, lines])).jsonValue();
}

describe("the playground's output", needsBrowser, () => {
  const open = useSite(plainServer);

  test("stops endless loops, and keeps what they printed", async (t) => {
    const visit = await open(t);
    const loops = [
      "for (;;);",
      "for (let i = 0; ; i++) console.log(i);",
      "df.fn((x) => df.whileLoop((x) => x.equal(x), (x) => [x], [x]))(df.tensor(1));",
    ];
    for (const loop of loops) {
      await visit.start('console.log("began");', loop);
      await visit.sees(visit.page.getByRole("log"), loop.includes("log") ? "left out" : "began");
      await visit.button("Stop").click();
      await visit.sees(visit.pane("Output").getByRole("status"), "Stopped");
    }
    assert.equal(await visit.run("console.log(df.tensor(2).add(3).item());"), "5");
  });

  test("shows all that came before a hang, and names the function that Stop ended", async (t) => {
    const visit = await open(t);
    const hangs = [
      ["for (;;);", /^Stopped$/],
      ["spin(df.tensor(1));", /^Stopped in spin$/],
      ["df.fn(function stuck() { for (;;); })();", /^Stopped while tracing stuck$/],
    ];
    for (const [hang, status] of hangs) {
      await visit.start(
        'import { progress } from "./lib/display.js";',
        "const f = df.fn((x) => x);",
        SPIN,
        'const bar = progress("bar", 3000);',
        "for (let i = 1; i <= 3000; i++) {",
        '  console.log("line", f(df.tensor(i)).item());',
        "  bar.update(i);",
        "}",
        hang,
      );
      const log = visit.page.getByRole("log");
      await visit.sees(log, "3000 / 3000");
      await visit.sees(log, /2,700 earlier lines.*line 3000$/s);
      await visit.sees(visit.pane("f"), "3,000 calls");
      const [, name] = /(spin|stuck)\(/.exec(hang) ?? [];
      if (name) await visit.sees(visit.pane(name), name === "spin" ? "1 call" : "0 traces");
      await visit.stop();
      await visit.sees(visit.status(), status);
    }
  });

  test("rounds no digit before the point, and shows where it has rounded", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      "console.log(df.tensor([123456.7, 0.1, 1.000001, 99999.99, 1e-9, 2 / 3, -12345, NaN]));",
    );
    assert.equal(
      output,
      "float32[8] [123456.7, 0.1, 1.0000, 100000.0, 1e-9, 0.66667, -12345, NaN]",
    );
  });

  test("a plot's ticks are whole and true, and its lines may come in any order", async (t) => {
    const visit = await open(t, { prepare: watchPlots });
    await visit.run(
      'import { plot } from "./lib/display.js";',
      'const [small, large, two] = ["small", "large", "two"].map((title) => plot(title));',
      'const log = plot("log", { log: true });',
      "for (let x = 0; x <= 4; x++) {",
      "  log.add(x, 1e-4 ** x);",
      "  small.add(x * 1e-5, x * 1e-5);",
      "  large.add(x * 1e9, { y: 123456789 + x });",
      "  two.add(x, { first: x });",
      "}",
      "for (let x = 4; x >= 0; x--) two.add(x, { second: -x });",
    );
    for (const [title, least, most] of [
      ["small", 0, 5e-5],
      ["log", 1e-17, 1],
      ["large", 123456780, 123456800],
    ]) {
      const { texts } = await drawn(visit, title, 1);
      const ticks = texts.filter(({ axis }) => axis === "y").map(({ text }) => Number(text));
      assert.ok(ticks.length > 1 && ticks.every((y) => y >= least && y <= most), String(ticks));
      assert.equal(new Set(ticks).size, ticks.length);
      assert.deepEqual(
        texts.filter(({ isWhole }) => !isWhole),
        [],
      );
    }
    const [first, second] = Object.values((await drawn(visit, "two", 2)).segments);
    assert.equal(new Set(first).size, 5);
    assert.deepEqual(second, first);
  });

  test("tables, pictures and downloads take plain values", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      'import { download, image, table } from "./lib/display.js";',
      'table("list", [1, 2, 3]);',
      'table("typed", Float32Array.of(0.5, 0.1));',
      'table("named", { a: { n: df.tensor(1) }, b: { n: 2 } });',
      'console.table(["x", "y"]);',
      'image("picture", [[0, 1], [1, 0]]);',
      'download("a.txt", "héllo");',
      'download("b.bin", Uint16Array.of(1, 258, 3).subarray(1));',
      'download("c.json", { a: 1 });',
    );
    const cellsOf = (table) =>
      Array.from(table.rows, (row) => Array.from(row.cells, (cell) => cell.textContent).join());
    const tables = await Promise.all(
      (await visit.page.locator("table").all()).map((table) => table.evaluate(cellsOf)),
    );
    assert.deepEqual(tables, [
      ["0,1,2", "1,2,3"],
      ["0,1", "0.5,0.1"],
      [",n", "a,1", "b,2"],
      ["0,1", "x,y"],
    ]);
    await visit.page.getByRole("img", { name: "picture" }).waitFor();
    assert.equal(fs.readFileSync(await visit.download("Download a.txt"), "utf8"), "héllo");
    assert.deepEqual([...fs.readFileSync(await visit.download("Download b.bin"))], [2, 1, 3, 0]);
    assert.match(output, /A download is a string.*JSON\.stringify.*line 10/);
  });

  test("the console formats, groups and counts", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      'console.log("%d of %s, %i%% %o%c", 3, "four", 5.9, { a: "b" }, "color: red", "more");',
      'console.log("%f and %d", df.tensor(0.5));',
      'console.group("outer");',
      "console.count();",
      "console.groupEnd();",
      "console.count();",
    );
    assert.deepEqual(output.split("\n"), [
      '3 of four, 5% { a: "b" } more',
      "0.5 and %d",
      "outer",
      "default: 1",
      "default: 2",
    ]);
    const lefts = await visit.page
      .locator(".line")
      .evaluateAll((lines) => lines.map((line) => line.offsetLeft));
    assert.deepEqual(
      lefts.map((left) => left > lefts[0]),
      [false, false, false, true, false],
    );
  });
});
