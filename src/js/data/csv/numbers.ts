// Numbers as spreadsheets write them, with a decimal point or a decimal comma.

export type Mark = "." | ",";

export const other = (mark: Mark): Mark => (mark === "." ? "," : ".");

// Each by the decimal mark.
const PLAIN = {
  ".": /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i,
  ",": /^[+-]?(?:\d+(?:,\d*)?|,\d+)(?:e[+-]?\d+)?$/i,
};
const WITH_THOUSANDS = {
  ".": /^[+-]?[1-9]\d{0,2}([,'’\s])\d{3}(?:\1\d{3})*(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}([.'’\s])\d{3}(?:\1\d{3})*(?:,\d*)?$/,
};

export const WHOLE = /^[+-]?\d+$/;

/** The cell as JavaScript writes a number; undefined if with that decimal mark it is none. */
export function numberText(given: string, decimal: Mark): string | undefined {
  const cell = given[0] === "\u2212" ? `-${given.slice(1)}` : given;
  if (PLAIN[decimal].test(cell)) return decimal === "." ? cell : cell.replace(",", ".");
  const thousands = WITH_THOUSANDS[decimal].exec(cell)?.[1];
  return thousands && cell.replaceAll(thousands, "").replace(",", ".");
}

export const isNumber = (cell: string): boolean =>
  (numberText(cell, ".") ?? numberText(cell, ",")) !== undefined;

const UNIT = /\s?[\p{Sc}%‰]\s?|^[A-Z]{3}\s|\s[\p{L}°/²³]{1,4}$|^\(|[)-]$/gu;

/** Such as 5%, $5, 5 kg, (5) or 5-. */
export const hasUnit = (cell: string): boolean =>
  !isNumber(cell) && isNumber(cell.replace(UNIT, "").normalize("NFKC"));

/** A number would lose the zero of a postcode such as 01234, or of a month such as 01.2024. */
export const hasLeadingZero = (cell: string): boolean => /^0\d/.test(cell);

/** What the cells of one column show about its marks. `Place` says where a cell is. */
export class Marks<Place> {
  /** Those that a cell has as the decimal one, as 1,5 has. */
  readonly decimal = new Set<Mark>();
  /** Those that a cell has between thousands, as 1,234,567 and 1,234.5 have. */
  readonly thousands = new Set<Mark>();
  /** Those that follow a lone 0, and so belong to no date or other code. */
  readonly afterZero = new Set<Mark>();
  /** For each mark, the first cell in which it may be either, as in 1,234. */
  readonly doubts = new Map<Mark, Place>();

  constructor(readonly here: () => Place) {}

  /** As `numberText`, for the mark that the cell shows. One that is in doubt is taken as decimal. */
  read(cell: string): string | undefined {
    const [byPoint, byComma] = [numberText(cell, "."), numberText(cell, ",")];
    if (byPoint === byComma) return byPoint;
    if (byPoint && byComma) {
      const mark = cell.includes(".") ? "." : ",";
      if (!this.doubts.has(mark)) this.doubts.set(mark, this.here());
      return mark === "." ? byPoint : byComma;
    }
    const mark = byPoint ? "." : ",";
    this.decimal.add(mark);
    if (cell.includes(other(mark))) this.thousands.add(other(mark));
    if (/^\D?0[.,]/.test(cell)) this.afterZero.add(mark);
    return byPoint ?? byComma;
  }

  /** The column's decimal mark, given that `mark` is in doubt; undefined if the file does not tell. */
  settle(mark: Mark, columns: readonly Marks<Place>[], delimiter: string): Mark | undefined {
    if (this.decimal.has(mark)) return this.decimal.has(other(mark)) ? undefined : mark;
    if (this.thousands.has(mark)) return other(mark);
    if (columns.some(({ decimal }) => decimal.has(other(mark)))) return undefined;
    const isUsual = delimiter.trim() === (mark === "." ? "," : ";");
    return isUsual || columns.some(({ afterZero }) => afterZero.has(mark)) ? mark : undefined;
  }
}
