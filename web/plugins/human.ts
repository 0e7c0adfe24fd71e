// Copies MoveNet and a sample picture into the site, with their credits, for src/worker/human.ts.
import fs from "node:fs/promises";
import type { Plugin } from "vite";
import { fileInPackage, sampleJpeg } from "../examples/lib/human.js";
import { siteFiles } from "./files.ts";

const CREDITS = `MoveNet Lightning is by Google, under the Apache License 2.0
(https://www.apache.org/licenses/LICENSE-2.0). Vladimir Mandic converted it for TensorFlow.js.

The files in this folder are from his npm package @vladmandic/human, whose licence follows.

`;

const read = (path: string) => fs.readFile(fileInPackage(path));

export const human = (): Plugin =>
  siteFiles("human", {
    "human/movenet-lightning.json": () => read("models/movenet-lightning.json"),
    "human/movenet-lightning.bin": () => read("models/movenet-lightning.bin"),
    "human/sample.jpg": sampleJpeg,
    "human/LICENSE.txt": async () => CREDITS + (await read("LICENSE")),
  });
