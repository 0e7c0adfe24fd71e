import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { needsBrowser } from "../support/browser.js";
import { plainServer, useSite } from "./site.js";

const BUTTON = 'import { button } from "./lib/display.js";';

const note = (visit) => visit.pane("Graph").getByRole("note");

async function profile(visit) {
  await visit.button("Profile").click();
  await visit.button("Time").waitFor();
}

async function finish(visit, text) {
  await visit.button("Finish").click();
  await visit.sees(visit.page.getByRole("toolbar"), text);
}

/** Presses the code's "Show" button, and gives the rest of the line that starts with "now". */
async function shown(visit) {
  const lines = visit.page.locator(".line", { hasText: /^now/ });
  const count = await lines.count();
  await visit.button("Show").click();
  return (await lines.nth(count).textContent()).slice("now ".length);
}

describe("running a call again in the playground", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true });

  test("a call with effects runs once for each rerun, and the page says so", async (t) => {
    const visit = await open(t);
    await visit.run(
      BUTTON,
      "let calls = 0;",
      "const count = df.fn(() => { df.host(() => { calls++; }, [], []); });",
      "df.fn(() => { count(); df.print('printed'); })();",
      'button("Show", () => console.log("now", calls));',
    );
    await profile(visit);
    await visit.sees(note(visit), /once more.*host callbacks and prints.*one run/);
    assert.equal(await shown(visit), "2");
    await visit.button("Compiled").click();
    await visit.sees(note(visit), /not undone\.$/);
    assert.equal(await shown(visit), "3");

    await visit.run(
      BUTTON,
      'import { Dataset } from "defun/data";',
      "const iterator = Dataset.range(100).iterator();",
      "df.fn(() => iterator.next())();",
      'button("Show", () => console.log("now", Number(iterator.next().item())));',
    );
    await profile(visit);
    await visit.sees(note(visit), "iterator's next elements");
    assert.equal(await shown(visit), "2");
  });

  test("variables are as they were at the call, or the page says that they are not", async (t) => {
    const visit = await open(t);
    const program = (size) => [
      BUTTON,
      `const v = df.variable(df.ones([${size}]));`,
      "const f = df.fn(() => {",
      "  const top = v.assignAdd(df.onesLike(v)).max();",
      "  df.assert(top.less(3));",
      "  return top;",
      "});",
      "f();",
      "v.assign(v.mul(5));",
      'button("Show", () => console.log("now", v.max().item()));',
    ];
    await visit.run(...program(2));
    await profile(visit);
    await visit.button("Step").click();
    await finish(visit, "Returned float32[] 2");
    assert.equal(await note(visit).count(), 0);
    assert.equal(await shown(visit), "10");

    await visit.run(...program(250_001));
    await visit.button("Step").click();
    await visit.sees(note(visit), "as they are now");
    await finish(visit, "Failed");
    assert.equal(await shown(visit), "10");
  });

  test("the debugger and a program that goes on do not see each other's writes", async (t) => {
    const visit = await open(t);
    await visit.run(
      BUTTON,
      "const v = df.variable(0);",
      "df.fn(() => v.assignAdd(1000).assignAdd(1000).neg())();",
      "let ticks = 0;",
      "setInterval(() => console.log('tick', v.assignAdd(1).item() - ++ticks), 20);",
      'button("Show", () => console.log("now", v.item() - ticks));',
    );
    await visit.button("Step").click();
    await visit.sees(visit.pane("Node"), "AssignAddVariableOp");
    const ticks = visit.page.locator(".line", { hasText: "tick" });
    await ticks.nth(Math.min((await ticks.count()) + 2, 290)).waitFor();
    await finish(visit, "Returned float32[] -2000");
    await visit.button("Leave the debugger").click();
    assert.equal(await shown(visit), "2000");
    assert.deepEqual([...new Set(await ticks.allTextContents())], ["tick 2000"]);
  });

  test("a stride that never ends shows in the status, and leaving cancels it", async (t) => {
    const visit = await open(t);
    for (const again of ["1", "new Promise(() => {})"]) {
      await visit.run(
        BUTTON,
        "let calls = 0;",
        "await df.fn((x) => {",
        `  const y = df.host(() => (calls++ ? ${again} : 0), [x.neg()], df.spec([]));`,
        "  return df.whileLoop((y) => y.greater(0), (y) => [y.abs()], [y]);",
        "}).runAsync([df.tensor(1)]);",
        'button("Show", () => console.log("now", calls));',
      );
      await visit.button("Step").click();
      await visit.button("Finish").click();
      await visit.sees(visit.page.locator(".status.running"), "Stepping");
      await visit.button("Leave the debugger").click();
      assert.equal(await shown(visit), "2");
      await visit.sees(visit.status(), "Finished");
      assert.equal(await visit.page.getByRole("toolbar").count(), 0);
    }
  });
});
