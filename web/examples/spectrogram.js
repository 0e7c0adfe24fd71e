// The spectrogram of a noisy sound: a rising sweep over three
// notes. A mask on it takes the noise out, and its inverse
// gives sound again.
import * as df from "defun";
import { heatmap, plot } from "./lib/display.js";

const { signal } = df;
const RATE = 8000;
const FRAMES = { frameLength: 256, frameStep: 64, center: true };

const time = df.range(15000).cast("float32").div(RATE);
const wave = (cycles) => cycles.mul(2 * Math.PI).sin();
const notes = df.gather([500, 750, 1000], time.mul(1.6).cast("int32"));
const sweep = wave(time.mul(time.mul(600).add(1300))).mul(0.5);
const clean = wave(time.mul(notes)).add(sweep);
const noisy = clean.add(df.random.normal(time.shape, { seed: [1, 2] }).mul(0.3));

const decibels = (power) => power.log().mul(10 / Math.LN10);

const denoise = df.fn(function denoise(sound) {
  const spectra = signal.stft(sound, FRAMES); // complex64[frames, bins]
  const power = spectra.abs().square();
  const kept = df.where(power.greater(60), spectra, 0);
  const restored = signal.inverseStft(kept, { ...FRAMES, length: sound.dim(0) });
  return { levels: decibels(power.maximum(1)), restored };
});
const { levels, restored } = denoise(noisy);

// Time runs to the right, and frequency upwards.
heatmap("Spectrogram, 0 to 4 kHz, in dB", levels.transpose().reverse(0));

const hertz = (bin) => (bin * RATE) / FRAMES.frameLength;
const spectrum = plot("The spectrum at 1 s, in dB", { xLabel: "Hz" });
const moment = levels.gather(RATE / FRAMES.frameStep).toArray();
for (const [bin, level] of moment.entries()) spectrum.add(hertz(bin), { level });

const tune = levels.gather([40, 120, 200]).argMax(1).toArray().map(hertz);
console.log(`notes: ${tune.join(", ")} Hz`);

const clarity = (sound) =>
  decibels(clean.square().sum().div(sound.sub(clean).square().sum()))
    .item()
    .toFixed(0);
console.log(`signal to noise: ${clarity(noisy)} dB, then ${clarity(restored)} dB`);
