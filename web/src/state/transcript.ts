// What a run has printed and drawn, in order.
import { type Signal, signal } from "@preact/signals";
import type { Figure } from "../../examples/lib/display.js";
import type { Line } from "../protocol.ts";

const MAX_LINES = 300;
const MAX_FIGURES = 100;
const MAX_POINTS = 50_000;

/** A line's value at a point, finite or not; undefined where the point left that line out. */
export type Y = number | undefined;

/** One value for two. One that is not finite is never lost, since it shows a divergence. */
const merged = (first: Y, second: Y): Y =>
  first !== undefined && !Number.isFinite(first) ? first : (second ?? first);

/** The points of a line plot, by column and in the order of x. */
export class Series {
  readonly xs: number[] = [];
  readonly lines = new Map<string, Y[]>();
  readonly version = signal(0);

  add(x: number, values: Record<string, number>): void {
    for (const name of Object.keys(values)) {
      if (!this.lines.has(name)) this.lines.set(name, new Array(this.xs.length).fill(undefined));
    }
    // Lines that are added one by one at the same x share a point.
    const at = this.#placeOf(x);
    const isNew = this.xs[at] !== x;
    if (isNew) this.xs.splice(at, 0, x);
    for (const [name, ys] of this.lines) {
      if (isNew) ys.splice(at, 0, undefined);
      if (Object.hasOwn(values, name)) ys[at] = values[name];
    }
    if (this.xs.length === MAX_POINTS) this.#halve();
    this.version.value++;
  }

  /** The index of the first point that is not left of `x`. */
  #placeOf(x: number): number {
    let [low, high] = [0, this.xs.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.xs[middle] < x) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #halve(): void {
    for (const column of [this.xs, ...this.lines.values()]) {
      for (let i = 0; i < MAX_POINTS / 2; i++) column[i] = merged(column[2 * i], column[2 * i + 1]);
      column.length = MAX_POINTS / 2;
    }
  }
}

export interface FigureItem {
  id: number;
  figure: Signal<Figure>;
  series: Series;
  /** What the classifier of a drawing pad said last. */
  guess: Signal<number[]>;
}

export type Item = { key: number } & (Line | FigureItem);

export class Transcript {
  readonly items = signal<Item[]>([]);
  /** How many earlier items were let go. */
  readonly dropped = signal(0);
  readonly figures = new Map<number, FigureItem>();
  #keys = 0;
  #newestFigure = 0;
  readonly #fresh: Item[] = [];

  /** Adds what has come since the last time to `items`, and lets the oldest go. */
  publish(): void {
    if (this.#fresh.length === 0) return;
    const all = [...this.items.value, ...this.#fresh.splice(0)];
    const lines = all.filter((item) => !("figure" in item));
    const figures = all.filter((item) => "figure" in item);
    const old = new Set([...lines.slice(0, -MAX_LINES), ...figures.slice(0, -MAX_FIGURES)]);
    for (const item of old) if ("figure" in item) this.figures.delete(item.id);
    this.dropped.value += old.size;
    this.items.value = all.filter((item) => !old.has(item));
  }

  print(line: Line): void {
    this.#fresh.push({ ...line, key: this.#keys++ });
  }

  show(id: number, figure: Figure): void {
    const known = this.figures.get(id);
    if (known) known.figure.value = figure;
    if (id <= this.#newestFigure) return;
    this.#newestFigure = id;
    const item = { id, figure: signal(figure), series: new Series(), guess: signal([]) };
    this.figures.set(id, item);
    this.#fresh.push({ ...item, key: this.#keys++ });
  }
}
