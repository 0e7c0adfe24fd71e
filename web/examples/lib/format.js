const DIGITS = 5;

/**
 * A value as a table shows it. A fraction has five digits, or more where that would leave none after
 * the point. Zeros at its end show that it was rounded: 1.0000 is not quite 1.
 * @param {unknown} value
 */
export function formatCell(value) {
  if (typeof value !== "number" || value % 1 === 0 || !Number.isFinite(value)) {
    return String(value ?? "");
  }
  const text = Math.abs(value) < 10 ** (DIGITS - 1) ? value.toPrecision(DIGITS) : value.toFixed(1);
  const isExact = Math.fround(Number(text)) === Math.fround(value) && Number(text) % 1 !== 0;
  return isExact ? String(Number(text)) : text;
}
