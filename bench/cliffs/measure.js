// Times a program against its baseline, in one process or page.
//
// A module in rows/ exports `rows`, a list of `{program, baseline, target, tolerance, prepare}`. The
// first two are words for the table, and `target` is the most that the program's time should be over
// the baseline's. `prepare()` gives, or resolves to, the two as functions `{program, baseline}`. If
// there is a `tolerance`, both give typed arrays, which must agree to that share of the largest value.
import { disagreement, measureProgram, median } from "../measure.js";
import { inTurns } from "../turns.js";

const ROUNDS = 3;
const BUDGET_MS = 120;

export const rowsOf = async (family) => (await import(`./rows/${family}.js`)).rows;

/** The milliseconds of each side, and the median of the rounds' ratios. */
export default async function measureRow({ family, index }) {
  const { prepare, tolerance } = (await rowsOf(family))[index];
  const { program, baseline } = await prepare();
  const comparable = tolerance === undefined ? () => [] : undefined;
  const side = (run) => (pass) =>
    measureProgram({ load: () => () => run, comparable }, { budget: BUDGET_MS, pass });

  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await inTurns([side(program), side(baseline)]));
  if (tolerance !== undefined) {
    const gap = disagreement(...rounds[0].map(({ answers }) => answers));
    if (!(gap <= tolerance)) throw new Error(`the program and its baseline disagree, by ${gap}`);
  }
  return {
    program: median(rounds.map(([ours]) => ours.time)),
    baseline: median(rounds.map(([, theirs]) => theirs.time)),
    ratio: median(rounds.map(([ours, theirs]) => ours.time / theirs.time)),
  };
}
