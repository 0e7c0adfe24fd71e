"""Fourier transforms, and what `tf.signal` builds on them."""

from collections.abc import Iterator

import tensorflow as tf

from recorder import COMPLEX, Data, Entry, Tolerance, array, op, sample

SUFFIXES = {1: "", 2: "2D", 3: "3D"}
SHAPES = {1: ([2, 4], [3], [1], [5, 6], [16], [37]), 2: ([2, 3], [2, 5, 4]), 3: ([2, 2, 3], [2, 3, 1, 4])}
TOLERANCES = {
    f"{name}{suffix}": Tolerance(4, scale=2 if name.startswith("I") else 12)
    for name in ("FFT", "IFFT", "RFFT", "IRFFT")
    for suffix in SUFFIXES.values()
}


def transforms() -> Iterator[Entry]:
    for rank, suffix in SUFFIXES.items():
        fft, ifft, rfft, irfft = (name + suffix for name in ("FFT", "IFFT", "RFFT", "IRFFT"))
        for i, shape in enumerate(SHAPES[rank]):
            lengths = shape[-rank:]
            half = [*shape[:-1], shape[-1] // 2 + 1]
            for case in (
                op(fft, sample(shape, COMPLEX)),
                op(ifft, sample(shape, COMPLEX)),
                op(rfft, sample(shape), lengths),
                op(irfft, sample(half, COMPLEX), lengths),
            ):
                yield case.smooth() if i == 0 or shape == [3] else case
        larger, lengths = [2, 2, 4][-rank:], [2, 1, 2][-rank:]
        yield op(rfft, sample(larger), lengths).named("it crops").smooth()
        yield op(irfft, sample(larger, COMPLEX), lengths).named("it crops").smooth()
        yield op(fft, sample([0, *larger], COMPLEX))
        yield op(rfft, sample([0, *larger]), lengths)
        yield op(ifft, sample(larger[1:], COMPLEX)).invalid("rank")
        yield op(rfft, sample(larger), [*lengths, 1]).invalid("fftLength needs")
        yield op(rfft, sample(larger), [5] * rank).invalid("fftLength 5 needs a size of 5")
        yield op(irfft, sample(larger, COMPLEX), [*lengths[:-1], 8]).invalid("size of 5")
        yield op(irfft, sample(larger, COMPLEX), [*lengths[:-1], -1]).invalid("fftLength")
    yield op("FFT", sample([2, 0], COMPLEX))
    yield op("RFFT", sample([2, 0]), [0])


def call(name: str, *args: object, gives: object) -> dict[str, object]:
    """`signal[name]`, with its arguments as JavaScript has them."""
    return {"name": name, "args": args, "gives": gives}


def functions() -> Iterator[dict[str, object]]:
    s = tf.signal
    x, z = sample([2, 3, 7]), sample([2, 3, 4], COMPLEX)
    yield call("fft", x, gives=s.fft(tf.cast(x, COMPLEX)))
    for ours, theirs in (("ifft", s.ifft), ("fft2", s.fft2d), ("ifft2", s.ifft2d)):
        yield call(ours, z, gives=theirs(z))
    for length in (None, 4, 11):
        yield call("rfft", x, length, gives=s.rfft(x, length and [length]))
        yield call("irfft", z, length, gives=s.irfft(z, length and [length]))
    yield call("rfft", x, {"fftLength": array(9)}, gives=s.rfft(x, [9]))
    for lengths in (None, [2, 9], [4, 3]):
        yield call("rfft2", x, lengths, gives=s.rfft2d(x, lengths))
        yield call("irfft2", z, lengths, gives=s.irfft2d(z, lengths))
    yield call("fftShift", x, [1, -1], gives=s.fftshift(x, [1, 2]))
    yield call("ifftShift", z, -2, gives=s.ifftshift(z, [1]))

    audio = sample([2, 21])
    for length, step in ((6, 4), (5, 2), (2, 5), (21, 1), (22, 3)):
        yield call("frame", audio, length, step, gives=s.frame(audio, length, step))
        options = {"frameLength": length, "frameStep": step, "padEnd": True, "padValue": 9}
        yield call("frame", audio[0], options, gives=s.frame(audio[0], length, step, True, 9))
    for step in (1, 2, 4, 5):
        yield call("overlapAndAdd", z, step, gives=s.overlap_and_add(z, step))
    yield call("stft", audio, 6, 4, gives=s.stft(audio, 6, 4))
    options = {"fftLength": 9, "padEnd": True, "window": s.hamming_window(8)}
    yield call("stft", audio, 8, 5, options, gives=s.stft(audio, 8, 5, 9, s.hamming_window, True))

    for length in (1, 2, 7, 8):
        yield call("hannWindow", length, gives=s.hann_window(length))
        options = {"periodic": False, "dtype": "float64"}
        yield call("hammingWindow", length, options, gives=s.hamming_window(length, False, tf.float64))
    mel = {"numMelBins": 5, "numSpectrogramBins": 17, "sampleRate": 16000}
    mel |= {"lowerEdgeHertz": 0, "upperEdgeHertz": 8000}
    yield call("melWeights", mel, gives=s.linear_to_mel_weight_matrix(*mel.values()))
    yield call("melWeights", {"numMelBins": 1}, gives=s.linear_to_mel_weight_matrix(1))

    for kind in (1, 2, 3, 4):
        yield call("dct", x[0], kind, gives=s.dct(x[0], kind))
        yield call("dct", x[0], {"type": kind, "length": 2 + 2 * kind}, gives=s.dct(x[0], kind, 2 + 2 * kind))
    for kind in (2, 3, 4):
        yield call("dct", x[0], kind, {"norm": "ortho"}, gives=s.dct(x[0], kind, norm="ortho"))
        yield call("idct", x[0], kind, {"norm": "ortho"}, gives=s.idct(x[0], kind, norm="ortho"))


def cases() -> Iterator[Entry]:
    yield from transforms()
    yield Data("signal", list(functions()), "ops/signal.test.js")
