/**
 * The model that the user gave: a path on Node's command line, or the files that were dropped on the
 * playground.
 * @type {string | Map<string, Blob> | undefined}
 */
export let givenModel = globalThis.process?.argv.slice(2).find((arg) => !arg.startsWith("--"));

/** The name of the file or the folder that was given. */
export function givenName() {
  if (typeof givenModel !== "object") return givenModel;
  const names = Array.from(givenModel.keys(), (path) => path.split("/")[0]);
  return [...new Set(names)].join(", ");
}

/** @param {Map<string, Blob> | undefined} files */
export function setGivenModel(files) {
  givenModel = files;
}
