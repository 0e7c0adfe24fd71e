// Numbers as spreadsheets write them, with a decimal point or a decimal comma.

export type Mark = "." | ",";

const MARKS = [".", ","] as const;

const PLAIN = /^[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?$/i;
/** Such as 1,234, whose mark may also stand between thousands. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
/** With the thousands set apart, by the decimal mark. */
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}(?:[.'\s]\d{3})+(?:,\d*)?$/,
};

const other = (mark: Mark): Mark => (mark === "." ? "," : ".");

const withHyphen = (cell: string) => (cell[0] === "\u2212" ? `-${cell.slice(1)}` : cell);

const ungrouped = (cell: string, decimal: Mark) =>
  cell.replace(decimal === "." ? /[,'\s]/g : /[.'\s]/g, "").replace(",", ".");

export const looksLikeNumber = (cell: string): boolean =>
  [PLAIN, ...Object.values(GROUPED)].some((form) => form.test(withHyphen(cell)));

/** Reads the numbers of one file. `Place` says where a cell is. */
export class NumberReader<Place> {
  /** The marks that the file has used in a way that can only be decimal. */
  readonly #sure = new Set<Mark>();
  /** For each mark, the first cell in which it may not be. */
  readonly #doubts = new Map<Mark, Place>();

  /** `decimal` is the mark, if the user has named it. */
  constructor(
    readonly decimal: Mark | undefined,
    readonly here: () => Place,
  ) {}

  /** The cell as JavaScript writes a number; undefined if it is none. */
  read(given: string): string | undefined {
    const cell = withHyphen(given);
    const { decimal } = this;
    if (decimal && GROUPED[decimal].test(cell)) return ungrouped(cell, decimal);
    if (!PLAIN.test(cell)) return decimal ? undefined : this.#readGrouped(cell);
    const mark = cell.includes(".") ? "." : cell.includes(",") ? "," : undefined;
    if (!mark) return cell;
    if (decimal) {
      if (mark !== decimal) return undefined;
    } else if (!AMBIGUOUS.test(cell)) this.#sure.add(mark);
    else if (!this.#doubts.has(mark)) this.#doubts.set(mark, this.here());
    return mark === "." ? cell : cell.replace(",", ".");
  }

  #readGrouped(cell: string): string | undefined {
    const marks = MARKS.filter((mark) => GROUPED[mark].test(cell));
    // Such as 1 234,567, which is a fraction unless the marks between thousands are mixed.
    const mark = marks.length > 1 ? marks.find((mark) => cell.includes(mark)) : marks[0];
    if (mark) this.#sure.add(mark);
    return marks.length > 0 ? ungrouped(cell, mark ?? ".") : undefined;
  }

  /** A cell that was read as a fraction, where neither the other cells nor the delimiter show that it is one. */
  doubt(delimiter: string): Place | undefined {
    const usual = delimiter === ";" ? "," : ".";
    const isDecimal = (mark: Mark) =>
      (this.#sure.has(mark) || mark === usual) && !this.#sure.has(other(mark));
    return [...this.#doubts].find(([mark]) => !isDecimal(mark))?.[1];
  }
}
