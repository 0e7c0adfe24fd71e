// WAV files of 16-bit PCM, which is the one kind that TensorFlow reads and writes.
import { Malformed } from "./limits.js";
import { bytesOf } from "./protobuf.js";
import { byteString } from "./table.js";

export interface Sound {
  /** Frames in a second. */
  rate: number;
  channels: number;
  /** From -1 to 1, frame by frame. */
  samples: Float32Array;
}

const PCM = 1;
const FULL_SCALE = 2 ** 15;
const [RIFF_HEADER, CHUNK_HEADER, FORMAT_SIZE] = [12, 8, 16];

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const tagAt = (bytes: Uint8Array, at: number) => byteString(bytes.subarray(at, at + 4));

/** The content of the first chunk that has `tag`. */
function chunkOf(bytes: Uint8Array, tag: string): DataView {
  const view = viewOf(bytes);
  for (let at = RIFF_HEADER; at + CHUNK_HEADER <= bytes.length; ) {
    const size = view.getUint32(at + 4, true);
    const end = at + CHUNK_HEADER + size;
    if (end > bytes.length) throw new Malformed("the WAV file is truncated");
    if (tagAt(bytes, at) === tag) return viewOf(bytes.subarray(end - size, end));
    // Not every writer pads a chunk to an even size.
    at = size % 2 && bytes[end] === 0 ? end + 1 : end;
  }
  throw new Malformed(`the WAV file has no "${tag}" chunk`);
}

export function decodeWav(bytes: Uint8Array): Sound {
  if (tagAt(bytes, 0) !== "RIFF" || tagAt(bytes, 8) !== "WAVE") {
    throw new Malformed("the bytes are not a WAV file");
  }
  const format = chunkOf(bytes, "fmt ");
  if (format.byteLength < FORMAT_SIZE) throw new Malformed("the WAV file's format is truncated");
  const [code, channels, frameSize, bits] = [0, 2, 12, 14].map((at) => format.getUint16(at, true));
  if (code !== PCM || bits !== 16) {
    throw new Malformed(
      `a WAV file must be 16-bit PCM (format 1), got ${bits} bits in format ${code}; convert it`,
    );
  }
  const [rate, byteRate] = [4, 8].map((at) => format.getUint32(at, true));
  if (channels === 0 || frameSize !== 2 * channels || byteRate !== rate * frameSize) {
    throw new Malformed("the sizes in the WAV file's format do not agree");
  }
  const data = chunkOf(bytes, "data");
  const samples = new Float32Array(Math.floor(data.byteLength / frameSize) * channels);
  for (let i = 0; i < samples.length; i++) samples[i] = data.getInt16(2 * i, true) / FULL_SCALE;
  return { rate, channels, samples };
}

export function encodeWav({ rate, channels, samples }: Sound): Uint8Array {
  if (rate < 1) throw new Malformed(`the sample rate must be positive, got ${rate}`);
  if (channels < 1 || channels > 0xffff) {
    throw new Malformed(`a WAV file has 1 to 65,535 channels, got ${channels}`);
  }
  const dataSize = 2 * samples.length;
  const bytes = new Uint8Array(RIFF_HEADER + 2 * CHUNK_HEADER + FORMAT_SIZE + dataSize);
  const view = viewOf(bytes);
  let at = 0;
  const tag = (text: string) => bytes.set(bytesOf(text), (at += 4) - 4);
  const short = (value: number) => view.setInt16((at += 2) - 2, value, true);
  const long = (value: number) => view.setUint32((at += 4) - 4, value, true);

  tag("RIFF");
  long(bytes.length - CHUNK_HEADER);
  tag("WAVE");
  tag("fmt ");
  long(FORMAT_SIZE);
  short(PCM);
  short(channels);
  long(rate);
  long(2 * channels * rate);
  short(2 * channels);
  short(16);
  tag("data");
  long(dataSize);
  for (const sample of samples) {
    // A half rounds away from zero.
    const level = Math.sign(sample) * Math.round(Math.abs(sample) * FULL_SCALE);
    short(Math.min(Math.max(level, -FULL_SCALE), FULL_SCALE - 1));
  }
  return bytes;
}
