// The table of ops as a whole: none lacks cases, and each is declared as TensorFlow declares it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { it } from "node:test";
import { dtypeNames, ops } from "../../dist/core.js";
import { familyNames, readFamily } from "../reference/families.js";

const families = familyNames.map(readFamily);
const definitions = Object.assign({}, ...families.map((family) => family.ops));

// An op whose name starts with an underscore is private: TensorFlow has none like it.
it("every op has cases from TensorFlow", () => {
  assert.deepEqual(
    Object.keys(ops).filter((name) => !(name in definitions || name.startsWith("_"))),
    [],
  );
});

it("each test that recorded data is for exists", () => {
  const tests = families.flatMap(({ data }) => Object.values(data).map(({ test }) => test));
  assert.deepEqual(
    tests.filter((test) => !fs.existsSync(new URL(`../${test}`, import.meta.url))),
    [],
  );
});

/** The default of a number, bool, dtype or choice, as TensorFlow writes it. */
function defaultOf({ kind, choices, fallback = 0 }) {
  if (kind === "choice") return choices.split("|")[fallback];
  return {
    int: fallback,
    float: Math.fround(fallback),
    bool: fallback !== 0,
    dtype: dtypeNames[fallback],
  }[kind];
}

it("every op has TensorFlow's arguments, attributes and defaults", () => {
  const differences = [];
  const expect = (what, ours, theirs) => {
    const [a, b] = [ours, theirs].map((value) => JSON.stringify(value));
    if (a !== b) differences.push(`${what} is ${a}, and in TensorFlow ${b}`);
  };
  const listed = (args) =>
    args.map(({ name, type, count, mixed }) => ({ name, type, count, mixed }));
  for (const { name, info } of Object.values(ops)) {
    const theirs = definitions[name];
    if (!theirs) continue;
    for (const side of ["inputs", "outputs"])
      expect(`${name}.${side}`, listed(info[side]), listed(theirs[side]));
    // An attribute whose name starts with an underscore is private, in TensorFlow too.
    for (const attr of info.attrs.filter(({ name }) => !name.startsWith("_"))) {
      const their = theirs.attrs.find(({ name }) => name === attr.name);
      expect(`${name}.${attr.name}`, attr.name, their?.name);
      const [ours, usual] = [defaultOf(attr), their?.default];
      if (ours === undefined || usual == null || attr.required) continue;
      expect(
        `the default of ${name}.${attr.name}`,
        ours,
        attr.kind === "float" ? Math.fround(usual) : usual,
      );
    }
  }
  assert.deepEqual(differences, []);
});
