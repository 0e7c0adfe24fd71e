import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, test } from "node:test";
import { needsBrowser, needsGraphviz } from "../support/browser.js";
import { FAULTS, NESTED } from "./programs.js";
import { plainServer, useSite } from "./site.js";

describe("the playground", needsBrowser, () => {
  const open = useSite(plainServer);

  test("opens on an example that has run, without loading the heavy parts", async (t) => {
    const visit = await open(t);
    assert.match(await visit.output(), /2 traces/);
    await visit.node("Softmax").waitFor();
    await visit.sees(visit.pane("predict"), "2 traces, 3 calls");
    await visit.sees(visit.pane("predict").getByRole("button").first(), "1 hit");
    await visit.sees(visit.page.locator(".label"), "float32[2,2]");
    await visit.sees(visit.pane("Output"), /\d kB in use/);
    assert.deepEqual(
      visit.requests.filter((url) => /digits|chart|api-reference/.test(url)),
      [],
    );
  });

  test("marks the part of a signature that changed", async (t) => {
    const visit = await open(t);
    await visit.run(
      "const f = df.fn((x, options) => x);",
      'f(df.ones([2]), { note: "a, b]", sizes: [2, 1], last: 2 });',
      'f(df.ones([2]), { note: "a, b]", sizes: [2, 2], last: 2 });',
    );
    const mark = visit.pane("Traces").locator("mark");
    assert.deepEqual(await mark.allTextContents(), ["2"]);
    assert.match(await mark.evaluate((element) => element.previousSibling.data), /sizes: \[2, $/);
    await visit.sees(visit.pane("Traces"), "options.sizes[1]: 1 → 2");

    await visit.run(
      "class Pair { constructor(parts) { Object.assign(this, parts); } }",
      "df.registerComposite(Pair, {",
      "  flatten: (pair) => ({ children: { ...pair } }),",
      "  unflatten: (children) => new Pair(children),",
      "});",
      "const f = df.fn((pair) => pair.a);",
      "for (const n of [2, 3]) f(new Pair({ a: df.ones([1]), b: df.ones([n]) }));",
    );
    assert.deepEqual(await mark.allTextContents(), ["float32[3]"]);
  });

  test("opens a call, and ties nodes to lines both ways", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    await visit.run(...NESTED);
    await visit.node("Neg").click();
    await visit.sees(page.locator(".chosen-line"), "x.neg()");
    await visit.node("double").dblclick();
    await visit.node("Mul").waitFor();
    const crumbs = page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("button");
    assert.deepEqual(await crumbs.allTextContents(), ["outer", "double"]);

    await page.locator(".cm-line", { hasText: "assignAdd" }).click();
    await visit.node("AssignAddVariableOp").waitFor();
    // The op, and the variable that it captured.
    assert.equal(await page.locator(".ring").count(), 2);
    const dashes = await page
      .locator(".edge.control")
      .first()
      .evaluate((edge) => getComputedStyle(edge).strokeDasharray);
    assert.notEqual(dashes, "none");
  });

  test("shows a recursive function as it is when its trace has ended", async (t) => {
    const visit = await open(t);
    await visit.choose("nested-calls");
    await visit.sees(visit.pane("factorial"), "n: int32[]");
    await visit.pane("factorial").getByRole("button").click();
    await visit.node("If").dblclick();
    await visit.node("factorial").dblclick();
    await visit.node("Greater").waitFor();
    await visit.sees(visit.page.getByLabel("Breadcrumb"), /^factorial.+factorial$/);
  });

  test("the keyboard alone opens a call and comes back", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    await visit.run(
      "const inner = df.fn(function inner(x) { return x.neg(); });",
      "df.fn((x) => inner(x))(df.tensor(1));",
    );
    await visit.node("inner").waitFor();
    await page.getByRole("application").focus();
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await visit.node("Neg").waitFor();
    await page.keyboard.press("Backspace");
    await visit.sees(visit.pane("Node"), "Open inner");
  });

  test("colours by time, and exports a profile, SVG and DOT", async (t) => {
    const visit = await open(t);
    await visit.run("df.fn(function f(x) { return x.matmul(x).sum(); })(df.ones([300, 300]));");
    await visit.button("Profile").click();
    await visit.sees(visit.node("MatMul"), /\d [µm]s/);
    assert.match(await visit.node("MatMul").getAttribute("style"), /--strength: 55%/);

    const saved = async (name) => fs.readFileSync(await visit.download(name), "utf8");
    const profile = JSON.parse(await saved("Export the profile in Chrome's trace format"));
    assert.ok(profile.traceEvents.some(({ cat }) => cat === "MatMul"));
    assert.match(await saved("Export as DOT"), /^digraph.*MatMul/s);
    const svg = await saved("Export as SVG");
    assert.match(svg, /^<svg xmlns.*fill="rgb\(.*>MatMul</s);
    assert.doesNotMatch(svg, /var\(|color\(/);
    await visit.button("Text").click();
    await visit.sees(visit.pane("Graph"), "MatMul(x, x)");
  });

  test("shows what fused and the planned memory, compiling a cold trace when asked", async (t) => {
    const visit = await open(t);
    await visit.run(
      "df.fn(function f(x) {",
      "  const y = x.matmul(x).matmul(x).exp();",
      "  return y.neg().matmul(x);",
      "})(df.zeros([100, 100]));",
    );
    await visit.button("Compiled").click();
    await visit.node("MatMul Exp Neg").click();
    await visit.sees(visit.pane("Node"), "40 kB at offset");
    await visit.sees(visit.pane("Planned memory"), /in an arena of 80(\.\d)? kB/);
    assert.equal(await visit.page.locator(".chosen-line").count(), 2);
    await visit.button("Traced").click();
    await visit.node("Exp").waitFor();
  });

  test("marks an error on its line", async (t) => {
    const visit = await open(t);
    for (const [line, message] of FAULTS) {
      assert.match(await visit.run("", line, "f(df.ones([2]));"), message);
      assert.deepEqual(await visit.page.locator(".failed-line").allTextContents(), [line]);
    }
  });

  test("names an arrow function after what it is assigned to", async (t) => {
    const visit = await open(t);
    await visit.run(
      'import { fn as traced } from "defun"; const a = df.fn((x) => x), b = traced((x) => x);',
      "const own = df.fn(function kept(x) { return x; }), c = df.fn((x) => x, { name: 'given' });",
      "const object = { key: df.fn((x) => x, { maxTraces: 1 }) };",
      "class Net { field = df.fn((x) => x); constructor() { this.member = df",
      "  .fn((x) => x); } }",
      "const all = [a, b, own, c, object.key, ...Object.values(new Net()), df.fn((x) => x)];",
      "for (const f of all) f(df.tensor(1));",
    );
    assert.deepEqual(await visit.pane("Traces").locator("h3").allTextContents(), [
      ...["a", "b", "kept", "given", "key", "field", "member", "fn"],
    ]);
  });

  test("Graphviz draws the DOT export, with names as text", needsGraphviz, async (t) => {
    const visit = await open(t);
    const name = 'a "b" \\N <c> {d|e} é';
    await visit.run(
      `const inner = df.fn((x) => x.neg(), { name: ${JSON.stringify(name)} });`,
      "const count = df.variable(0);",
      "const outer = df.fn((x) => {",
      "  count.assignAdd(1);",
      "  return df.whileLoop((y) => y.less(count), (y) => [inner(y)], [x]);",
      "});",
      "outer(df.tensor(-5));",
    );
    const dot = await visit.download("Export as DOT");
    const { objects, edges } = JSON.parse(
      execFileSync("dot", ["-Tjson", dot], { encoding: "utf8" }),
    );
    const drawn = objects.map(({ _ldraw_ = [] }) =>
      _ldraw_.flatMap(({ text }) => text ?? []).join(" "),
    );
    const endsOf = ({ tail, head }) => `${drawn[tail]} -> ${drawn[head]}`;
    assert.ok(drawn.includes(JSON.stringify(name)), drawn.join("\n"));
    assert.ok(edges.some((edge) => /\by\b.* -> .*Less/.test(endsOf(edge))));
  });

  test("completes the API", async (t) => {
    const visit = await open(t);
    for (const [typed, offered] of [
      ["df.whileL", "whileLoop"],
      ["df.strings.sp", "split"],
    ]) {
      await visit.write("");
      await visit.page.keyboard.type(typed);
      await visit.sees(visit.page.getByRole("listbox"), offered);
    }
  });

  test("shows names, strings and errors as text", async (t) => {
    const visit = await open(t);
    const markup = "<u id=u>&amp;</u>";
    const output = await visit.run(
      'import { table, plot } from "./lib/display.js";',
      `const name = ${JSON.stringify(markup)};`,
      "df.fn((x, s) => df.host((v) => v, [x], df.spec([]), { name }), { name })(df.tensor(1), name);",
      "console.log(name, df.tensor(name));",
      "table(name, [{ [name]: name }]);",
      "plot(name, { xLabel: name }).add(1, { [name]: 1 });",
      "throw new Error(name);",
    );
    assert.ok(output.includes(`Error: ${markup}`));
    await visit.sees(visit.page.locator(".u-legend"), markup);
    await visit.node(markup).click();
    await visit.sees(visit.pane("Traces"), markup);
    assert.equal(await visit.page.locator("u").count(), 0);
    assert.doesNotMatch(fs.readFileSync(await visit.download("Export as SVG"), "utf8"), /<u /);
  });

  test("takes 100,000 calls and 2,000 nodes", async (t) => {
    const visit = await open(t);
    await visit.run(
      "const small = df.fn(function small(x) { return x; });",
      "const x = df.tensor(1);",
      "for (let i = 0; i < 100000; i++) small(x);",
      "df.fn(function long(x) {",
      "  let y = x;",
      "  for (let i = 0; i < 1000; i++) y = y.mul(x).tanh();",
      "  return y.neg();",
      "})(x);",
    );
    await visit.sees(visit.pane("small"), "99,999 hits");
    await visit.sees(visit.pane("Timeline"), /100,00\d events/);
    await visit.node("Tanh").first().waitFor();
    assert.ok((await visit.page.locator(".node").count()) < 100, "only what is near is drawn");
    await visit.page.locator(".cm-line", { hasText: "y.neg()" }).click();
    await visit.node("Neg").click();
    await visit.button("Fit the graph").click();
    await visit.page.locator(".node").nth(2002).waitFor({ state: "attached" });
  });

  test("holds at phone width, in the dark", async (t) => {
    const visit = await open(t, { viewport: { width: 390, height: 844 }, colorScheme: "dark" });
    const { page } = visit;
    await visit.output();
    for (const [name, pane] of [["Code", "Editor"], ["Output"], ["Traces"], ["Graph"]]) {
      await visit.button(name).click();
      assert.equal((await visit.pane(pane ?? name).boundingBox()).width, 390);
    }
    for (const part of [visit.node("Softmax"), visit.button("Light theme")]) {
      const { x, width } = await part.boundingBox();
      assert.ok(x >= 0 && x + width <= 390);
    }
    const background = () =>
      page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    assert.notEqual(await background(), "rgb(255, 255, 255)");
    await visit.button("Light theme").click();
    assert.equal(await background(), "rgb(255, 255, 255)");
  });
});
