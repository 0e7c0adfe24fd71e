// The API reference is the committed report of what is public, so no change to that passes unseen.
import { it } from "node:test";
import { ROOT, run } from "../support/scratch.js";

it("the API reference and the table of ops are those of the build", () => {
  run(ROOT, [process.execPath, "scripts/docs.js", "--check"]);
});
