// Every graph op against TensorFlow's recorded results.
import { describe, it } from "node:test";
import { familyNames, readFamily } from "../reference/families.js";
import { checkFamily, WAYS } from "../reference/run.js";

for (const name of familyNames) {
  const family = readFamily(name);
  if (family.cases.length + family.sequences.length === 0) continue;
  describe(`the ${name} ops match TensorFlow`, () => {
    for (const [how, way] of Object.entries(WAYS)) it(how, () => checkFamily(family, way));
  });
}
