"""What `tf.signal` makes, and complex numbers in constants, variables and gradients."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, call, each_op, floats

s = tf.signal


def numbers(*shape: int) -> np.ndarray:
    return (floats(*shape) + 1j * floats(*shape)).astype(np.complex64)


def round_trip(x: tf.Tensor) -> list:
    spectra = s.stft(x, 8, 2)
    return [spectra, s.inverse_stft(spectra, 8, 2, window_fn=s.inverse_stft_window_fn(2))]


def mfccs(x: tf.Tensor) -> tf.Tensor:
    mel = tf.abs(s.stft(x, 12, 5, pad_end=True)) @ s.linear_to_mel_weight_matrix(4, 9)
    return s.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-3))


def arithmetic(z: tf.Tensor) -> list:
    phases = tf.exp(1j * tf.cast(tf.math.angle(z), z.dtype))
    parts = tf.complex(tf.math.imag(z), tf.math.real(z))
    products = [tf.matmul(z, z, adjoint_a=True), tf.matmul(z[None], z[None], transpose_b=True)]
    return [phases / parts + tf.fill([3], np.complex64(2 - 1j)), tf.linalg.adjoint(z), tf.norm(z), *products]


def gradient(x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        spectrum = s.fft(tf.complex(x, x * x)) * tf.constant([1j, 2, 3 - 1j, 4], tf.complex64)
        loss = tf.reduce_sum(tf.abs(tf.sqrt(spectrum) + tf.math.reciprocal(spectrum)))
        loss += tf.reduce_sum(s.irfft(s.rfft(x) ** 2) * x)
    return tape.gradient(loss, x)


def signal_ops(folder: Path) -> Iterator[Call]:
    cases = {
        "round_trip": (round_trip, floats(2, 20)),
        "mfccs": (mfccs, floats(1, 22)),
        "cosines": (lambda x: [s.dct(x, 1), s.dct(x, 4), s.idct(x, norm="ortho")], floats(2, 5)),
        "volumes": (lambda x: s.irfft3d(s.ifft3d(s.fftshift(s.rfft3d(x)))), floats(2, 3, 4)),
        "arithmetic": (arithmetic, numbers(2, 3)),
        "gradient": (gradient, floats(2, 4)),
    }
    return each_op(cases, folder)


def complex_state(folder: Path) -> Iterator[Call]:
    root = tf.Module()
    root.weights = tf.Variable(numbers(2, 3))

    @tf.function(input_signature=[tf.TensorSpec([3], tf.complex64)])
    def update(z: tf.Tensor) -> tf.Tensor:
        # One value stands for all of this constant.
        return root.weights.assign_add(z * tf.constant(1 - 2j, tf.complex64, [2, 3]))

    root.update = update
    tf.saved_model.save(root, folder)
    yield call(root, "update", numbers(3))
    yield call(root, "update", numbers(3))


SMALL = [signal_ops, complex_state]
