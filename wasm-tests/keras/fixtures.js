// The models that Keras has saved, unpacked.
import fs from "node:fs";
import path from "node:path";
import { unzipSync } from "fflate";
import { scratch } from "../support/scratch.js";

const filesIn = (zip) =>
  Object.entries(unzipSync(fs.readFileSync(new URL(`fixtures/${zip}`, import.meta.url))));

export const FOLDER = scratch(
  Object.fromEntries(
    ["keras.zip", "keras_2.2.zip", "custom.zip"]
      .flatMap(filesIn)
      .filter(([name]) => !name.endsWith("/")),
  ),
);

export const fixture = (name) => path.join(FOLDER, name);
export const bytesOf = (name) => new Uint8Array(fs.readFileSync(fixture(name)));

/** The files of a `.keras` fixture, after `edit` has had its configuration and its layers by class. */
export function edited(name, edit) {
  const files = unzipSync(bytesOf(name));
  const json = JSON.parse(Buffer.from(files["config.json"]));
  edit(Object.fromEntries(json.config.layers.map((layer) => [layer.class_name, layer])), json);
  return new Map(Object.entries({ ...files, "config.json": Buffer.from(JSON.stringify(json)) }));
}
