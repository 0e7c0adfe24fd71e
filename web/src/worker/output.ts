// Sends the console and the figures of examples/lib/display.js to the page.
import * as df from "defun";
import { setScreen } from "../../examples/lib/display.js";
import { replaceConsole } from "./console.ts";
import { send } from "./outbox.ts";
import { list } from "./recorder.ts";
import { snapshotAnew } from "./snapshot.ts";

const classifiers = new Map<number, (pixels: Float32Array) => number[]>();
/** What each picker does with a file, by the id of its figure. */
export const pickers = new Map<number, (file: File) => unknown>();
/** What each button does, by the id of its figure. */
export const actions = new Map<number, () => unknown>();
// Code that shows graphs in a loop must not drown the page.
let graphsLeft = 100;

export function classifyDrawing(id: number, pixels: Float32Array): void {
  send({ type: "guess", id, probabilities: classifiers.get(id)!(pixels) });
}

/** A photograph is scaled down to this, which keeps its tensors small and the scaling smooth. */
const LONGEST_SIDE = 1024;

async function pictureIn(file: File): Promise<ImageBitmap> {
  const whole = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is no picture that this browser can read. Try a JPEG or a PNG.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(whole.width, whole.height));
  const [resizeWidth, resizeHeight] = [whole.width, whole.height].map((n) => Math.ceil(n * scale));
  const picture = await createImageBitmap(whole, {
    resizeWidth,
    resizeHeight,
    resizeQuality: "high",
  });
  whole.close();
  return picture;
}

export function captureOutput(): void {
  replaceConsole((line) => send({ type: "line", ...line }));
  setScreen({
    show: (id, figure) => send({ type: "figure", id, figure }),
    addPoint: (id, x, values) => send({ type: "point", id, x, values }),
    showGraph(title, shown) {
      if (!(shown instanceof df.Graph)) list(shown, title);
      else if (graphsLeft-- > 0) send({ type: "shown", title, graph: snapshotAnew(shown) });
    },
    onDrawing: (id, classify) => classifiers.set(id, classify),
    onPicture: (id, take) => pickers.set(id, (file) => pictureIn(file).then(take)),
    onFile: (id, take) => pickers.set(id, take),
    onPress: (id, action) => actions.set(id, action),
  });
}
