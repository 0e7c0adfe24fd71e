// Gathers a run's reports into batches. The worker that runs the code cannot, since it may hang with a
// batch in hand; and a message for each report would keep the page too busy to draw.
import type { Report } from "../protocol.ts";

const INTERVAL_MS = 16;

const waiting: Report[] = [];
let timer: ReturnType<typeof setTimeout> | undefined;
let due = 0;

function flush(): void {
  clearTimeout(timer);
  timer = undefined;
  self.postMessage(waiting.splice(0));
  due = performance.now() + INTERVAL_MS;
}

self.onmessage = ({ data: port }: MessageEvent<MessagePort>) => {
  port.onmessage = ({ data }: MessageEvent<Report>) => {
    waiting.push(data);
    // In a flood, timers do not get their turn.
    if (performance.now() >= due) flush();
    else timer ??= setTimeout(flush, INTERVAL_MS);
  };
};
