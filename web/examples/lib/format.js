/**
 * A value as a table shows it: a fraction to five digits.
 * @param {unknown} value
 */
export const formatCell = (value) =>
  typeof value === "number" && !Number.isInteger(value)
    ? String(Number(value.toPrecision(5)))
    : String(value ?? "");
