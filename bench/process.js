// The process that is started for one measurement: of a workload, or of a case of a suite.
import { measure, measureProgram } from "./measure.js";
import { subjectOf } from "./science/suite.js";

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

process.once("message", async (job) => {
  const options = {
    ...job,
    clock: job.cpu ? cpuTime : undefined,
    pass: () => new Promise((resolve) => process.once("message", resolve).send({ passes: true })),
  };
  const result = job.suite
    ? await measureProgram(await subjectOf(job), options)
    : await measure(job.engine, job.workload, job.size, options);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  process.send({ result: result && { ...result, peakBytes } }, () => process.exit());
});
