// Encoding baseline JPEG (ITU-T T.81) in libjpeg's integer arithmetic, so that the pixels that come
// back are TensorFlow's. The small encoders on npm neither subsample colour nor write grey.
import type { Picture } from "./picture.js";

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);
const numbersIn = (text: string, radix = 10) =>
  text.split(/\s+/).map((word) => Number.parseInt(word, radix));

/** The positions of a block by its diagonals, each in the other direction than the one before. */
const ZIGZAG = upTo(64).sort((a, b) => {
  const [first, second] = [a, b].map((at) => (at >> 3) + (at & 7));
  return first - second || (first % 2 ? a - b : b - a);
});

/** The tables of Annex K, for brightness and for colour. What is left out of the second is 99. */
const QUANTIZERS = [
  `16 11 10 16 24 40 51 61 12 12 14 19 26 58 60 55 14 13 16 24 40 57 69 56 14 17 22 29 51 87 80 62
   18 22 37 56 68 109 103 77 24 35 55 64 81 104 113 92 49 64 78 87 103 121 120 101 72 92 95 98 112
   100 103 99`,
  "17 18 24 47 99 99 99 99 18 21 26 66 99 99 99 99 24 26 56 99 99 99 99 99 47 66",
].map((text) => numbersIn(text));

/** `counts` tells how many codes have 1 to 16 bits. Symbols that `first` lacks follow it in order. */
function huffman(counts: string, all: number[], first: number[] = []) {
  const symbols = [...new Set([...first, ...all])];
  const codes: [code: number, bits: number][] = [];
  let [code, next] = [0, 0];
  for (const [i, count] of numbersIn(counts).entries()) {
    for (let n = 0; n < count; n++) codes[symbols[next++]] = [code++, i + 1];
    code *= 2;
  }
  return { definition: [...numbersIn(counts), ...symbols], codes };
}

/** An AC symbol has a run of zeros in its high half, and the bits of a value in its low. */
const AC_SYMBOLS = upTo(256).filter((symbol) => (symbol & 15) >= 1 && (symbol & 15) <= 10);
const [END_OF_BLOCK, SIXTEEN_ZEROS] = [0, 0xf0];
const ac = (counts: string, first: string) => huffman(counts, AC_SYMBOLS, numbersIn(first, 16));

/** For DC and for AC, of brightness and of colour. */
const huffmanTables = () => [
  [
    huffman("0 1 5 1 1 1 1 1 1 0 0 0 0 0 0 0", upTo(12)),
    ac(
      "0 2 1 3 3 2 4 3 5 5 4 4 0 0 1 125",
      "1 2 3 0 4 11 5 12 21 31 41 6 13 51 61 7 22 71 14 32 81 91 a1 8 23 42 b1 c1 15 52 d1 f0 24 33 62 72 82",
    ),
  ],
  [
    huffman("0 3 1 1 1 1 1 1 1 1 1 0 0 0 0 0", upTo(12)),
    ac(
      "0 2 1 2 4 4 3 4 7 5 4 4 0 1 2 119",
      "0 1 2 3 11 4 5 21 31 6 12 41 51 7 61 71 13 22 32 81 8 14 42 91 a1 b1 c1 9 23 33 52 f0 15 62 72 d1 a 16 24 34 e1 25 f1",
    ),
  ],
];

/** The first half of each row of the DCT in 8,192ths, as libjpeg's factorisation rounds it. */
const COSINES = [
  [8192, 8192, 8192, 8192],
  [11363, 9633, 6437, 2260],
  [10703, 4433, -4433, -10703],
  [9633, -2259, -11362, -6436],
  [8192, -8192, -8192, 8192],
  [6437, -11362, 2261, 9633],
  [4433, -10704, 10704, -4433],
  [2260, -6436, 9633, -11363],
].flatMap((half, k) => [...half, ...[...half].reverse().map((x) => (k % 2 ? -x : x))]);

/** Transforms the rows of `from` into the columns of `to`, and rounds `shift` bits off. */
function transformRows(from: Int32Array, to: Int32Array, shift: number): void {
  for (let i = 0; i < 64; i++) {
    let sum = 1 << (shift - 1);
    for (let x = 0; x < 8; x++) sum += from[8 * (i & 7) + x] * COSINES[(i & 56) + x];
    to[i] = sum >> shift;
  }
}

/** How Y, Cb and Cr follow from red, green, blue and 1, in 65,536ths. */
const COLOR_WEIGHTS = [
  [19595, 38470, 7471, 32768],
  [-11059, -21709, 32768, 0x807fff],
  [32768, -27439, -5329, 0x807fff],
];

/** A component's sample at each position, also past the edges, at 1 or 2 pixels a sample. */
function planeOf({ samples, height, width, channels }: Picture, component: number, step: number) {
  const [r, g, b, offset] = COLOR_WEIGHTS[component];
  const pixel = (y: number, x: number) => {
    const at = (Math.min(y, height - 1) * width + Math.min(x, width - 1)) * channels;
    if (channels === 1) return samples[at];
    return (r * samples[at] + g * samples[at + 1] + b * samples[at + 2] + offset) >> 16;
  };
  if (step === 1) return pixel;
  return (row: number, column: number) => {
    const [y, x] = [2 * Math.min(row, (height - 1) >> 1), 2 * column];
    const sum = pixel(y, x) + pixel(y, x + 1) + pixel(y + 1, x) + pixel(y + 1, x + 1);
    return (sum + 1 + (column & 1)) >> 2;
  };
}

class JpegWriter {
  #bytes = new Uint8Array(1024);
  #length = 0;
  #pending = 0;
  #pendingBits = 0;

