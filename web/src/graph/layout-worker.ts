import type { Sketch } from "./geometry.ts";
import { layOut } from "./layout.ts";

self.addEventListener("message", ({ data }: MessageEvent<Sketch>) =>
  self.postMessage(layOut(data)),
);
