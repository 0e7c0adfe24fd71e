import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { needsBrowser } from "../support/browser.js";
import { plainServer, useSite } from "./site.js";

/** Made by Share in version 0.1.0. */
const RELEASED_LINK =
  "#code=y8wtyC8qUdBSSCxWSElTSCvKz1VQSklNK81TsuZKzs8rzs9J1cvJT9dQyji8MicnX-HRnMlKOgopaXolqXnF-UUaZpp6uaU5GuaaepklqbkamprWXAA";

/** Runs in the page. It leaves what version 0.1.0 kept, under that version's keys. */
function storeAsReleased() {
  if (location.protocol === "about:" || localStorage.length > 0) return;
  for (const id of ["retracing", "scratch", "shared"]) {
    localStorage.setItem(`defun-playground:draft:${id}`, `// ✓\n// my ${id}`);
  }
  localStorage.setItem("defun-playground:current", "shared");
}

async function follow(visit, code) {
  const hash = `#code=${deflateRawSync(`// A link\n${code}`).toString("base64url")}`;
  await visit.page.goto(new URL(hash, visit.page.url()).href);
  await visit.sees(visit.page.locator(".cm-line").last(), new RegExp(`^${code}$`));
}

async function append(visit, text) {
  await visit.page.getByRole("textbox", { name: "Code" }).press("ControlOrMeta+End");
  await visit.page.keyboard.insertText(text);
}

/** The code of each of the user's own documents and edited examples, by its title in the menu. */
async function documentsOf(visit) {
  const menu = visit.page.getByLabel("Example");
  await menu.waitFor();
  const found = {};
  for (const label of await menu.locator("option").allTextContents()) {
    if (!/edited|link/.test(label)) continue;
    await menu.selectOption({ label });
    found[label] = await visit.code();
  }
  return found;
}

