// Child processes, and how a script reports that it failed.
import { spawn, spawnSync } from "node:child_process";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

/** A failure whose message says it all: it is shown without a stack. */
export class Failure extends Error {}

/**
 * Runs a script's body in the repository's root.
 * @param {() => unknown} body
 */
export async function main(body) {
  process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
  try {
    await body();
  } catch (error) {
    console.error(error instanceof Failure ? error.message : error);
    process.exitCode = 1;
  }
}

/**
 * The path of a program among the devDependencies.
 * @param {string} name
 */
export const bin = (name) => path.resolve("node_modules/.bin", name);

/**
 * @param {string} command
 * @param {NodeJS.ErrnoException} error
 */
const cannotStart = (command, error) =>
  new Failure(error.code === "ENOENT" ? `${command} is not installed.` : error.message);

let idleCores = os.availableParallelism();
/** @type {((value?: unknown) => void)[]} */
const waiting = [];

/**
 * Runs a program once a core is free, and gives its stdout. If it fails, all that it printed
 * becomes the message of the failure.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptionsWithoutStdio} [options]
 * @returns {Promise<string>}
 */
export async function run(command, args, options) {
  if (idleCores > 0) idleCores--;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await new Promise((resolve, reject) => {
      const child = spawn(command, args, options);
      let stdout = "";
      let stderr = "";
      child.stdin.end();
      child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
      child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
      child.on("error", (error) => reject(cannotStart(command, error)));
      child.on("close", (code, signal) => {
        if (code === 0) return resolve(stdout);
        reject(new Failure((stdout + stderr).trim() || `${command} failed: ${signal ?? code}`));
      });
    });
  } finally {
    const next = waiting.shift();
    if (next) next();
    else idleCores++;
  }
}

/**
 * Runs a program to its end on this terminal.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function runVisibly(command, args, options) {
  const { error, status, signal } = spawnSync(command, args, { stdio: "inherit", ...options });
  if (error) throw cannotStart(command, error);
  if (status !== 0) throw new Failure(`${path.basename(command)} failed: ${signal ?? status}`);
}

/**
 * Like `Promise.all`, but lets every job finish and reports each distinct failure.
 * @template T
 * @param {Promise<T>[]} jobs
 */
export async function all(jobs) {
  const results = await Promise.allSettled(jobs);
  const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  if (errors.length > 0 && errors.every((error) => error instanceof Failure)) {
    throw new Failure([...new Set(errors.map((error) => error.message))].join("\n\n"));
  }
  return Promise.all(jobs);
}
