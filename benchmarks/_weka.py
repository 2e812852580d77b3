"""Running Weka as a black box, in a subprocess."""

import os
import subprocess
from pathlib import Path

import numpy as np

from sknbdiag._utils._typing import Ints

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def write_arff(file: Path, rows: Ints, train: Ints) -> None:
    """Declare just the levels seen in training, since Weka counts declared ones.

    ``rows`` and ``train`` are levels, (rows, features + 1), with the class last.
    """
    attributes = [
        f"@attribute a{j} {{{','.join(map(str, np.unique(column)))}}}"
        for j, column in enumerate(train.T)
    ]
    header = "\n".join(["@relation levels", *attributes, "@data"])
    np.savetxt(file, rows, fmt="%d", delimiter=",", header=header, comments="")


def run_java(name: str, source: str, folder: Path, *arguments: str) -> str:
    """Run a one-class program in ``folder``, and return what it prints."""
    (folder / f"{name}.java").write_text(source)
    command = ["java", "-cp", str(JAR.resolve()), f"{name}.java", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True)
