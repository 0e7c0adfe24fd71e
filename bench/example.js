// Runs one of the playground's examples in a process of its own, and reads figures from its output.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const REPORT_CPU_TIME = `process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  console.log("CPU seconds:", (user + system) / 1e6);
});`;

/** Gives its `cpuSeconds`, and `read(pattern)`: the numbers that the pattern's groups match. */
export function runExample(name, { quick } = {}) {
  const file = fileURLToPath(new URL(`../web/examples/${name}.js`, import.meta.url));
  const hook = `data:text/javascript,${encodeURIComponent(REPORT_CPU_TIME)}`;
  console.error(`Running ${name}.`);
  const output = execFileSync(
    process.execPath,
    [
      "--import",
      hook,
      "--import",
      import.meta.resolve("../dist/autograph/register.js"),
      file,
      ...(quick ? ["--quick"] : []),
    ],
    { encoding: "utf8" },
  );
  function read(pattern) {
    const match = output.match(pattern);
    if (!match) throw new Error(`${name} printed nothing like ${pattern}:\n${output}`);
    return match.slice(1).map(Number);
  }
  return { read, cpuSeconds: read(/^CPU seconds: (.*)$/m)[0] };
}
