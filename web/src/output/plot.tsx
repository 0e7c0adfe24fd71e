import { useEffect, useRef, useState } from "preact/hooks";
import type { Plot } from "../../examples/lib/display.js";
import { isDark } from "../state/page.ts";
import type { Series } from "../state/transcript.ts";
import { useSize } from "../ui/dom.ts";
import type { Chart } from "./chart.ts";

/** A line plot that grows as points come. */
export function LinePlot({ plot, series }: { plot: Plot; series: Series }) {
  const holder = useRef<HTMLDivElement>(null);
  const { width } = useSize(holder);
  const [chart, setChart] = useState<Chart | undefined>(undefined);
  const { lines, version } = series;

  useEffect(() => {
    if (width === 0) return undefined;
    const made = import("./chart.ts").then(({ makeChart }) =>
      makeChart(holder.current ?? document.createElement("div"), plot, series, width),
    );
    made.then(setChart);
    return () => void made.then((old) => old.destroy());
  }, [width, lines.size, isDark.value]);

  useEffect(() => chart?.update(), [chart, version.value]);

  return <div class="plot" ref={holder} role="img" aria-label={`A line plot of ${plot.title}`} />;
}
