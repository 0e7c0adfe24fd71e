// What is used of Papa Parse. Its published types would bring in Node's, which this package must do without.
declare module "papaparse" {
  export interface Row {
    data: string[];
    /** `index` is where in the text the cell starts. */
    errors: { type: string; index?: number }[];
    /** `cursor` is where in the text the next row starts. */
    meta: { cursor: number; delimiter: string };
  }

  export interface Config {
    delimiter?: string;
    delimitersToGuess?: string[];
    newline?: string;
    skipEmptyLines?: "greedy" | false;
    fastMode?: boolean;
    preview?: number;
    step?(row: Row): void;
  }

  const Papa: { parse(text: string, config: Config): { data: string[][]; meta: Row["meta"] } };
  export default Papa;
}
