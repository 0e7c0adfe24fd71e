// The `signal` namespace, against the definition of the Fourier transform and against TensorFlow.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { COMPLEX64, checkGradients, sample } from "../grad/differences.js";
import { expected } from "../reference/families.js";
import { WAYS } from "../reference/run.js";
import { assertClose, assertRefused } from "../support/assertions.js";

const { signal } = df;
const reals = (shape, seed = 0) => df.random.normal(shape, { seed: [seed, 1] });
const numbers = (shape) => df.complex(reals(shape), reals(shape, 1));

/** Term k of the transform of `pairs`, summed in double precision as it is defined. */
function term(pairs, k) {
  const n = pairs.length / 2;
  let [re, im] = [0, 0];
  for (let j = 0; j < n; j++) {
    const angle = (-2 * Math.PI * ((j * k) % n)) / n;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    re += pairs[2 * j] * cos - pairs[2 * j + 1] * sin;
    im += pairs[2 * j] * sin + pairs[2 * j + 1] * cos;
  }
  return [re, im];
}

/** Checks up to 71 terms of the last row. A term of normal noise is about the root of the length. */
function assertTransform(spectra, rows) {
  const [pairs, actual] = [rows.cast("complex64"), spectra].map((x) =>
    x.gather(rows.length - 1).view(),
  );
  const [n, count] = [pairs.length / 2, actual.length / 2];
  const checked = Math.min(count, n > 5000 ? 5 : 71);
  for (let i = 0; i < checked; i++) {
    const k = Math.ceil((i * (count - 1)) / Math.max(checked - 1, 1));
    const [re, im] = term(pairs, k);
    const error = Math.hypot(actual[2 * k] - re, actual[2 * k + 1] - im);
    assert.ok(error < 2e-6 * Math.sqrt(n), `term ${k} of ${n} is off by ${error}`);
  }
}

const assertRestored = (actual, x, tolerance = 4e-6) => {
  assert.deepEqual([actual.dtype, actual.shape], [x.dtype, x.shape]);
  const error = actual.sub(x).abs().max().item();
  assert.ok(error < tolerance, `${x.shape} is off by ${error}`);
};

describe("Fourier transforms", () => {
  const SHORT = Array.from({ length: 70 }, (_, i) => i + 1);
  const LONG = [441, 961, 1000, 1021, 1024, 1031, 2 * 1031, 4 * 37, 44100, 65536, 100003];

  it("match the definition, and are undone by their inverses, at any length", () => {
    for (const n of [...SHORT, ...LONG]) {
      const shape = [n > 5000 ? 1 : 1 + (n % 6), n];
      const [z, x] = [numbers(shape), reals(shape)];
      assertTransform(signal.fft(z), z);
      assertTransform(signal.rfft(x), x);
      assertRestored(signal.ifft(signal.fft(z)), z);
      assertRestored(signal.irfft(signal.rfft(x), n), x);
    }
  });

  it("over two axes are those over each in turn", () => {
    const swap = (x) => x.transpose([0, 2, 1]);
    for (const shape of [
      [2, 16, 6],
      [3, 37, 5],
      [1, 9, 20],
    ]) {
      const [z, x] = [numbers(shape), reals(shape)];
      assert.deepEqual(signal.fft2(z).view(), swap(signal.fft(swap(signal.fft(z)))).view());
      assert.deepEqual(signal.rfft2(x).view(), swap(signal.fft(swap(signal.rfft(x)))).view());
      assertRestored(signal.ifft2(signal.fft2(z)), z);
      assertRestored(signal.irfft2(signal.rfft2(x), shape.slice(1)), x);
    }
  });

  it("give a row the same bits in any batch, even beside NaN", () => {
    for (const n of [15, 32, 37]) {
      const x = reals([1, n]);
      const batch = df.concat([df.fill([2, n], Number.NaN), x]);
      for (const f of [signal.fft, signal.rfft])
        assert.deepEqual(f(batch).gather(2).view(), f(x).view());
    }
  });

  it("keep no memory that `memory` counts, and refuse a length that cannot fit", () => {
    const before = df.memory().liveBytes;
    for (let n = 100; n < 140; n++) signal.fft(df.zeros([n]));
    assertRefused(() => signal.rfft(df.ones([1]), 2 ** 31 - 1), /./, "ResourceExhausted");
    assert.ok(df.memory().liveBytes <= before + 4096);
  });
});

describe("signal functions match TensorFlow", () => {
  const isTensor = (value) => value instanceof df.Tensor;
  for (const [how, way] of Object.entries(WAYS)) {
    it(how, () => {
      for (const { name, args, gives } of expected("fourier", "signal")) {
        const inputs = args.filter(isTensor);
        const program = (...given) => [signal[name](...given, ...args.slice(inputs.length))];
        try {
          const [result] = way(program, inputs);
          assert.equal(result.dtype, gives.dtype);
          assertClose(result, gives, gives.dtype === "float64" ? 1e-14 : 1e-5);
        } catch (error) {
          assert.fail(`${name}(${JSON.stringify(args.slice(inputs.length))}): ${error.message}`);
        }
      }
    });
  }

  it("in the sizes that a trace knows", () => {
    const shapes = (x) => {
      const spectra = signal.stft(x, 400, 160, { center: true });
      const results = [
        spectra,
        signal.inverseStft(spectra, 400, 160, { center: true }),
        signal.dct(spectra.abs()),
      ];
      return results.map(({ dims }) => dims);
    };
    const traced = (shape) => {
      let found;
      df.fn((x) => void (found = shapes(x))).concrete(df.spec(shape));
      return found;
    };
    assert.deepEqual(traced([null, 1600]), [
      [-1, 11, 257],
      [-1, 1600],
      [-1, 11, 257],
    ]);
    assert.deepEqual(traced([2, null]), [
      [2, -1, 257],
      [2, -1],
      [2, -1, 257],
    ]);
  });
});

