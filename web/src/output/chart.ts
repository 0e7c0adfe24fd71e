// A line chart, by uPlot. It loads when the first plot is shown.
import "uplot/dist/uPlot.min.css";
import uPlot from "uplot";
import type { Plot } from "../../examples/lib/display.js";
import { formatCell } from "../../examples/lib/format.js";
import type { Series, Y } from "../state/transcript.ts";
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

/** The indices of the points that no segment reaches. Null breaks a line, and undefined does not. */
function lonePoints(ys: ArrayLike<number | null | undefined>): number[] {
  const given = Array.from(ys, (_, i) => i).filter((i) => ys[i] !== undefined);
  const isDrawn = (at: number) => typeof ys[given[at]] === "number";
  return given.filter((_, at) => isDrawn(at) && !isDrawn(at - 1) && !isDrawn(at + 1));
}

export interface Chart {
  /** Draws the points as they are now. */
  update(): void;
  destroy(): void;
}

/** A chart of the lines that `series` has now. */
export function makeChart(holder: HTMLElement, plot: Plot, series: Series, width: number): Chart {
  const names = [...series.lines.keys()];
  /** The xs and each line, with the values that cannot be drawn. */
  let columns: Y[][] = [];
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
  // With no pointer on the chart, the legend has each line's latest value, and its x if that is not the last.
  const value: uPlot.Series.Value = (_chart, _y, column, index) => {
    const ys = columns[column] ?? [];
    const at = index ?? ys.findLastIndex((y) => y !== undefined);
    if (ys[at] === undefined) return "–";
    const isEarlier = index === null && at < ys.length - 1;
    return formatCell(ys[at]) + (isEarlier ? ` at ${formatCell(columns[0][at])}` : "");
  };
  const points: uPlot.Series.Points = {
    show: ({ data }) => data[0].length < 20,
    filter: ({ data }, line, showsAll) => (showsAll ? null : lonePoints(data[line])),
  };
  const lines = names.map((label, i) => {
    const stroke = themeColour(COLOURS[i % COLOURS.length]);
    return { label, stroke, value, width: 1.5, points };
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
  const chart = new uPlot(options, [[], ...names.map(() => [])], holder);
  const drawable = (y: Y) =>
    y === undefined || (Number.isFinite(y) && (y > 0 || !plot.log)) ? y : null;
  return {
    update() {
      const [xs, ys] = [series.xs.slice(), names.map((name) => series.lines.get(name)!.slice())];
      columns = [xs, ...ys];
      chart.setData([xs, ...ys.map((line) => line.map(drawable))]);
    },
    destroy: () => chart.destroy(),
  };
}
