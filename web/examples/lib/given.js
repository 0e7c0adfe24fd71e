/**
 * The model that the user gave: a path on Node's command line, or the files that were dropped on the
 * playground.
 * @type {string | Map<string, Blob> | undefined}
 */
export let givenModel = globalThis.process?.argv.slice(2).find((arg) => !arg.startsWith("--"));

/** @param {Map<string, Blob> | undefined} files */
export function setGivenModel(files) {
  givenModel = files;
}
