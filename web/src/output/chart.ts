// A line chart, by uPlot. It loads when the first plot is shown.
import "uplot/dist/uPlot.min.css";
import uPlot from "uplot";
import type { Plot } from "../../examples/lib/display.js";
import { formatCell } from "../../examples/lib/format.js";
import { themeColour } from "../ui/dom.ts";

const COLOURS = ["accent", "amber", "green", "pink", "teal", "violet"];
const HEIGHT = 170;

const TICK_GAP = 5;

/** With all its digits, so that no two ticks read the same. */
function tickText(tick: number): string {
  const value = Number(tick.toPrecision(12));
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-3 && size < 1e6)) return String(value);
  return [value.toExponential(), String(value)].sort((a, b) => a.length - b.length)[0];
}

const MAX_LOG_TICKS = 7;

/** Powers of ten, with 2 and 5 times each where there is room, and only some where there is not. */
function logTicks(least: number, most: number): number[] {
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const factors = 3 * (last - first) < MAX_LOG_TICKS ? [1, 2, 5] : [1];
  const stride = Math.ceil((last - first + 1) / MAX_LOG_TICKS);
  const ticks = [];
  for (let power = first; power <= last; power += stride) {
    ticks.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  return ticks.filter((tick) => tick >= least && tick <= most);
}

const LOG_AXIS: uPlot.Axis = {
  splits: (_chart, _axis, least, most) => logTicks(least, most),
  filter: (_, ticks) => ticks,
};

function widestOf(texts: string[] | null, font: string): number {
  const context = Object.assign(new OffscreenCanvas(1, 1).getContext("2d")!, { font });
  return Math.ceil(Math.max(0, ...(texts ?? []).map((text) => context.measureText(text).width)));
}

export function makeChart(holder: HTMLElement, plot: Plot, names: string[], width: number): uPlot {
  const rule = { stroke: themeColour("border"), width: 1 };
  const font = `10px ${getComputedStyle(holder).fontFamily}`;
  const axis: uPlot.Axis = {
    stroke: themeColour("muted"),
    grid: rule,
    ticks: { show: false },
    font,
    gap: TICK_GAP,
    values: (_, ticks) => ticks.map(tickText),
  };
  // With no pointer on the chart, the legend has the latest values.
  const value: uPlot.Series.Value = (chart, y, series, index) =>
    formatCell(
      index === null ? Array.from(chart.data[series] ?? []).findLast((v) => v !== null) : y,
    );
  // A line of one point has no segment to draw.
  const show = ({ data }: uPlot, series: number) =>
    data[0].length < 20 || Array.from(data[series]).filter((y) => y !== null).length === 1;
  const lines = names.map((label, i) => {
    const stroke = themeColour(COLOURS[i % COLOURS.length]);
    return { label, stroke, value, width: 1.5, spanGaps: true, points: { show } };
  });
  const options: uPlot.Options = {
    width,
    height: HEIGHT,
    scales: { x: { time: false }, y: { distr: plot.log ? 3 : 1 } },
    axes: [
      { ...axis, size: 24, space: 70 },
      {
        ...axis,
        ...(plot.log && LOG_AXIS),
        size: (_, texts) => widestOf(texts, font) + 2 * TICK_GAP,
      },
    ],
    series: [{ label: plot.xLabel, value }, ...lines],
  };
  return new uPlot(options, [[], ...names.map(() => [])], holder);
}
