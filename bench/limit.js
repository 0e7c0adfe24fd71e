// The most that one core can multiply and add in WebAssembly: a loop on registers alone.

const CHAINS = 12;
const [GET, SET, SIMD, END] = [0x20, 0x21, 0xfd, 0x0b];
const [STEPS, FACTOR, FIRST_SUM] = [0, 1, 2];
const MULTIPLY = [SIMD, 0xe6, 1];
const ADD = [SIMD, 0xe4, 1];
const MULTIPLY_ADD = [SIMD, 0x85, 2];

const sized = (bytes) => [(bytes.length & 0x7f) | 0x80, bytes.length >> 7, ...bytes];

/** Exports `f(steps)`, which sets each sum to `update(sum)` so many times, and gives their total. */
function loopModule(update) {
  const sums = Array.from({ length: CHAINS }, (_, i) => FIRST_SUM + i);
  const splat = (local) => [GET, STEPS, 0x41, local, 0x6a, 0xb2, SIMD, 19, SET, local];
  const body = [
    ...[1, CHAINS + 1, 0x7b],
    ...[FACTOR, ...sums].flatMap(splat),
    ...[0x03, 0x40, ...sums.flatMap((sum) => [...update(sum), SET, sum])],
    ...[GET, STEPS, 0x41, 1, 0x6b, 0x22, STEPS, 0x0d, 0, END],
    ...[GET, FACTOR, ...sums.flatMap((sum) => [GET, sum, ...ADD]), SIMD, 31, 0, END],
  ];
  return Uint8Array.from([
    ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...[1, ...sized([1, 0x60, 1, 0x7f, 1, 0x7d])],
    ...[3, ...sized([1, 0])],
    ...[7, ...sized([1, 1, 0x66, 0, 0])],
    ...[10, ...sized([1, ...sized(body)])],
  ]);
}

/** In GFLOP/s, with relaxed multiply-add where the engine has it. */
export function measureLimit() {
  const relaxed = loopModule((sum) => [GET, sum, GET, FACTOR, GET, FACTOR, ...MULTIPLY_ADD]);
  const plain = loopModule((sum) => [GET, sum, GET, FACTOR, ...MULTIPLY, GET, FACTOR, ...ADD]);
  const binary = WebAssembly.validate(relaxed) ? relaxed : plain;
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports;
  const steps = 2e6;
  const rates = Array.from({ length: 50 }, () => {
    const start = performance.now();
    f(steps);
    return (steps * CHAINS * 8) / (performance.now() - start) / 1e6;
  });
  return Math.max(...rates);
}
