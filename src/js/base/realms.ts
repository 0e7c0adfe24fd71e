// Tests for built-in classes that also pass an instance from another realm: an iframe, a `vm`
// context, or Node itself as Jest and jsdom see it. Each realm has classes of its own, so
// `instanceof` fails there, but the tags are the same.

const tagOf = (value: unknown): unknown =>
  (value as { [Symbol.toStringTag]?: unknown } | null | undefined)?.[Symbol.toStringTag];

// A subclass may have a tag of its own.
export const isMap = (value: unknown): value is Map<unknown, unknown> =>
  value instanceof Map || tagOf(value) === "Map";

export const isSet = (value: unknown): value is Set<unknown> =>
  value instanceof Set || tagOf(value) === "Set";

export const isUint8Array = (value: unknown): value is Uint8Array =>
  ArrayBuffer.isView(value) && tagOf(value) === "Uint8Array";

export const isArrayBuffer = (value: unknown): value is ArrayBuffer =>
  tagOf(value) === "ArrayBuffer";

export const isBlob = (value: unknown): value is Blob =>
  tagOf(value) === "Blob" || tagOf(value) === "File";

export const isUrl = (value: unknown): value is URL => tagOf(value) === "URL";

export const isError = (value: unknown): value is Error =>
  value instanceof Error ||
  /^\[object (Error|DOMException)\]$/.test(Object.prototype.toString.call(value));
