"""Saves the models in models/ with TensorFlow, each beside a JSON file of calls and their results.

export.py FOLDER [NAME...]   the models named, or all, as FOLDER/NAME and FOLDER/NAME.json
export.py --fixtures         the small ones, zipped, as the fixtures of ../saved-model
"""

import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import keras
import tensorflow as tf

from models import Model, dataflow, generated, keras_exports, legacy, modules, preprocessing, reseed, signals
from models.arithmetic import arithmetic_ops, optimizer_steps, quantization_ops
from models import lookup, parsing, sparse, text
from models.audio import audio_ops
from models.dtypes import narrow_dtypes
from models.linear_algebra import linear_algebra
from models.numerics import generator, numeric_ops
from models.seeded import seeded_ops
from models.structures import STRUCTURES
from models.pictures import pictures
from models.vision import channels_first, vision_ops
from recorder.encoding import document, encode

FIXTURES = Path(__file__).parent.parent / "saved-model" / "fixtures"
SMALL = dataflow.SMALL + modules.SMALL + legacy.SMALL + keras_exports.SMALL + preprocessing.SMALL
SMALL += [linear_algebra, narrow_dtypes, numeric_ops, generator, seeded_ops]
SMALL += [arithmetic_ops, optimizer_steps, quantization_ops]
SMALL += STRUCTURES
SMALL += signals.SMALL + [audio_ops]
SMALL += lookup.SMALL + parsing.SMALL + sparse.SMALL + text.SMALL
SMALL += [channels_first, pictures, vision_ops]


def export(model: Model, folder: Path, records: Path) -> None:
    reseed()
    keras.backend.clear_session()
    keras.utils.set_random_seed(7)
    calls = [encode(call) for call in model(folder)]
    (records / f"{model.__name__}.json").write_text(document({"calls": calls}), newline="\n")


def write_fixture(model: Model) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(FIXTURES / f"{model.__name__}.zip", "w") as archive,
    ):
        folder = Path(scratch, "model")
        export(model, folder, FIXTURES)
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, 9)


def main(target: str, *names: str) -> None:
    tf.get_logger().setLevel("ERROR")
    warnings.simplefilter("ignore")
    models = {model.__name__: model for model in SMALL + keras_exports.LARGE + generated.LARGE}
    if target == "--fixtures":
        for model in [models[name] for name in names] or SMALL:
            write_fixture(model)
    else:
        for name in names or models:
            export(models[name], Path(target, name), Path(target))


if __name__ == "__main__":
    main(*sys.argv[1:])
