// The process that run.js starts for one measurement.
import { measure } from "./measure.js";

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

process.once("message", async ({ engine, workload, size, cpu, budget, threads }) => {
  const result = await measure(engine, workload, size, {
    clock: cpu ? cpuTime : undefined,
    budget,
    threads,
    pass: () => new Promise((resolve) => process.once("message", resolve).send({ passes: true })),
  });
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  process.send({ result: result && { ...result, peakBytes } }, () => process.exit());
});
