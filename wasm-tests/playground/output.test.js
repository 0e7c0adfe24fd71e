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
  const open = useSite(plainServer, { blank: true });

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
      "console.log(df.tensor([6.02e23, -1e20, 1.234567e30]));",
    );
    assert.equal(
      output,
      "float32[8] [123456.7, 0.1, 1.0000, 100000.0, 1e-9, 0.66667, -12345, NaN]\n" +
        "float32[3] [6.02e+23, -1e+20, 1.2346e+30]",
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

  test("a plot shows a divergence, in its legend and as a break in its line", async (t) => {
    const visit = await open(t, { prepare: watchPlots });
    await visit.run(
      'import { plot } from "./lib/display.js";',
      'const [ends, broken] = [plot("ends", { log: true }), plot("broken")];',
      "ends.add(1, { nan: 1, inf: 2, zero: 3, rare: 4 });",
      "ends.add(2, { nan: NaN, inf: Infinity, zero: 0 });",
      "[1, 2, NaN, 4, 5].forEach((y, x) => broken.add(x, y));",
    );
    await visit.sees(
      visit.page.getByLabel("A line plot of ends"),
      /^step2nanNaNinfInfinityzero0rare4 at 1$/,
    );
    await drawn(visit, "broken", 1);
    // Between 2 and 4 the line would cross the middle, where the grid is grey.
    const isColoured = await visit.page.getByLabel("A line plot of broken").evaluate((plot) => {
      const canvas = plot.querySelector("canvas");
      const { offsetLeft, offsetWidth } = plot.querySelector(".u-over");
      return [0.125, 0.4, 0.6, 0.875].map((share) => {
        const x = offsetLeft + share * offsetWidth;
        const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
        return data.some((red, i) => i % 4 === 0 && Math.abs(data[i + 2] - red) > 80);
      });
    });
    assert.deepEqual(isColoured, [true, false, false, true]);
  });

  test("follows its end as lines go and figures grow, until the user scrolls up", async (t) => {
    const visit = await open(t);
    const log = visit.page.getByRole("log");
    const isAtEnd = ({ parentElement: { scrollTop, clientHeight, scrollHeight } }) =>
      scrollTop + clientHeight >= scrollHeight - 1;
    await visit.run(
      'import { button, plot } from "./lib/display.js";',
      'const curve = plot("first");',
      "for (let i = 0; i < 1000; i++) console.log(i);",
      'const last = plot("last");',
      "for (let i = 0; i < 30; i++) last.add(1, { ['a long name ' + i]: i });",
      'button("More", () => console.log("more"));',
    );
    await visit.sees(log, "a long name 29");
    await visit.page.waitForFunction(isAtEnd, await log.elementHandle(), { timeout: 5000 });
    await log.evaluate(({ parentElement }) => parentElement.scrollBy(0, -500));
    await visit.button("More").dispatchEvent("click");
    await visit.sees(log, /more$/);
    assert.equal(await log.evaluate(isAtEnd), false);
  });

  test("an error keeps its causes, and its link follows the line through edits", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      "console.dir({ a: { b: { c: { d: { e: 1 } } } } }, { depth: null });",
      "console.dir({ a: { b: 1 } }, { depth: 0 });",
      'throw new Error("outer", { cause: new RangeError("inner", { cause: 7 }) });',
    );
    assert.deepEqual(output.split("\n"), [
      "{ a: { b: { c: { d: { e: 1 } } } } }",
      "{ a: … }",
      "Error: outer",
      "Caused by RangeError: inner",
      "Caused by 7 Go to line 4",
    ]);
    await visit.page.keyboard.press("ControlOrMeta+Home");
    await visit.page.keyboard.insertText("\n\n");
    await visit.button("Go to line 6").waitFor();
  });

  test("a complex number takes one cell", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      "const z = df.complex([[1, 2], [3, 4]], [[5, -6], [0, 0.5]]);",
      "console.log(z.gather(0));",
      "console.table(z);",
    );
    assert.match(output, /complex64\[2\]\s*\[1\+5i, 2-6i\]/);
    const cells = await visit.page.locator("table td").allTextContents();
    assert.deepEqual(cells, ["1+5i", "2-6i", "3+0i", "4+0.5i"]);
  });

  test("tables, pictures and downloads take plain values", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      'import { download, image, table } from "./lib/display.js";',
      'table("list", [1, 2, 3]);',
      'table("typed", Float32Array.of(0.5, 0.1));',
      'table("named", { a: { n: df.tensor(1) }, b: { n: 2 } });',
      'console.table(["x", "y"]);',
      'console.table({ r: { a: 1, b: 2, c: 3 } }, ["c", "a"]);',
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
      [",c,a", "r,3,1"],
    ]);
    await visit.page.getByRole("img", { name: "picture" }).waitFor();
    assert.equal(fs.readFileSync(await visit.download("Download a.txt"), "utf8"), "héllo");
    assert.deepEqual([...fs.readFileSync(await visit.download("Download b.bin"))], [2, 1, 3, 0]);
    assert.match(output, /A download is a string.*JSON\.stringify.*line 11/);
  });

  test("the console formats, groups and counts", async (t) => {
    const visit = await open(t);
    const output = await visit.run(
      'console.log("%d of %s, %i%% %o%c", 3, "four", 5.9, { a: "b" }, "color: red", "more");',
      'console.log("%d %d %f and %d", 3.7, df.tensor(2.5), df.tensor(0.5));',
      'console.group("outer");',
      "console.count();",
      "console.groupEnd();",
      "console.count();",
    );
    assert.deepEqual(output.split("\n"), [
      '3 of four, 5% { a: "b" } more',
      "3 2 0.5 and %d",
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
