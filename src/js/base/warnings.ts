// Warnings, for what is probably a mistake and may be meant. Each is given once.

const MOST_REMEMBERED = 1024;
const given = new Set<string>();

/** `line` is the user's, as `userLine` gives it. */
export function warnOnce(message: string, line: string): void {
  const text = `defun: ${message}${line && `\n  at ${line}`}`;
  if (given.has(text)) return;
  if (given.size === MOST_REMEMBERED) given.clear();
  given.add(text);
  console.warn(text);
}
