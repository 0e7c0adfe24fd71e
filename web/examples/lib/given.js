/**
 * The model that the user gave: a path or an address, or the files that were dropped on the playground.
 * @type {string | Map<string, Blob> | undefined}
 */
export let givenModel = globalThis.process?.argv.slice(2).find((arg) => !arg.startsWith("--"));

/** The name of the file or the folder that was given. An address's credentials and query are left out. */
export function givenName() {
  if (typeof givenModel !== "object") return givenModel?.replace(/(?<=:\/\/)[^/]*@|[?#].*/g, "");
  const names = Array.from(givenModel.keys(), (path) => path.split("/")[0]);
  return [...new Set(names)].join(", ");
}

/** @param {typeof givenModel} source */
export function setGivenModel(source) {
  givenModel = source;
}
