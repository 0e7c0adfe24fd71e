"""Runs the default signature of models that defun saved.

run.py FOLDER   for each FOLDER/NAME.json, gives its tensors to the model FOLDER/NAME, and writes
                the results, or the error, to FOLDER/NAME.results
"""

import json
import sys
import traceback
from pathlib import Path

import tensorflow as tf


def run(file: Path) -> dict[str, dict[str, list]]:
    signature = tf.saved_model.load(file.with_suffix("")).signatures["serving_default"]
    specs = signature.structured_input_signature[1]
    inputs = {
        key: tf.constant(given["values"], specs[key].dtype, given["shape"])
        for key, given in json.loads(file.read_text()).items()
    }
    return {
        key: {"shape": y.shape.as_list(), "values": y.numpy().ravel().tolist()}
        for key, y in signature(**inputs).items()
    }


def main(folder: str) -> None:
    tf.get_logger().setLevel("ERROR")
    for file in sorted(Path(folder).glob("*.json")):
        try:
            results = run(file)
        except Exception:  # noqa: BLE001
            results = traceback.format_exc()
        file.with_suffix(".results").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
