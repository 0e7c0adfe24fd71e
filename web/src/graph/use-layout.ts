// Gets layouts from a worker, and remembers them.
import { useEffect, useState } from "preact/hooks";
import type { GraphView } from "../protocol.ts";
import { type Layout, sketchOf } from "./geometry.ts";

const layouts = new WeakMap<GraphView, Layout | "failed">();
let idle: Worker | undefined;

/** Undefined while it is being made. */
export function useLayout(graph: GraphView): Layout | "failed" | undefined {
  const [, setDone] = useState<GraphView | undefined>(undefined);
  useEffect(() => {
    if (layouts.has(graph)) return undefined;
    const worker =
      idle ?? new Worker(new URL("./layout-worker.ts", import.meta.url), { type: "module" });
    idle = undefined;
    const finish = (layout: Layout | "failed") => {
      layouts.set(graph, layout);
      setDone(graph);
    };
    worker.onmessage = ({ data }: MessageEvent<Layout>) => {
      idle = worker;
      finish(data);
    };
    worker.onerror = () => {
      worker.terminate();
      finish("failed");
    };
    worker.postMessage(sketchOf(graph));
    // The next graph must not wait for one that is no longer wanted.
    return () => {
      if (layouts.has(graph)) return;
      worker.onmessage = null;
      worker.terminate();
    };
  }, [graph]);
  return layouts.get(graph);
}
