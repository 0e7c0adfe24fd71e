// The process that is started for one measurement: of a workload, of a case of a suite, or by a module.
import { measure, measureProgram } from "./measure.js";
import { subjectOf } from "./science/suite.js";

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function run(job, options) {
  if (job.module) return (await import(`./${job.module}`)).default(job, options.pass);
  if (job.suite) return measureProgram(await subjectOf(job), options);
  return measure(job.engine, job.workload, job.size, options);
}

process.once("message", async (job) => {
  const options = {
    ...job,
    clock: job.cpu ? cpuTime : undefined,
    pass: () => new Promise((resolve) => process.once("message", resolve).send({ passes: true })),
  };
  const result = await run(job, options);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  process.send({ result: result && { ...result, peakBytes } }, () => process.exit());
});
