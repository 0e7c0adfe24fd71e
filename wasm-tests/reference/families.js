// The files of expected/, as recorder/family.py writes them.
import fs from "node:fs";
import { decode } from "./tensors.js";

const directory = new URL("expected/", import.meta.url);

export const familyNames = fs.readdirSync(directory).map((file) => file.replace(/\.json$/, ""));

/** `{ops, cases, sequences, data, tensors}`. Cases give their tensors as indices into `tensors`. */
export const readFamily = (name) => JSON.parse(fs.readFileSync(new URL(`${name}.json`, directory)));

/** The value of a family's `Data` entry, with our tensors in it. */
export const expected = (family, name) => decode(readFamily(family).data[name].value);
