/**
 * Whether a short run was asked for: with `--quick` in Node, or `?quick` in the playground's address.
 * An example then does the same things, but fewer times.
 */
export let quick = globalThis.process?.argv.includes("--quick") ?? false;

/** @param {boolean} value */
export function setQuick(value) {
  quick = value;
}
