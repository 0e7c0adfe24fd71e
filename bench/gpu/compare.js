// Runs a workload on several engines, each in a frame of its own, and checks their answers.
import { disagreement } from "../measure.js";
import { inTurns } from "../turns.js";
import { LIBRARIES } from "./report.js";
import { workloads } from "./workloads.js";

/** As a share of the largest result. */
const TOLERANCE = 1e-3;

async function measureInFrame(job, pass) {
  const frame = Object.assign(document.createElement("iframe"), {
    src: "frame.html",
    hidden: true,
  });
  await new Promise((resolve) => {
    frame.onload = resolve;
    document.body.append(frame);
  });
  try {
    return structuredClone(await frame.contentWindow.measure(job, pass));
  } finally {
    frame.remove();
  }
}

/** A sentence for each two engines whose answers differ. */
function disagreements(results) {
  const entries = Object.entries(results);
  return entries.flatMap(([engine, { answers }], i) =>
    entries.slice(i + 1).flatMap(([other, result]) => {
      const gap = disagreement(answers, result.answers);
      return gap <= TOLERANCE
        ? []
        : `${LIBRARIES[engine]} and ${LIBRARIES[other]} differ by ${gap}.`;
    }),
  );
}

/** Gives a row of the report, with its `problems`. `onStart` is told of each engine as it begins. */
export async function compare(job, engines, onStart) {
  const results = {};
  const failures = [];
  await inTurns(
    engines.map((engine) => async (pass) => {
      onStart(engine);
      try {
        const result = await measureInFrame({ ...job, engine }, pass);
        if (result) results[engine] = result;
      } catch (error) {
        failures.push(`${LIBRARIES[engine]} failed: ${error?.message ?? error}`);
      }
    }),
  );
  const { title } = workloads[job.workload];
  const problems = [...failures, ...(job.isChecked ? disagreements(results) : [])].map(
    (text) => `${title}: ${text}`,
  );
  return { title, results, problems };
}
