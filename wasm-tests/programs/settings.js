// What the tests of random programs share. PROGRAM_SEED and PROGRAM_RUNS explore further.

export const TOLERANCE = { float32: 1e-4, float64: 1e-11 };

export const SETTINGS = {
  seed: Number(process.env.PROGRAM_SEED ?? 1),
  numRuns: Number(process.env.PROGRAM_RUNS ?? 150),
};
