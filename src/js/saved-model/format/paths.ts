// Where things are in a model's folder. Paths are relative to it, with "/" between their parts.
import { invalid } from "../../internal.js";

export const MODEL_FILE = "saved_model.pb";
export const TEXT_MODEL_FILE = "saved_model.pbtxt";
export const isModelFile = (name: string): boolean =>
  name === MODEL_FILE || name === TEXT_MODEL_FILE;
export const INDEX_FILE = "variables/variables.index";

const padded = (number: number) => String(number).padStart(5, "0");
export const shardFile = (shard: number, count: number): string =>
  `variables/variables.data-${padded(shard)}-of-${padded(count)}`;
export const isShard = (path: string): boolean =>
  /^variables\/variables\.data-\d+-of-\d+$/.test(path);
export const assetFile = (name: string): string => `assets/${name}`;

export const baseName = (path: string): string => path.split(/[/\\]/).at(-1)!;

/** Whether a path that came from a file stays below the folder, on any system. */
export const staysInside = (path: string): boolean =>
  !/^[a-z]:|\0/i.test(path) && path.split(/[/\\]/).every((part) => !/^[. ]*$/.test(part));

/** One spelling for a path, whichever system wrote it. macOS stores an accent apart from its letter. */
export const normalizePath = (path: string): string =>
  path
    .replaceAll("\\", "/")
    .replace(/^(\.\/)+/, "")
    .normalize();

/** The path of a file that `archive` calls `name`. */
export function pathInArchive(archive: string, name: string): string {
  const path = normalizePath(name);
  if (staysInside(path)) return path;
  throw invalid(`${archive} holds ${JSON.stringify(path)}, which leads outside its folder`);
}