  byte(value: number): void {
    if (this.#length === this.#bytes.length) {
      const full = this.#bytes;
      this.#bytes = new Uint8Array(2 * full.length);
      this.#bytes.set(full);
    }
    this.#bytes[this.#length++] = value;
  }

  segment(marker: number, content?: readonly number[]): void {
    const body = content ? [...wordOf(content.length + 2), ...content] : [];
    for (const value of [0xff, marker, ...body]) this.byte(value);
  }

  bits(value: number, count: number): void {
    this.#pending = (this.#pending << count) | (value & ((1 << count) - 1));
    for (this.#pendingBits += count; this.#pendingBits >= 8; ) {
      const value = (this.#pending >> (this.#pendingBits -= 8)) & 0xff;
      this.byte(value);
      if (value === 0xff) this.byte(0);
    }
  }

  /** A value after `run` zeros. */
  coefficient({ codes }: ReturnType<typeof huffman>, run: number, value: number): void {
    const size = 32 - Math.clz32(Math.abs(value));
    this.bits(...codes[16 * run + size]);
    this.bits(value < 0 ? value - 1 : value, size);
  }

  finish(): Uint8Array {
    this.bits(0x7f, 7);
    this.segment(0xd9);
    return this.#bytes.slice(0, this.#length);
  }
}

const wordOf = (value: number) => [value >> 8, value & 0xff];

export interface EncodingOptions {
  /** From 0 to 100. */
  quality: number;
  /** Whether colour has one sample for four pixels. */
  subsample: boolean;
  /** Its unit, 1 for inches or 2 for centimetres, and how many pixels that has across and down. */
  density: readonly number[];
  xmp: Uint8Array;
}

const ascii = (text: string) => [...new TextEncoder().encode(text)];

/** The picture has one frame, of 1 or 3 channels. */
export function encodeJpeg(picture: Picture, options: EncodingOptions): Uint8Array {
  const { height, width, channels } = picture;
  const quality = Math.max(options.quality, 1);
  const percent = quality < 50 ? Math.floor(5000 / quality) : 200 - 2 * quality;
  const scaled = (step = 99) => Math.min(Math.max(Math.round((step * percent) / 100), 1), 255);
  const tables = huffmanTables()
    .slice(0, channels)
    .map(([dc, ac], i) => ({ dc, ac, steps: ZIGZAG.map((at) => scaled(QUANTIZERS[i][at])) }));
  const step = channels > 1 && options.subsample ? 2 : 1;
  const components = upTo(channels).map((i) => ({
    table: Math.min(i, 1),
    // How many blocks of it lie along the side of a unit.
    blocks: i === 0 ? step : 1,
    sample: planeOf(picture, i, i === 0 ? 1 : step),
    lastDc: 0,
  }));

  const out = new JpegWriter();
  const [unit, ...densities] = options.density;
  out.segment(0xd8);
  out.segment(0xe0, [...ascii("JFIF\0"), 1, 1, unit, ...densities.flatMap(wordOf), 0, 0]);
  if (options.xmp.length > 0) {
    out.segment(0xe1, [...ascii("http://ns.adobe.com/xap/1.0/\0"), ...options.xmp]);
  }
  for (const [i, { steps }] of tables.entries()) out.segment(0xdb, [i, ...steps]);
  const layouts = components.flatMap(({ blocks, table }, i) => [i + 1, 0x11 * blocks, table]);
  out.segment(0xc0, [8, ...wordOf(height), ...wordOf(width), channels, ...layouts]);
  for (const [i, { dc, ac }] of tables.entries()) {
    out.segment(0xc4, [i, ...dc.definition]);
    out.segment(0xc4, [0x10 + i, ...ac.definition]);
  }
  const choices = components.flatMap(({ table }, i) => [i + 1, 0x11 * table]);
  out.segment(0xda, [channels, ...choices, 0, 63, 0]);

  const [block, turned] = [new Int32Array(64), new Int32Array(64)];
  function writeBlock(component: (typeof components)[number], top: number, left: number): void {
    const { dc, ac, steps } = tables[component.table];
    const quantized = (i: number) => {
      const value = block[ZIGZAG[i]];
      return Math.sign(value) * Math.round(Math.abs(value) / (8 * steps[i]));
    };
    // A block that only fills its unit repeats the mean of the one before it.
    if (top >= height || left >= width) {
      out.coefficient(dc, 0, 0);
      out.bits(...ac.codes[END_OF_BLOCK]);
      return;
    }
    for (let i = 0; i < 64; i++) block[i] = component.sample(top + (i >> 3), left + (i & 7)) - 128;
    transformRows(block, turned, 11);
    transformRows(turned, block, 15);
    out.coefficient(dc, 0, quantized(0) - component.lastDc);
    component.lastDc = quantized(0);
    let run = 0;
    for (let i = 1; i < 64; i++, run++) {
      const value = quantized(i);
      if (value === 0) continue;
      for (; run >= 16; run -= 16) out.bits(...ac.codes[SIXTEEN_ZEROS]);
      out.coefficient(ac, run, value);
      run = -1;
    }
    if (run > 0) out.bits(...ac.codes[END_OF_BLOCK]);
  }

  for (let row = 0; 8 * step * row < height; row++) {
    for (let column = 0; 8 * step * column < width; column++) {
      for (const component of components) {
        const { blocks } = component;
        for (let i = 0; i < blocks ** 2; i++) {
          writeBlock(component, 8 * (row * blocks + (i >> 1)), 8 * (column * blocks + (i & 1)));
        }
      }
    }
  }
  return out.finish();
}
