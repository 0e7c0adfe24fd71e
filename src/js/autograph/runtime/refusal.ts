// The error for what cannot be converted.
import { invalid, userLine } from "./defun.js";

const refusals = new WeakSet<object>();

/** `lines` are those of the user's that led here, before the one that is running. */
export function refuse(message: string, ...lines: (string | undefined)[]): never {
  const places = [...new Set([...lines, userLine()])].filter(Boolean);
  const error = invalid(`autograph: ${message}${places.map((at) => `\n  at ${at}`).join("")}`);
  refusals.add(error);
  throw error;
}

export const isRefusal = (error: unknown): boolean => refusals.has(error as object);
