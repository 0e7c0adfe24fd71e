// A suite is a module in suites/. It exports:
//
// - `engines`: by name, defun first, an async function that loads and starts the engine, and gives
//   its programs by name. A program is a function from a problem to `run`, and each call of `run()`
//   goes from the problem's arrays to a result in JavaScript, or to a promise of one. An engine
//   leaves out the programs that it cannot run.
// - `cases`: by the label of its row, `{program, problem, comparable, tolerance}`. `problem()` gives
//   the same input in every process. `comparable(result)`, which is not timed, gives the numbers on
//   which engines must agree, to within `tolerance` of the largest. The last two may be left out.
//
// Its results are kept under the name `science-SUITE`.
import fs from "node:fs";

const FOLDER = new URL("suites/", import.meta.url);

export const suiteNames = () => fs.readdirSync(FOLDER).map((file) => file.replace(/\.js$/, ""));

export const loadSuite = (name) => import(new URL(`${name}.js`, FOLDER));

/** What `measureProgram` takes, for one case on one engine. */
export async function subjectOf({ suite, label, engine }) {
  const { engines, cases } = await loadSuite(suite);
  const { program, problem, comparable } = cases[label];
  return { load: async () => (await engines[engine]())[program], problem: problem(), comparable };
}
