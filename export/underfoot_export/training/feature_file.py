"""An extractor's labelled rows, for training elsewhere."""

from functools import partial
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.model.extract import CellRows, Surf
from underfoot.system.files import whole_file
from underfoot_export.data.dataset import Dataset

from .shared.rows import Rows, labelled_rows, over_frames

FORMATS = (".npz", ".csv", ".libsvm")


def write_features(path: Path, dataset: Dataset, extractor: Surf | CellRows) -> int:
    """Write the rows in the format that the file's name ends in, and count them. Labels are class indices."""
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise UnderfootError(
            f"{path}: expected a name ending in {', '.join(FORMATS)}, found {suffix or 'no ending'}; rename it"
        )
    rows = Rows.joined(over_frames(partial(_rows, extractor=extractor), dataset, seed=0))
    numbers = range(1, rows.values.shape[1] + 1)
    with whole_file(path) as unfinished, unfinished.open("wb") as file:
        if suffix == ".npz":
            np.savez(file, X=rows.values, y=rows.labels, frame=rows.frames, classes=dataset.table.names)
        elif suffix == ".csv":
            header = ",".join(["frame", "label", *(f"f{number}" for number in numbers)])
            table = np.column_stack([rows.frames, rows.labels, rows.values])
            np.savetxt(file, table, "%d,%d" + ",%.7g" * len(numbers), header=header, comments="")
        else:
            line = "%d" + "".join(f" {number}:%.7g" for number in numbers)
            np.savetxt(file, np.column_stack([rows.labels, rows.values]), line)
    return len(rows)


def _rows(part: Dataset, first: int, rng: np.random.Generator, *, extractor: Surf | CellRows) -> Rows:
    found = labelled_rows(map(part.read, part.samples), extractor, part.planes, first=first)
    return Rows.joined(rows for rows, _, _ in found)
