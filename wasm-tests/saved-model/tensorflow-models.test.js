import fs from "node:fs";
import { test } from "node:test";
import { load } from "defun/saved-model";
import { callsIn, FIXTURES, fixture, replay } from "./recorded.js";

const names = fs.readdirSync(FIXTURES).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);

for (const name of names) {
  test(`${name} gives TensorFlow's results`, async () => {
    replay(await load(fixture(name)), callsIn(new URL(`${name}.json`, FIXTURES)));
  });
}
