// Where things are in a model's folder. Paths are relative to it, with "/" between their parts.

export const MODEL_FILE = "saved_model.pb";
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
