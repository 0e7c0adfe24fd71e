// Writes the pages of docs/ that are generated from the build. With --check it fails if they are not
// what is there, so that a change to the public API cannot pass unseen.
import { apiPage } from "./lib/api-page.js";
import { readText, writeIfChanged } from "./lib/files.js";
import { opsPage } from "./lib/ops-page.js";
import { Failure, main } from "./lib/run.js";

await main(async () => {
  const pages = { "docs/api.md": apiPage(), "docs/ops.md": await opsPage() };
  for (const [file, text] of Object.entries(pages)) {
    if (!process.argv.includes("--check")) {
      writeIfChanged(file, text);
    } else if (readText(file) !== text) {
      throw new Failure(
        `${file} is not what the build gives. Run \`npm run docs\`, and read the difference: ` +
          "a program written for a release must keep working.",
      );
    }
  }
});
