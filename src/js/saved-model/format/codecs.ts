// The large libraries that few models need. A kernel cannot wait, so `load` imports beforehand those
// that a model's ops may use.
class Codec<T> {
  #module: T | undefined;

  constructor(
    /** The names of the ops that use it. */
    readonly ops: RegExp,
    readonly request: () => Promise<T>,
  ) {}

  async import(): Promise<void> {
    this.#module ??= await this.request();
  }

  get module(): T {
    if (this.#module) return this.#module;
    throw new Error(`the library for ${this.ops} is used by an op that does not import it`);
  }
}

export const re2 = new Codec(/^(Static)?Regex/, () => import("re2js"));
// A decoder goes by the bytes, whatever its name.
export const fastPng = new Codec(
  /^(Decode(Gif|Image|Jpeg|Png)|EncodePng)$/,
  () => import("fast-png"),
);
export const turboJpeg = new Codec(
  /^Decode(AndCropJpeg|Gif|Image|Jpeg|Png)$/,
  () => import("../../generated/jpeg.js"),
);

export async function importCodecs(ops: ReadonlySet<string>): Promise<void> {
  const needed = [re2, fastPng, turboJpeg].filter((codec) =>
    [...ops].some((op) => codec.ops.test(op)),
  );
  await Promise.all(needed.map((codec) => codec.import()));
}
