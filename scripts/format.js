// Formats all the code, the files and directories named, or with --changed what differs from main.
import { all, bin, main, run } from "./lib/run.js";
import { selectSources } from "./lib/sources.js";

await main(async () => {
  const { c, web } = await selectSources(process.argv.slice(2));
  const jobs = [];
  if (c.length > 0) jobs.push(run("clang-format", ["-i", ...c]));
  if (web.length > 0) {
    jobs.push(run(bin("biome"), ["format", "--write", "--no-errors-on-unmatched", ...web]));
  }
  await all(jobs);
});
