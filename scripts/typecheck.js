// Checks the types of the package, the scripts and the playground. It needs a build, for the
// generated sources and the package's declarations.
import fs from "node:fs";
import { all, bin, main, run } from "./lib/run.js";

await main(async () => {
  const projects = ["tsconfig.json", "scripts/tsconfig.json", "web/tsconfig.json"].filter((file) =>
    fs.existsSync(file),
  );
  await all(projects.map((project) => run(bin("tsc"), ["--noEmit", "--project", project])));
  console.log(`No type errors in ${projects.join(", ")}.`);
});
