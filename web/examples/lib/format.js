const DIGITS = 5;

/**
 * Whether a value is an element of a complex tensor.
 * @param {unknown} value
 * @returns {value is import("defun").Complex}
 */
export const isComplex = (value) =>
  value instanceof Object && Object.keys(value).join() === "re,im";

/**
 * A value as a table shows it. A fraction has five digits, or more where that would leave none after
 * the point; so has a number beyond 2^53. Zeros at its end show that it was rounded: 1.0000 is not quite 1.
 * @param {unknown} value
 * @returns {string}
 */
export function formatCell(value) {
  if (isComplex(value)) {
    return `${formatCell(value.re)}${value.im < 0 ? "-" : "+"}${formatCell(Math.abs(value.im))}i`;
  }
  if (typeof value !== "number" || Number.isSafeInteger(value) || !Number.isFinite(value)) {
    return String(value ?? "");
  }
  /** @param {string} text */
  const isExact = (text) => Number(text) === value || Math.fround(Number(text)) === value;
  if (Number.isInteger(value)) {
    const text = value.toExponential(DIGITS - 1);
    return isExact(text) ? Number(text).toExponential() : text;
  }
  const text = Math.abs(value) < 10 ** (DIGITS - 1) ? value.toPrecision(DIGITS) : value.toFixed(1);
  return isExact(text) ? String(Number(text)) : text;
}
