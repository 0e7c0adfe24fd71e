// Decoding JPEG with libjpeg-turbo, the library that TensorFlow uses, compiled to WebAssembly.
import { DefunError } from "../../../index.js";
import { turboJpeg } from "../codecs.js";
import { checkLimit, decoding, LIMITS, Malformed } from "../limits.js";
import { checkPixels, type Picture } from "./picture.js";

const [START_OF_SCAN, END_OF_IMAGE] = [0xda, 0xd9];
const isFrameHeader = (marker: number) =>
  marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
const ADOBE = 0xee;

/** What the limits and the choice of output depend on, which the library does not tell. */
export function surveyJpeg(bytes: Uint8Array) {
  const word = (at: number) => (bytes[at] << 8) | bytes[at + 1];
  let frame: { height: number; width: number; components: number } | undefined;
  let [scans, isAdobe, isWhole] = [0, false, false];
  for (let at = bytes.indexOf(0xff); at >= 0 && !isWhole; at = bytes.indexOf(0xff, at + 1)) {
    const marker = bytes[at + 1];
    isWhole = marker === END_OF_IMAGE;
    // These have no segment: fill bytes, a 0xff among the data, restarts and the two ends.
    if (marker === 0xff || marker <= 1 || (marker >= 0xd0 && marker <= END_OF_IMAGE)) continue;
    if (isFrameHeader(marker)) {
      frame ??= { height: word(at + 5), width: word(at + 7), components: bytes[at + 9] };
    }
    if (marker === START_OF_SCAN) scans++;
    isAdobe ||= marker === ADOBE;
    at += 1 + word(at + 2);
  }
  if (!frame || word(0) !== 0xffd8 || scans === 0) throw new Malformed("it has no JPEG header");
  return { ...frame, scans, isAdobe, isWhole };
}

/** The part of TurboJPEG's interface that is used. */
interface TurboJpeg {
  memory: WebAssembly.Memory;
  malloc(bytes: number): number;
  free(pointer: number): void;
  tjInitDecompress(): number;
  tjDestroy(handle: number): void;
  tjDecompress2(...handleSourceSizeTargetWidthPitchHeightFormatFlags: number[]): number;
}

const PIXEL_FORMATS: Record<number, number> = { 1: 6, 3: 0, 4: 11 };
const [FAST_UPSAMPLE, FAST_DCT] = [256, 2048];
/** An instance whose memory has grown past this is not kept, since it cannot shrink. */
const KEPT_BYTES = 2 ** 26;

let module: WebAssembly.Module | undefined;
let idle: TurboJpeg | undefined;

function fail(): never {
  throw new Malformed("the JPEG is corrupt, or of a kind that is not supported");
}

function instantiate(): TurboJpeg {
  const noVariables = (count: number, size: number) => {
    for (const at of [count, size]) new DataView(library.memory.buffer).setUint32(at, 0);
    return 0;
  };
  const system = { environ_sizes_get: noVariables, environ_get: () => 0 };
  const files = { proc_exit: fail, fd_close: fail, fd_seek: fail, fd_write: fail };
  module ??= new WebAssembly.Module(turboJpeg.module.wasmBytes());
  const library = new WebAssembly.Instance(module, {
    // The library leaves by longjmp from an error that it cannot go on after.
    env: { setjmp: () => 0, longjmp: fail },
    wasi_snapshot_preview1: { ...system, ...files },
  }).exports as unknown as TurboJpeg;
  return library;
}

function decompress(bytes: Uint8Array, { height, width, channels }: Sizes, flags: number) {
  // After an exception the instance is dropped, with all that it has allocated.
  const library = idle ?? instantiate();
  idle = undefined;
  const size = height * width * channels;
  const heap = () => new Uint8Array(library.memory.buffer);
  const samples = decoding(() => {
    const [source, handle] = [
      library.malloc(bytes.length + size) >>> 0,
      library.tjInitDecompress(),
    ];
    if (!source || !handle) throw new DefunError("ResourceExhausted", "the JPEG is too large");
    const target = source + bytes.length;
    heap()
      .fill(0, target, target + size)
      .set(bytes, source);
    const format = PIXEL_FORMATS[channels];
    const run = () =>
      library.tjDecompress2(handle, source, bytes.length, target, width, 0, height, format, flags);
    // It gives -1 both for damage that it has passed over, as TensorFlow does too, and when it has
    // given up. Only in the first case does it write the last sample, whatever was there.
    const last = target + size - 1;
    if (run() !== 0 && heap()[last] === 0) {
      heap()[last] = 1;
      run();
      if (heap()[last] !== 0) fail();
    }
    const copy = heap().slice(target, target + size);
    library.tjDestroy(handle);
    library.free(source);
    return copy;
  });
  if (library.memory.buffer.byteLength <= KEPT_BYTES) idle = library;
  return samples;
}

type Sizes = Omit<Picture, "samples">;

/** Adobe's programs write the inks inverted. */
function rgbOfCmyk(inks: Uint8Array, isAdobe: boolean): Uint8Array {
  const light = (at: number) => (isAdobe ? inks[at] : 255 - inks[at]);
  return new Uint8Array((inks.length / 4) * 3).map((_, i) => {
    const pixel = 4 * Math.floor(i / 3);
    return (light(pixel + (i % 3)) * light(pixel + 3)) / 255;
  });
}

export interface JpegOptions {
  /** 1 or 3, or 0 for as many as the file has. */
  channels: number;
  /** How many times smaller the result is: 1, 2, 4 or 8. */
  ratio: number;
  accurateDct: boolean;
  fancyUpsampling: boolean;
  allowTruncated: boolean;
}

export function decodeJpeg(bytes: Uint8Array, options: JpegOptions): Picture {
  const file = surveyJpeg(bytes);
  checkPixels(file.height, file.width);
  checkLimit("the JPEG", file.scans, LIMITS.scans, "scans");
  if (!file.isWhole && !options.allowTruncated) throw new Malformed("the JPEG is truncated");
  const channels = options.channels || (file.components === 1 ? 1 : 3);
  if (channels === 4) throw new Malformed("a JPEG cannot give 4 channels");

  const [height, width] = [file.height, file.width].map((n) => Math.ceil(n / options.ratio));
  const sizes = { height, width, channels };
  const flags =
    (options.accurateDct ? 0 : FAST_DCT) | (options.fancyUpsampling ? 0 : FAST_UPSAMPLE);
  if (file.components !== 4 || channels !== 3) {
    return { ...sizes, samples: decompress(bytes, sizes, flags) };
  }
  const inks = decompress(bytes, { ...sizes, channels: 4 }, flags);
  return { ...sizes, samples: rgbOfCmyk(inks, file.isAdobe) };
}
