// Writes the parts of the manual that come from the build and from the benchmarks' results. With
// --check it fails if they are not what is there, so that a change to the public API cannot pass unseen.
import { apiPage } from "./lib/api-page.js";
import { benchmarkPages } from "./lib/benchmark-pages.js";
import { readText, writeIfChanged } from "./lib/files.js";
import { opsPage } from "./lib/ops-page.js";
import { Failure, main } from "./lib/run.js";

await main(async () => {
  const pages = { "docs/api.md": apiPage(), "docs/ops.md": await opsPage(), ...benchmarkPages() };
  for (const [file, text] of Object.entries(pages)) {
    if (!process.argv.includes("--check")) {
      writeIfChanged(file, text);
    } else if (readText(file) !== text) {
      throw new Failure(
        `${file} is out of date. Run \`npm run docs\`, and read the difference: ` +
          "a program written for a release must keep working.",
      );
    }
  }
});
