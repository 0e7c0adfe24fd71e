"""Writes fixtures/keras_2.2.zip with Keras from before it was part of TensorFlow. It needs
python=3.7 keras=2.2.4 tensorflow=1.* h5py<3, which conda-forge has."""

import json
import pathlib
import shutil
import tempfile

import keras
import numpy as np
from keras import layers as L

random = np.random.RandomState(0)
folder = pathlib.Path(tempfile.mkdtemp())


def flat(x):
    return {"shape": x.shape, "dtype": str(x.dtype), "values": [float(f"{v:.8g}") for v in x.flat]}


def record(name, model, x):
    model.set_weights([w + random.uniform(0, 0.5, w.shape) for w in model.get_weights()])
    model.compile("adam", "mse")
    model.save(str(folder / f"{name}.h5"))
    outputs = model.predict(x)
    expected = {
        "files": [f"{name}.h5"],
        "layers": [layer.name for layer in model.layers],
        "inputs": [flat(x)],
        "outputs": [flat(y) for y in (outputs if isinstance(outputs, list) else [outputs])],
    }
    (folder / f"{name}.expected.json").write_text(json.dumps(expected))


# Its gates are hard sigmoids, and its GRU resets before the product.
text = keras.Sequential(
    [
        L.Embedding(6, 3, input_length=5, mask_zero=True),
        L.Bidirectional(L.LSTM(2, return_sequences=True, dropout=0.1)),
        L.GRU(2),
        L.Dense(1, activation="sigmoid"),
    ]
)
record("text_2.2", text, np.array([[1, 2, 3, 0, 0], [0, 4, 0, 5, 1]], "float32"))
text.save_weights(str(folder / "weights_2.2.h5"))

first = L.Conv2D(2, 3, padding="same", input_shape=(4, 4, 2))
inner = keras.Sequential([first, L.BatchNormalization(), L.LeakyReLU(), L.SeparableConv2D(2, 1)])
inner.trainable = False
x = L.Input((4, 4, 2))
y = inner(inner(x))
outputs = [
    L.UpSampling2D(interpolation="bilinear")(y),
    L.Conv2DTranspose(1, 3, strides=2)(L.ReLU(6.0)(L.DepthwiseConv2D(1)(y))),
    L.Flatten()(L.Dropout(0.1)(L.MaxPooling2D()(L.Add()([x, y])))),
]
record("images_2.2", keras.Model(x, outputs), random.randn(2, 4, 4, 2).astype("float32"))

shutil.make_archive(str(pathlib.Path(__file__).parent / "fixtures/keras_2.2"), "zip", str(folder))
shutil.rmtree(str(folder))
