"""The front end of speech models: WAV files, spectrograms and MFCCs."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from models import Call, Refused, each_input, floats

raw = tf.raw_ops


def wav(data: bytes, channels: int = 1, bits: int = 16, before: bytes = b"", after: bytes = b"") -> bytes:
    frame = channels * bits // 8
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, channels, 8000, 8000 * frame, frame, bits)
    body = b"WAVE" + before + layout + after + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def decoded(contents: tf.Tensor) -> list:
    return [tf.audio.decode_wav(contents, *sizes)[:] for sizes in [(-1, -1), (1, 2), (3, 9)]]


def spectrograms(sound: tf.Tensor) -> list:
    settings = [(8, 4, False), (7, 3, True), (5, 9, False), (2, 11, True)]
    return [raw.AudioSpectrogram(input=sound, window_size=w, stride=s, magnitude_squared=m) for w, s, m in settings]


def mfccs(power: tf.Tensor, rate: tf.Tensor) -> list:
    narrow = {"lower_frequency_limit": 300, "upper_frequency_limit": 3000, "filterbank_channel_count": 5}
    return [raw.Mfcc(spectrogram=power, sample_rate=rate, **s) for s in ({}, {**narrow, "dct_coefficient_count": 5})]


def fingerprint(contents: tf.Tensor) -> tf.Tensor:
    sound, rate = tf.audio.decode_wav(contents, 1, 800)
    power = raw.AudioSpectrogram(input=sound, window_size=480, stride=160, magnitude_squared=True)
    return raw.Mfcc(spectrogram=power, sample_rate=rate, dct_coefficient_count=40)


def audio_ops(folder: Path) -> Iterator[Call]:
    data = np.int16([0, 1, -1, 32767, -32768, 1234, 77, -9]).tobytes()
    tagged = wav(data, before=b"JUNK\2\0\0\0ab", after=b"LIST\3\0\0\0abc")
    levels = np.float32([[0, 1], [-1, 2], [-np.inf, 0.3], [2**-16, -(2**-16)]])
    power = floats(2, 2, 33) ** 2
    cases = {
        "DecodeWav": (
            decoded,
            *([wav(data, 2)], [wav(data)], [wav(b"")], [tagged]),
            *(Refused([bad]) for bad in (b"", wav(data)[:-3], wav(data)[:36], wav(data, bits=8), wav(data, 0))),
        ),
        "EncodeWav": (
            tf.audio.encode_wav,
            *([levels, 44100], [levels[:0, :1], 1], Refused([levels, 0]), Refused([levels[:, :0], 8000])),
        ),
        "AudioSpectrogram": (spectrograms, [floats(20, 2)], [floats(8, 1)], [floats(4, 1)]),
        "Mfcc": (mfccs, [power, 16000], [power, 8000], [power, 7000], [power[:1] * 0, 44100], [power[:, :0], 8000]),
        "fingerprint": (fingerprint, [wav(np.int16(floats(700) * 5000).tobytes())]),
    }
    yield from each_input(cases, folder)