describe("inverses", () => {
  const x = reals([2, 203]);

  it("inverseStft restores all that the frames weigh, at the ends too", () => {
    const restored = signal.inverseStft(signal.stft(x, 16, 4), 16, 4);
    assertClose(restored.slice([0, 0], [2, 1]), [[0], [0]]);
    assertRestored(restored.slice([0, 1]), x.slice([0, 1], [2, 199]), 2e-5);
  });

  it("with center it restores every sample, for any window and step", () => {
    for (const [frameLength, frameStep] of [
      [64, 16],
      [64, 32],
      [25, 10],
      [400, 160],
    ]) {
      for (const window of [undefined, signal.hammingWindow, df.ones([frameLength])]) {
        const options = { frameLength, frameStep, window, center: true };
        assertRestored(signal.inverseStft(signal.stft(x, options), { ...options, length: 203 }), x);
      }
    }
  });

  it("inverseStft works where a trace knows no size", () => {
    const options = { frameLength: 12, frameStep: 5, fftLength: 13, center: true };
    const program = (x) => [
      signal.inverseStft(signal.stft(x, options), { ...options, length: x.dim(-1) }),
    ];
    for (const way of Object.values(WAYS)) assertRestored(way(program, [x])[0], x);
  });

  it("idct undoes dct, and ifftShift fftShift", () => {
    for (const type of [1, 2, 3, 4]) assertRestored(signal.idct(signal.dct(x, type), type), x);
    assertRestored(signal.ifftShift(signal.fftShift(x)), x);
    assertClose(
      signal.fftShift([
        [0, 1, 2],
        [3, 4, 5],
      ]),
      [
        [5, 3, 4],
        [2, 0, 1],
      ],
    );
  });
});

describe("gradients of signal functions match finite differences", () => {
  const x = sample([2, 7]).cast("float32");
  const options = { frameLength: 4, frameStep: 2, center: true };
  const PROGRAMS = {
    "a filter in the frequency domain": (x) => signal.irfft(signal.rfft(x.mul(0.2), 9).exp(), 6),
    "a masked stft": (x) => signal.inverseStft(signal.stft(x, options).mul([1, 0.5, 0.2]), options),
    dct: (x) => signal.dct(x, { norm: "ortho" }),
  };
  for (const [name, program] of Object.entries(PROGRAMS)) {
    it(name, () => checkGradients((x) => [program(x)], [x], { precision: COMPLEX64 }));
  }
});

it("signal functions say what is wrong with their arguments", () => {
  const x = df.ones([20]);
  assertRefused(() => signal.fft(1), /signal.fft: needs a tensor of rank 1/);
  assertRefused(() => signal.fft(x.cast("float64")), /signal.fft.*float64.*cast it/);
  assertRefused(() => signal.rfft(signal.fft(x)), /signal.rfft.*must be float32/);
  assertRefused(() => signal.rfft(x, 0), /fftLength must be from 1/);
  assertRefused(() => signal.rfft2([x, x], 4), /fftLength needs two sizes/);
  assertRefused(() => signal.frame(x, 4, 0), /frameStep must be from 1/);
  assertRefused(() => signal.stft(x, { frameLength: 4 }), /frameStep must be a whole number/);
  assertRefused(() => signal.stft(x, 8, 4, { fftLength: 4 }), /fftLength must be from 8/);
  assertRefused(() => signal.stft(x, 8, 4, { window: [1] }), /window must be float32\[8\]/);
  assertRefused(() => signal.stft(x, 8, 4, { hop: 1 }), /hop/);
  assertRefused(() => signal.inverseStft(signal.stft(x, 8, 4), 9, 4), /has 9 bins/);
  assertRefused(() => signal.melWeights({ sampleRate: 4000 }), /sampleRate \/ 2/);
  assertRefused(() => signal.dct(x, 5), /type must be 1, 2, 3 or 4/);
});

it("complex transforms cut or pad their input to fftLength", () => {
  const { fft, fft2, ifft, ifft2 } = df.signal;
  assertClose(fft([1, 2, 3], 4), df.complex([6, -2, 2, -2], [0, -2, 0, 2]));
  assertClose(ifft([1, 2, 3], { fftLength: 2 }), df.complex([1.5, -0.5], 0));
  const [x, fitted] = [
    df.tensor([[1, 2, 3]]),
    df.tensor([
      [1, 2],
      [0, 0],
    ]),
  ];
  for (const f of [fft2, ifft2]) {
    assertClose(df.fn((x) => f(x, [2, 2]), { inputSignature: [df.spec(null)] })(x), f(fitted));
  }
  assertRefused(() => fft(x, { axis: 0 }), /signal.fft: unknown option "axis"/);
  assertRefused(() => fft(new Float64Array(2)), /signal.fft: needs float32 or complex64/);
});
