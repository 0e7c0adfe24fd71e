// Compares defun with TensorFlow on the expressions of tables/.
//
//   npm run sweep -- [--again] [--refused] [FILTER...]
//
// A filter is a namespace, or else a part of an expression. --again also saves each model and runs
// the copy. --refused lists the expressions that were refused.
import { parseArgs } from "node:util";
import { judge } from "./judge.js";
import { recordNew } from "./recordings.js";
import { expressions } from "./tables.js";

const VERDICTS = ["agree", "refused", "wrong", "failed", "invalid"];
const GOAL = 0.97;

const { values: options, positionals: filters } = parseArgs({
  options: { again: { type: "boolean" }, refused: { type: "boolean" } },
  allowPositionals: true,
});
const namespaces = new Set(expressions.map(({ namespace }) => namespace));
const matches = ({ namespace, text }, filter) =>
  namespaces.has(filter) ? namespace === filter : text.includes(filter);
const chosen = expressions.filter(
  (expression) => filters.length === 0 || filters.some((filter) => matches(expression, filter)),
);
if (chosen.length === 0) throw new Error(`No expression matches ${filters.join(" or ")}.`);

recordNew(chosen);
const outcomes = [];
for (const expression of chosen) {
  const { verdict, reason } = await judge(expression, options);
  outcomes.push({ ...expression, verdict, reason });
  if (verdict === "agree" || (verdict === "refused" && !options.refused)) continue;
  const brief = reason.replace(/\s+/g, " ").slice(0, 260);
  console.log(`${verdict}: ${expression.namespace}: ${expression.text}\n    ${brief}`);
}

const missingIn = ({ reason }) =>
  /does not have: (.*?)\. Export/.exec(reason)?.[1].split(", ") ?? [reason.split("\n")[0]];
const count = (list, wanted) => list.filter(({ verdict }) => verdict === wanted).length;
const tally = (list) => Object.fromEntries(VERDICTS.map((name) => [name, count(list, name)]));

const rows = {};
for (const namespace of namespaces) {
  const own = outcomes.filter((outcome) => outcome.namespace === namespace);
  if (own.length > 0) rows[namespace] = tally(own);
  const missing = own.filter(({ verdict }) => verdict === "refused").flatMap(missingIn);
  const counted = [...new Set(missing)]
    .sort()
    .map((name) => `${name} (${missing.filter((other) => other === name).length})`);
  if (counted.length > 0) console.log(`\nMissing in ${namespace}: ${counted.join(", ")}`);
}
const all = tally(outcomes);
console.table({ ...rows, all });
const share = all.agree / outcomes.length;
console.log(`${(100 * share).toFixed(1)}% of ${outcomes.length} expressions agree.`);
if (all.wrong + all.failed + all.invalid > 0 || share < GOAL) process.exitCode = 1;
