// A model's file in JSON.
import { checkLimit, decoding, LIMITS, type ModelFiles, parsing } from "../saved-model/internal.js";

export async function readJson(files: ModelFiles, path: string): Promise<unknown> {
  const file = files.describe(path);
  const found = await files.require(path, "all of its files");
  checkLimit(file, found.size, LIMITS.textBytes);
  const source = new TextDecoder().decode(await found.read(0, found.size));
  return parsing(file, () => decoding(() => JSON.parse(source)));
}
