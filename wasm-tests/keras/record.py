"""Has Keras 2 and 3 save the models of cases.py, each with what it computes.

    record.py FOLDER [NAME...]         all the small models, or those named
    record.py --fixtures               a few of them, as the fixtures of `npm test`
    record.py FOLDER --applications    keras.applications, with random weights
"""

import json
import logging
import pathlib
import shutil
import sys
import tempfile
import warnings

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from cases import CASES, applications

BATCH = 3
FIXTURES = "classifier", "text", "nested", "named"


def flat(x):
    x = np.asarray(x)
    return {"shape": x.shape, "dtype": str(x.dtype), "values": [float(f"{v:.8g}") for v in x.flat]}


def sample(spec, random):
    shape = (BATCH, *spec.shape[1:])
    if not spec.name.startswith(("ids", "padded")):
        if spec.dtype == "uint8":
            return tf.constant(random.integers(0, 9, shape), spec.dtype)
        return tf.constant(random.normal(0, 2, shape), spec.dtype)
    is_kept = random.permuted([[1, 1, 1, 1, 0, 0], [0, 0, 1, 1, 0, 1], [1] * 6], axis=0)
    is_kept[:, 3] = 1
    if spec.name.startswith("padded"):
        return tf.constant(random.normal(size=shape) * is_kept[..., None], spec.dtype)
    return tf.constant(random.integers(1, 9, shape) * is_kept[:, : shape[1]], spec.dtype)


def randomize(model, random, spread):
    """Biases and moving averages start alike, which would hide one that is taken for another."""
    for weight in model.weights:
        value = weight.numpy()
        if value.dtype.kind == "f":
            low = 0 if value.ndim < 2 else -spread
            if value.ndim < 2 or spread > 0.1:
                weight.assign(value + random.uniform(low, spread, value.shape))
    for layer in model.layers:
        getattr(layer, "finalize_state", lambda: None)()


def results(model, random, training, with_weights=True):
    """The outputs, and the gradients of their sum, each element weighted by a cosine."""
    inputs = [sample(spec, random) for spec in model.inputs]
    is_named = len(inputs) > 1 and isinstance(model.input, dict)
    given = {spec.name: x for spec, x in zip(model.inputs, inputs)} if is_named else inputs
    floats = [x for x in inputs if x.dtype.is_floating]
    weights = list(model.weights) if with_weights else []
    before = [weight.numpy() for weight in weights]
    trained = model.trainable_weights if with_weights else []
    is_first = any(getattr(layer, "data_format", "") == "channels_first" for layer in model.layers)
    call = tf.function(model, jit_compile=True) if is_first else model
    with tf.GradientTape() as tape:
        tape.watch(floats)
        outputs = call(given[0] if len(inputs) == 1 else given, training=training)
        total = 0
        for y in tf.nest.flatten(outputs):
            factors = np.cos(np.arange(np.prod(y.shape), dtype="float32")).reshape(y.shape)
            total += tf.reduce_sum(tf.cast(y, "float32") * factors)
    sources = floats + [getattr(w, "_value", w) for w in trained]
    gradients = [
        tf.zeros_like(x) if g is None else tf.convert_to_tensor(g)
        for x, g in zip(sources, tape.gradient(total, sources))
    ]
    by_weight = {id(w): g for w, g in zip(trained, gradients[len(floats) :])}
    return {
        "training": training,
        "layers": [layer.name for layer in model.layers],
        "inputs": tf.nest.map_structure(flat, given),
        "outputs": tf.nest.map_structure(flat, outputs if isinstance(outputs, dict) else tf.nest.flatten(outputs)),
        "inputGradients": [flat(g) for g in gradients[: len(floats)]],
        "penalty": float(sum(model.losses)),
        "weights": with_weights and [
            {
                "before": flat(value),
                **({"after": flat(w.numpy())} if training else {}),
                **({"gradient": flat(by_weight[id(w)])} if id(w) in by_weight else {}),
            }
            for w, value in zip(weights, before)
            if value.dtype.kind == "f"
        ],
    }


def convert(source, folder):
    """Lays an .h5 file out as tensorflowjs_converter does."""
    folder.mkdir(exist_ok=True)
    with h5py.File(source) as file:
        groups = [file["model_weights"][name] for name in file["model_weights"]]
        weights = [(n, group[n][()]) for group in groups for n in group.attrs["weight_names"]]
        topology = {
            "keras_version": file.attrs["keras_version"],
            "model_config": json.loads(file.attrs["model_config"]),
        }
    weights = [(n.removesuffix(":0"), w.astype(w.dtype.kind + "4")) for n, w in weights]
    entries = [{"name": n, "shape": w.shape, "dtype": str(w.dtype)} for n, w in weights]
    manifest = [{"paths": ["shard.bin"], "weights": entries}]
    model = {"format": "layers-model", "modelTopology": topology, "weightsManifest": manifest}
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "shard.bin").write_bytes(b"".join(w.tobytes() for _, w in weights))


def record(folder, name, module, make, training, formats, is_small=True):
    module.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    model = make()
    randomize(model, random, 0.5 if is_small else 0.1)
    files = [f"{name}.{format}" for format in formats if format != "json"]
    for file in files:
        model.save(folder / file)
    if "json" in formats:
        convert(folder / f"{name}.h5", folder / name)
        files.append(name)
    if name.startswith("thawed"):
        # Keras 2 trains these layers only once it has read them back.
        model = module.models.load_model(folder / files[0])
    expected = {"files": files, **results(model, random, training, is_small)}
    (folder / f"{name}.expected.json").write_text(json.dumps(expected, separators=(",", ":")))


def main(folder, *names):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    folder = pathlib.Path(folder)
    folder.mkdir(exist_ok=True)
    for version, module in (2, tf_keras), (3, keras):
        if "--applications" in names:
            for name, make in applications(module):
                formats = ["h5" if version == 2 else "keras"]
                record(folder, f"{name}_{version}", module, make, False, formats, is_small=False)
            continue
        for name, (make, training, formats) in CASES.items():
            if not names or name in names:
                record(folder, f"{name}_{version}", module, lambda: make(module), training, formats)


if __name__ == "__main__":
    if sys.argv[1] == "--fixtures":
        with tempfile.TemporaryDirectory() as folder:
            main(folder, *FIXTURES)
            shutil.make_archive(pathlib.Path(__file__).parent / "fixtures/keras", "zip", folder)
    else:
        main(*sys.argv[1:])
