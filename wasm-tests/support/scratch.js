// Throw-away directories, and programs run in them, for the tests of the build and the package.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

// A space in every path shows up missing quotes.
const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "defun test-")));
process.on("exit", () => fs.rmSync(base, { recursive: true, force: true }));

/** Writes `files`, a text or bytes for each relative path. Those that start with "#!" are executable. */
export function writeFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(directory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    const isScript = typeof content === "string" && content.startsWith("#!");
    fs.writeFileSync(file, content, { mode: isScript ? 0o755 : 0o644 });
  }
}

/** A new directory outside the checkout that holds `files`. It is deleted when the process ends. */
export function scratch(files = {}) {
  const directory = fs.mkdtempSync(base + path.sep);
  writeFiles(directory, files);
  return directory;
}

/** Gives `{status, stdout, stderr}`, whatever the status. */
export function attempt(cwd, [command, ...args], env = process.env) {
  const result = spawnSync(command, args, { cwd, env, encoding: "utf8" });
  if (result.error) throw result.error;
  return result;
}

/** Gives the stdout of a command that must succeed. */
export function run(cwd, command, env) {
  const { status, stdout, stderr } = attempt(cwd, command, env);
  if (status !== 0) throw new Error(`${command.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout;
}
