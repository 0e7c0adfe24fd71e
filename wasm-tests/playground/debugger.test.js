import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { NESTED } from "./programs.js";
import { plainServer, useSite } from "./site.js";

const toolbar = (visit) => visit.page.getByRole("toolbar");

/** Presses a button of the debugger, and waits for the step that it leads to. */
async function press(visit, name) {
  const before = await toolbar(visit).allTextContents();
  await visit.button(name).click();
  await visit.page.waitForFunction(
    (text) => (document.querySelector("[role=toolbar]")?.textContent ?? text) !== text,
    before[0] ?? "",
  );
}

/** Goes on to the next run of the node with this title. */
async function runTo(visit, title) {
  do await press(visit, "Next");
  while ((await visit.pane("Node").getByRole("heading").textContent()) !== title);
}

/** The values on the edges of the graph on show, once `title` is drawn in it. Each is there once. */
async function edgeValues(visit, title) {
  await visit.node(title).first().waitFor();
  await visit.button("Fit the graph").click();
  return [...new Set(await visit.page.locator(".overlay .value").allTextContents())].sort();
}

const focused = (visit) => visit.page.evaluate(() => document.activeElement.ariaLabel);

describe("the playground's debugger", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true });

  test("steps into a call, shows each value, and starts from the same variables each time", async (t) => {
    const visit = await open(t);
    await visit.run(...NESTED);
    const next = async (name, value) => {
      await visit.button("Next").click();
      await visit.sees(visit.pane("Node").getByRole("heading"), name);
      await visit.sees(visit.pane("Node"), value);
    };
    for (let round = 0; round < 2; round++) {
      await visit.button("Step").click();
      await visit.sees(visit.pane("Node"), "AssignAddVariableOp");
      await next("Neg", "float32[] -5");
      await next("Mul", "float32[] -10");
      await visit.sees(visit.page.locator("[aria-current]"), "double");
      await visit.button("Finish").click();
      await visit.sees(visit.page.getByRole("toolbar"), "Returned float32[] -9");
      await visit.button("Leave the debugger").click();
    }
  });

  test("each pass of a loop has its own values, under the body's names", async (t) => {
    const visit = await open(t);
    await visit.run(
      "const double = df.fn((x) => x.mul(2));",
      "const body = (i, acc) => [i.add(1), double(acc).sub(i)];",
      "df.fn((x) => df.whileLoop((i) => i.less(9), body, [3, x]))(df.tensor(100));",
    );
    await press(visit, "Step");
    await runTo(visit, "Sub");
    assert.deepEqual(await edgeValues(visit, "acc"), ["100", "197", "200", "3", "4"]);
    await runTo(visit, "AddV2");
    assert.deepEqual(await edgeValues(visit, "acc"), ["4", "5"]);
    await runTo(visit, "Sub");
    assert.deepEqual(await edgeValues(visit, "acc"), ["197", "390", "394", "4", "5"]);
  });

  test("each call of a function has its own values, also after it returns", async (t) => {
    const visit = await open(t);
    await visit.run(
      "const sq = df.fn((x) => x.square().neg());",
      "df.fn((x) => sq(sq(x)))(df.tensor(3));",
    );
    await press(visit, "Step");
    await runTo(visit, "Square");
    assert.deepEqual(await edgeValues(visit, "Square"), ["-9", "81"]);
    await press(visit, "Finish");
    for (const [call, values] of [
      ["-9", "3", "9"],
      ["-81", "-9", "81"],
    ].entries()) {
      await visit.node("sq").nth(call).dblclick();
      assert.deepEqual(await edgeValues(visit, "Square"), values);
      await visit.page.getByLabel("Breadcrumb").getByRole("button").first().click();
    }
  });

  test("each depth of a recursion has its own values", async (t) => {
    const visit = await open(t);
    await visit.run(
      'const int = df.spec([], "int32");',
      "const fact = df.fn((n) => df.cond(n.greater(1), () => n.mul(fact(n.sub(1))), () => n),",
      "  { inputSignature: [int], outputSignature: int });",
      "fact(4);",
    );
    await press(visit, "Step");
    await runTo(visit, "Sub");
    await runTo(visit, "Sub");
    assert.deepEqual(await edgeValues(visit, "Sub"), ["2", "3"]);
    await runTo(visit, "Mul");
    await runTo(visit, "Mul");
    assert.deepEqual(await edgeValues(visit, "Mul"), ["2", "3", "6"]);
    await runTo(visit, "Mul");
    assert.deepEqual(await edgeValues(visit, "Mul"), ["24", "3", "4", "6"]);
  });

  test("reruns take the arguments as they were, and leave variables in a class alone", async (t) => {
    const visit = await open(t);
    await visit.run(
      'import { button } from "./lib/display.js";',
      "class Box { constructor(v) { this.v = v; } }",
      "df.registerComposite(Box, { flatten: ({ v }) => ({ children: v }), unflatten: (v) => new Box(v) });",
      "const box = new Box(df.variable(1));",
      "const f = df.fn((i, box) => df.tensor([10, 20]).gather(i).add(box.v.assignAdd(1)));",
      "const buffer = Int32Array.of(1);",
      "f(buffer, box);",
      "buffer.fill(100);",
      'button("Show", () => console.log("v is", box.v.item()));',
    );
    await press(visit, "Step");
    await press(visit, "Finish");
    await visit.sees(toolbar(visit), "Returned float32[1] [22]");
    await visit.button("Leave the debugger").click();
    await visit.button("Profile").click();
    await visit.button("Time").waitFor();
    await visit.button("Compiled").click();
    await visit.pane("Planned memory").waitFor();
    await visit.button("Show").click();
    await visit.sees(visit.page.getByRole("log"), "v is");
    assert.match(await visit.output(), /v is 2$/);
  });

  test("Profile lists the compiled steps, with their lines", async (t) => {
    const visit = await open(t);
    await visit.run(
      "const attend = df.fn((x) => {",
      "  const scores = df.matmul(x, x, { transposeB: true }).mul(0.1);",
      "  const mixed = scores.softmax().matmul(x);",
      "  return mixed.add(x).tanh().sum();",
      "});",
      "attend(df.ones([4, 64, 16]));",
    );
    await visit.button("Profile").click();
    const row = visit.pane("Compiled steps").getByRole("row", { name: /FusedAttention/ });
    await row.waitFor();
    assert.deepEqual(await row.getByRole("button").allTextContents(), ["line 3", "line 4"]);
  });

  test("counts a call that fails, and steps through it up to its line", async (t) => {
    const visit = await open(t);
    const fault = "  return df.ones([3]).gather(twice);";
    await visit.run(
      "df.fn(function larger(x) { return x.neg().exp().neg().exp().neg().exp(); })(df.tensor(1));",
      "const pick = df.fn((i) => {",
      "  const twice = i.mul(2);",
      fault,
      "});",
      "try { pick(df.tensor(true)); } catch {}",
      'for (const i of [1, 7]) pick(df.tensor(i, { dtype: "int32" }));',
    );
    await visit.sees(visit.pane("pick"), "1 trace, 3 calls, 2 failed");
    await press(visit, "Step");
    await press(visit, "Finish");
    await visit.sees(visit.pane("Graph").getByRole("alert"), /gather.*14.*Go to line 5/s);
    const values = await edgeValues(visit, "Mul");
    assert.ok(values.includes("7") && values.includes("14"), String(values));
    assert.deepEqual(await visit.page.locator(".failed-line").allTextContents(), [fault]);
  });

  test("marks the line of an error that only the rerun meets", async (t) => {
    const visit = await open(t);
    const fault = 'const once = () => { if (calls++) throw "again"; };';
    await visit.run("let calls = 0;", fault, "df.fn(() => { df.host(once, [], []); })();");
    for (const name of ["Step", "Profile"]) {
      await visit.button(name).click();
      await visit.sees(visit.pane("Graph").getByRole("alert"), 'Uncaught "again" Go to line 3');
      assert.deepEqual(await visit.page.locator(".failed-line").allTextContents(), [fault]);
      if (name === "Step") await visit.button("Leave the debugger").click();
    }
  });

  test("keeps the focus on a control, so that Enter alone goes through a run", async (t) => {
    const visit = await open(t);
    const { keyboard } = visit.page;
    await visit.run(...NESTED);
    await visit.button("Step").press("Enter");
    await toolbar(visit).waitFor();
    assert.equal(await focused(visit), "Next");
    await visit.button("Finish").press("Enter");
    await visit.sees(toolbar(visit), "Returned");
    assert.equal(await focused(visit), "Leave the debugger");
    await keyboard.press("Enter");
    await visit.button("Profile").waitFor();
    assert.equal(await focused(visit), "Step");
    await visit.button("Profile").press("Enter");
    await visit.button("Time").waitFor();
    assert.equal(await focused(visit), "Profile");
  });
});