describe("the playground's drafts and links", needsBrowser, () => {
  const open = useSite(plainServer);

  test("keeps a draft over a reload and a change of example, and does not run it", async (t) => {
    const visit = await open(t);
    const editor = visit.pane("Editor");
    await visit.write('console.log("mine");');
    await visit.page.reload();
    await visit.sees(editor, "mine");
    await visit.sees(visit.pane("Output"), "Not run");
    await visit.choose("subscribe");
    await visit.page.getByLabel("Example").selectOption("first-trace");
    await visit.sees(editor, "mine");
    visit.page.once("dialog", (dialog) => dialog.dismiss());
    await visit.button("Revert").click();
    assert.equal(await visit.code(), 'console.log("mine");');
    visit.page.once("dialog", (dialog) => dialog.accept());
    await visit.button("Revert").click();
    assert.match(await visit.output(), /2 traces/);
  });

  test("code from a share link runs only when asked", async (t) => {
    const author = await open(t, { permissions: ["clipboard-read", "clipboard-write"] });
    await author.write('console.log("héllo ✓", 6 * 7);');
    await author.button("Share").click();
    await author.sees(author.page.getByRole("status"), "Copied");
    const { hash, search } = new URL(
      await author.page.evaluate(() => navigator.clipboard.readText()),
    );
    assert.equal(search, "");

    const reader = await open(t, { address: hash });
    await reader.sees(reader.pane("Editor"), "héllo ✓");
    await reader.page.reload();
    await reader.sees(reader.pane("Output"), "Not run");
    assert.deepEqual(reader.page.workers(), []);
    await reader.button("Run").click();
    assert.equal(await reader.output(), "héllo ✓ 42");

    const unlucky = await open(t, { address: hash.slice(0, -12) });
    await unlucky.sees(unlucky.page.getByRole("status"), "cannot be read");
  });

  test("each link keeps its own code and its own edits, until it is deleted", async (t) => {
    const visit = await open(t);
    await follow(visit, "a");
    await append(visit, " + 1;");
    await follow(visit, "b");
    await append(visit, "!");
    await follow(visit, "a");
    await visit.page.getByLabel("Example").selectOption("scratch");
    await visit.page.reload();
    assert.deepEqual(await documentsOf(visit), {
      "From a link (edited)": "a + 1;",
      "From a link 2 (edited)": "b!",
      "From a link 3": "a",
    });

    await visit.button("Delete").click();
    await visit.page.getByLabel("Example").selectOption({ label: "From a link 2 (edited)" });
    visit.page.once("dialog", (dialog) => dialog.dismiss());
    await visit.button("Delete").click();
    visit.page.once("dialog", (dialog) => dialog.accept());
    await visit.button("Revert").click();
    assert.deepEqual(await documentsOf(visit), {
      "From a link (edited)": "a + 1;",
      "From a link 2": "b",
    });
  });

  test("a link's code has its warning wherever it opens, and a reload keeps its edits", async (t) => {
    const visit = await open(t);
    const site = visit.page.url();
    await follow(visit, "a");
    const link = visit.page.url();
    const other = await visit.newTab(site);
    await other.sees(other.page.getByRole("status"), "Read it before you press Run");
    assert.equal(await other.code(), "a");

    await append(visit, "1");
    // The browser may reload before it has heard that the address changed.
    await visit.page.evaluate((url) => history.replaceState(null, "", url), link);
    await visit.page.reload();
    await visit.pane("Editor").waitFor();
    assert.equal(await visit.code(), "a1");
    assert.deepEqual(await documentsOf(visit), { "From a link (edited)": "a1" });
  });

  // Storage reaches another tab a moment later. Until then it is open which of them becomes the copy.
  const receives = (tab, text) =>
    tab.page.waitForFunction(
      (end) => Object.values(localStorage).some((v) => v.endsWith(end)),
      text,
    );

  test("two tabs keep each other's drafts, and each comes back to its own", async (t) => {
    const first = await open(t);
    await first.page.getByLabel("Example").selectOption("scratch");
    const second = await first.newTab();
    await second.pane("Editor").waitFor();
    await first.write("first");
    await receives(second, "first");
    await second.write("second");
    await second.sees(second.page.getByRole("status"), "Scratch file, copy 2");
    await append(first, "!");
    await receives(second, "first!");

    // A tab that starts from another's draft leaves that one a copy.
    const third = await first.newTab();
    await third.sees(third.pane("Editor"), "first!");
    await third.write("third");
    await first.sees(first.page.getByRole("status"), "Scratch file, copy 3");
    for (const [tab, code] of [
      [first, "first!"],
      [second, "second"],
      [third, "third"],
    ]) {
      await tab.page.reload();
      await tab.pane("Editor").waitFor();
      assert.equal(await tab.code(), code);
    }
  });

  test("opens the drafts and a link of version 0.1.0", async (t) => {
    const visit = await open(t, { prepare: storeAsReleased });
    await visit.sees(visit.pane("Editor"), "my shared");
    await visit.page.goto(new URL(RELEASED_LINK, visit.page.url()).href);
    await visit.sees(visit.pane("Editor"), "héllo");
    await append(visit, "// more");
    await visit.button("Run").click();
    assert.equal(await visit.output(), "héllo ✓ 42");
    assert.deepEqual(await documentsOf(visit), {
      "Retracing, and its cures (edited)": "// my retracing",
      "Scratch file (edited)": "// my scratch",
      "From a link (edited)": "// my shared",
      "From a link 2 (edited)": 'console.log("héllo ✓", df.tensor(6).mul(7).item());\n// more',
    });
  });

  test("keeps drafts for as long as the page where the browser keeps none", async (t) => {
    const prepare = () => {
      Storage.prototype.setItem = () => {
        throw new DOMException("full", "QuotaExceededError");
      };
    };
    const visit = await open(t, { prepare });
    await follow(visit, "a");
    await append(visit, "1");
    await append(visit, "2");
    await visit.sees(visit.page.getByRole("status"), "will not keep the draft");
    await visit.choose("subscribe");
    assert.deepEqual(await documentsOf(visit), { "From a link (edited)": "a12" });
  });
});
