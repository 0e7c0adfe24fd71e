"""Writes expected/NAME.json from cases/NAME.py, for the families named or else for all.

A family defines `cases()`, which yields the entries of recorder/entries.py, and may define
`TOLERANCES`, a Tolerance for each op whose floats need one. Run this with `npm run reference`.
"""

import runpy
import sys
from pathlib import Path

import tensorflow as tf

from recorder.family import Family

HERE = Path(__file__).parent


def record(name: str) -> None:
    module = runpy.run_path(str(HERE / "cases" / f"{name}.py"))
    family = Family(module.get("TOLERANCES", {}))
    for entry in module["cases"]():
        family.add(entry)
    size = (HERE / "expected" / f"{name}.json").write_text(family.text(), newline="\n")
    print(f"{name}: {size / 1000:.0f} KB")


def main(names: list[str]) -> None:
    families = sorted(path.stem for path in (HERE / "cases").glob("*.py"))
    if unknown := [name for name in names if name not in families]:
        sys.exit(f"There is no family {', '.join(unknown)}. There are: {', '.join(families)}.")
    # The order of a parallel sum, and so its last bits, would depend on the number of cores.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    for name in names or families:
        record(name)


if __name__ == "__main__":
    main(sys.argv[1:])
