// The API reference is the committed report of what is public, so no change to that passes unseen.
import assert from "node:assert/strict";
import { it } from "node:test";
import { ROOT, run } from "../support/scratch.js";
import { readPage } from "./pages.js";

it("the generated parts of the manual are those of the build and of the kept results", () => {
  run(ROOT, [process.execPath, "scripts/docs.js", "--check"]);
});

it("the API reference has an item for all that each entry exports at run time", async () => {
  const sections = readPage("docs/api.md").split(/^## /m);
  const { exports } = JSON.parse(readPage("package.json"));
  // Only converted code calls AutoGraph's runtime, and only Node its hook.
  const isForPeople = (entry) => exports[entry].types && !/\/(runtime|register)$/.test(entry);
  for (const entry of Object.keys(exports).filter(isForPeople)) {
    const specifier = entry.replace(".", "defun");
    const section = sections.find((text) => text.startsWith(`\`${specifier}\``)) ?? "";
    const listed = Array.from(section.matchAll(/^- \**`(?:new )?([\w.]+)/gm), (match) => match[1]);
    const names = Object.entries(await import(specifier)).flatMap(([name, value]) =>
      listed.includes(name) || typeof value === "function"
        ? [name]
        : Object.keys(value).map((member) => `${name}.${member}`),
    );
    assert.deepEqual(
      names.filter((name) => !listed.includes(name)),
      [],
    );
  }
});

// The types say only that some option may come by position; the generator works out which.
it("an option that the API reference shows by position is the one that the op reads there", async () => {
  const df = await import("defun");
  const calls = [...readPage("docs/api.md").matchAll(/^- `([\w.]+)\(([^?`{]*?)(\w+)\?[,)]/gm)];
  const ops = calls.filter(([, name]) => /^(strings\.)?\w+$/.test(name) && name !== "spec");
  const checked = ops.flatMap(([, name, before, option]) => {
    const op = name.split(".").reduce((owner, key) => owner?.[key], df);
    if (!op) return [];
    const leading = before
      .split(", ")
      .slice(0, -1)
      .map(() => df.ones([1]));
    assert.throws(() => op(...leading, 1, { [option]: 1 }), /is given twice/, name);
    return name;
  });
  assert.ok(checked.includes("argMax") && checked.includes("conv2dTranspose"));
});
