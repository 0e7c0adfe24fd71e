// The files of expected/, as recorder/family.py writes them.
import fs from "node:fs";
import { readTensor } from "./tensors.js";

const directory = new URL("expected/", import.meta.url);

export const familyNames = fs.readdirSync(directory).map((file) => file.replace(/\.json$/, ""));

/** `{ops, cases, sequences, data, tensors}`. Cases give their tensors as indices into `tensors`. */
export const readFamily = (name) => JSON.parse(fs.readFileSync(new URL(`${name}.json`, directory)));

/** Undoes `encode` of recorder/encoding.py. */
export function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("$tensor" in value) return readTensor(value.$tensor);
  if ("$number" in value) return Number(value.$number);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
}

/** The value of a family's `Data` entry, with our tensors in it. */
export const expected = (family, name) => decode(readFamily(family).data[name].value);
