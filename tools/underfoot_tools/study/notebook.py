"""A study's folder. Each finished experiment is kept there, so that the same command carries on after a stop."""

import csv
import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

import msgspec

from underfoot import UnderfootError, __version__
from underfoot.system.files import whole_file
from underfoot_export.data.class_file import as_text
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.provenance import contents_digest
from underfoot_tools.reports.page import Part, write_page
from underfoot_tools.reports.tables import Table

log = logging.getLogger(__name__)
Kept = TypeVar("Kept")


class Notebook:
    def __init__(self, folder: Path, datasets: Sequence[Dataset], settings: object) -> None:
        """The folder must be new, empty, or from a study of these very frames and settings."""
        self.folder = folder
        self.failures: dict[str, str] = {}  # why each part of the study is missing
        self._progress = folder / "progress"
        facts = [([sample.image.name for sample in each.samples], contents_digest(each)) for each in datasets]
        recipe = hashlib.sha256(repr((__version__, facts, settings)).encode()).hexdigest()
        mark = self._progress / "recipe"
        in_use = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
        is_ours = mark.is_file() and mark.read_text() == recipe
        if in_use and not is_ours:
            raise UnderfootError(
                f"{folder} holds other files, or a study of other frames or settings; choose a new folder"
            )
        self._progress.mkdir(parents=True, exist_ok=True)
        with whole_file(mark) as partial:
            partial.write_text(recipe)
        (folder / "models").mkdir(exist_ok=True)

    def model(self, name: str) -> Path:
        return self.folder / "models" / f"{name}.onnx"

    def attempt(self, name: str, work: Callable[[], Kept]) -> Kept | None:
        """The work's result, or None if it fails, as much does on little data. The report then says why."""
        try:
            return work()
        except OSError:
            raise  # the report could not be written either
        except Exception as error:  # libraries refuse too little data in many ways
            self.failures[name] = str(error) or type(error).__name__
            log.warning("%s failed: %s", name, self.failures[name])
            return None

    def each_once(self, kind: type[Kept], experiments: dict[str, Callable[[], Kept]]) -> dict[str, Kept]:
        """The results of those that did not fail."""
        results = {name: self.once(name, kind, experiment) for name, experiment in experiments.items()}
        return {name: result for name, result in results.items() if result is not None}

    def once(self, name: str, kind: type[Kept], experiment: Callable[[], Kept]) -> Kept | None:
        """The experiment's result, which is kept, or else was kept by an earlier run."""
        path = self._progress / f"{name}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            log.info("%s", name)
        found = self.attempt(name, experiment)
        if found is None:
            return None
        with whole_file(path) as partial:
            partial.write_bytes(msgspec.json.encode(found))
        return found

    def publish(self, title: str, headline: str, parts: Sequence[Part], *, tables: dict[str, Table]) -> None:
        """Write the report, and each table as CSV."""
        for name, table in tables.items():
            with (
                whole_file(self.folder / f"{name}.csv") as partial,
                partial.open("w", newline="", encoding="utf-8-sig") as file,
            ):
                csv.writer(file).writerows([_cell(cell) for cell in row] for row in (table.header, *table.rows))
        failures = [f"{name} failed: {why}" for name, why in self.failures.items()]
        write_page(self.folder / "report.html", title, headline, parts=[*failures, *parts])

    def give_up(self, title: str) -> NoReturn:
        """Report why no model could be trained, and raise."""
        self.publish(title, "No model could be trained.", [], tables={})
        *_, last = self.failures.values()
        raise UnderfootError(f"no model could be trained, and {self.folder / 'report.html'} says why; the last: {last}")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    return round(value, 3) if isinstance(value, float) else value
