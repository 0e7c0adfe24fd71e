// A line chart, by uPlot. It loads when the first plot is shown.
import "uplot/dist/uPlot.min.css";
import uPlot from "uplot";
import type { Plot } from "../../examples/lib/display.js";
import { formatCell } from "../../examples/lib/format.js";
import { themeColour } from "../ui/dom.ts";

const COLOURS = ["accent", "amber", "green", "pink", "teal", "violet"];
const HEIGHT = 170;

export function makeChart(holder: HTMLElement, plot: Plot, names: string[], width: number): uPlot {
  const rule = { stroke: themeColour("border"), width: 1 };
  const font = `10px ${getComputedStyle(holder).fontFamily}`;
  const axis = { stroke: themeColour("muted"), grid: rule, ticks: { show: false }, font };
  // With no pointer on the chart, the legend has the latest values.
  const value: uPlot.Series.Value = (chart, y, series, index) =>
    formatCell(
      index === null ? Array.from(chart.data[series] ?? []).findLast((v) => v !== null) : y,
    );
  const lines = names.map((label, i) => {
    const stroke = themeColour(COLOURS[i % COLOURS.length]);
    return { label, stroke, value, width: 1.5, spanGaps: true };
  });
  const options: uPlot.Options = {
    width,
    height: HEIGHT,
    scales: { x: { time: false }, y: { distr: plot.log ? 3 : 1 } },
    axes: [
      { ...axis, size: 24 },
      { ...axis, size: 44 },
    ],
    series: [{ label: plot.xLabel, value }, ...lines],
  };
  return new uPlot(options, [[], ...names.map(() => [])], holder);
}
