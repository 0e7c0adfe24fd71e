// Numbers as spreadsheets write them, with a decimal point or a decimal comma.

export type Mark = "." | ",";

const NUMBER = /^[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?$/i;
/** Such as 1,234, whose mark may also stand between thousands. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
/** With the thousands set apart, by the decimal mark. */
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}(?:[.'\s]\d{3})+(?:,\d*)?$/,
};

const other = (mark: Mark): Mark => (mark === "." ? "," : ".");

export const isGrouped = (cell: string): boolean =>
  GROUPED["."].test(cell) || GROUPED[","].test(cell);

export const looksLikeNumber = (cell: string): boolean => NUMBER.test(cell) || isGrouped(cell);

/** Reads the numbers of one file. `Place` says where a cell is. */
export class NumberReader<Place> {
  // Which marks the file has used in a way that can only be decimal, and where it first did otherwise.
  readonly #isSure = { ".": false, ",": false };
  readonly #doubts: { [M in Mark]?: Place } = {};

  /** `decimal` is the mark, if the user has named it. */
  constructor(
    readonly decimal: Mark | undefined,
    readonly here: () => Place,
  ) {}

  /** The cell as JavaScript writes a number; undefined if it is none. */
  read(cell: string): string | undefined {
    const { decimal } = this;
    if (decimal && GROUPED[decimal].test(cell)) {
      return cell.replace(decimal === "." ? /[,'\s]/g : /[.'\s]/g, "").replace(",", ".");
    }
    if (!NUMBER.test(cell)) return undefined;
    const mark = cell.includes(".") ? "." : cell.includes(",") ? "," : undefined;
    if (!mark) return cell;
    if (decimal && mark !== decimal) return undefined;
    if (!(this.#isSure[mark] && this.#doubts[mark])) {
      if (AMBIGUOUS.test(cell)) this.#doubts[mark] ??= this.here();
      else this.#isSure[mark] = true;
    }
    return mark === "." ? cell : cell.replace(",", ".");
  }

  /** A cell that was read as a fraction, where neither the other cells nor the delimiter show that it is one. */
  doubt(delimiter: string): Place | undefined {
    const usual = delimiter === ";" ? "," : ".";
    const isDecimal = (mark: Mark) =>
      (this.#isSure[mark] || mark === usual) && !this.#isSure[other(mark)];
    if (this.decimal) return undefined;
    return (
      ([".", ","] as const).map((mark) => !isDecimal(mark) && this.#doubts[mark]).find(Boolean) ||
      undefined
    );
  }
}
