// Numbers as people read them.

/** Three digits, or all that are before the point. */
const brief = (value: number) =>
  String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export function formatTime(milliseconds: number): string {
  if (milliseconds >= 1000) return `${brief(milliseconds / 1000)} s`;
  return milliseconds >= 1 ? `${brief(milliseconds)} ms` : `${brief(milliseconds * 1000)} µs`;
}

export function formatBytes(bytes: number): string {
  if (bytes >= 1e6) return `${brief(bytes / 1e6)} MB`;
  return bytes >= 1e3 ? `${brief(bytes / 1e3)} kB` : `${bytes} B`;
}

/** Such as "1 call" or "2,000 calls". */
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
