// The `signal` namespace: Fourier transforms, and what audio and other signals need around them.
export { dct, idct } from "./dct.js";
export { fft, fft2, fftShift, ifft, ifft2, ifftShift, irfft, irfft2, rfft, rfft2 } from "./fft.js";
export { frame, overlapAndAdd } from "./frames.js";
export { inverseStft, stft } from "./stft.js";
export { hammingWindow, hannWindow, melWeights } from "./weights.js";
