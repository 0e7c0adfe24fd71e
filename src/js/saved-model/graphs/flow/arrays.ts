// The state of TensorFlow 1's arrays and stacks. Each is a tensor list, which an op that writes it
// replaces, and which branches and loops pass on as they do any other value.
import type { Tensor } from "../../../index.js";
import { type Dims, join, type Shaped } from "../../../internal.js";
import type { Cell } from "./steps.js";
import type { Values } from "./values.js";

/** What is known of the elements of cells. A graph seldom declares their shape. */
export class Elements {
  /** What fits all that has been written so far. */
  readonly written = new Map<Cell, Shaped>();
  /** The cells that an open loop writes, and that so may hold what is not yet built. */
  looping: ReadonlySet<Cell> = new Set();
}

/** A cell, at one step of a graph. */
export class CellState {
  constructor(
    readonly cell: Cell,
    readonly values: Values,
    readonly elements: Elements,
  ) {}

  /** Another cell, at the same step. */
  of(cell: Cell): CellState {
    return new CellState(cell, this.values, this.elements);
  }

  get list(): Tensor {
    return this.values.at(this.cell);
  }

  /** Sizes that all of its elements have. */
  get dims(): Dims {
    const { cell, elements } = this;
    const areAlike = cell.maker.attrs.get("identical_element_shapes")?.b;
    if (elements.looping.has(cell) && !areAlike) return null;
    return elements.written.get(cell)?.dims ?? null;
  }

  /** `element` fits the elements that `list` has gained. */
  update(list: Tensor, element?: Shaped): void {
    const { written } = this.elements;
    this.values.set(this.cell, list);
    if (element) written.set(this.cell, join(written.get(this.cell) ?? element, element));
  }
}
