// Decoding and encoding sound.
import { invalid } from "../../../internal.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import { decodeWav, encodeWav, type Sound } from "../../format/wav.js";
import { integersOf, rawTensor, specWith, stringsOf } from "./elements.js";
import type { HostedOps } from "./hosted-op.js";

const checkSamples = (count: number) => checkLimit("a sound", count, LIMITS.samples, "samples");

/** Silence makes up for the frames that a sound lacks, and its last channel for the channels. */
function resized({ samples, channels }: Sound, [height, width]: number[]): Float32Array {
  checkSamples(height * width);
  const result = new Float32Array(height * width);
  const frames = Math.min(height, samples.length / channels);
  for (let i = 0; i < frames; i++) {
    for (let j = 0; j < width; j++) {
      result[i * width + j] = samples[i * channels + Math.min(j, channels - 1)];
    }
  }
  return result;
}

export const sounds: HostedOps = {
  DecodeWav(node, _) {
    const wanted = ["desired_samples", "desired_channels"].map((name) => node.int(name, -1));
    if (wanted.some((size) => size < -1 || size > LIMITS.samples)) {
      throw invalid(`cannot give ${wanted[0]} samples of ${wanted[1]} channels`);
    }
    return {
      inputs: [specWith("string", [])],
      outputs: { audio: specWith("float32", wanted), sample_rate: specWith("int32", []) },
      kernel(contents) {
        const [bytes] = stringsOf(contents);
        checkSamples(Math.floor(bytes.length / 2));
        const sound = decodeWav(bytes);
        const own = [sound.samples.length / sound.channels, sound.channels];
        const shape = wanted.map((size, i) => (size < 0 ? own[i] : size));
        return [
          { dtype: "float32", shape, elements: resized(sound, shape) },
          rawTensor("int32", [sound.rate], []),
        ];
      },
    };
  },
  EncodeWav: () => ({
    inputs: [specWith("float32", [-1, -1]), specWith("int32", [])],
    outputs: { contents: specWith("string", []) },
    kernel({ shape, elements }, sampleRate) {
      checkSamples(elements.length);
      const [rate] = integersOf(sampleRate);
      const bytes = encodeWav({ rate, channels: shape[1], samples: elements as Float32Array });
      return [rawTensor("string", [bytes], [])];
    },
  }),
};
