"""Telling which format a classifier's file is in, and reading it."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from underfoot import UnderfootError
from underfoot.model.file import MAX_BYTES
from underfoot_export.graphs.mlp import Output

from .classifier import Foreign
from .libsvm_file import read_libsvm
from .weights_file import read_weights


def format_of(path: Path) -> Literal["skops", "npz", "libsvm"]:
    """The file's format, by its contents. What is no zip file can only be libsvm's."""
    if not path.is_file():
        raise UnderfootError(f"{path}: no such file; give a .skops file, a libsvm model or a .npz of weights")
    try:
        with zipfile.ZipFile(path) as archive:
            return "skops" if "schema.json" in archive.namelist() else "npz"
    except (zipfile.BadZipFile, ValueError):  # a damaged zip file is named when it is read
        return "npz" if zipfile.is_zipfile(path) else "libsvm"


def read_foreign(
    path: Path, features: int, *, trusted: Sequence[str] = (), activation: str = "tanh", output: Output = "clip"
) -> Foreign:
    found = format_of(path)
    try:
        if found == "libsvm":
            _check_size(path.stat().st_size)
            return read_libsvm(path, features)
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(entry.file_size for entry in archive.infolist()))
        if found == "npz":
            return read_weights(path, features, activation=activation, output=output)
        from .skops_file import read_skops  # takes seconds, since it imports all of scikit-learn

        return read_skops(path, trusted)
    except UnderfootError as error:
        raise UnderfootError(f"{path}: {error}") from None
    except (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UnderfootError(f"{path}: the file is truncated or damaged ({str(error)[:200]}); save it again") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnderfootError(
            f"expected at most {MAX_BYTES >> 20} MB, found {size >> 20} MB; train a smaller classifier"
        )
