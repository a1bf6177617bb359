"""Saved progress, so that the same command carries on after an interruption."""

import pickle
from pathlib import Path
from typing import Any

import torch

from underfoot import UnderfootError
from underfoot.system.files import whole_file


class Checkpoint:
    def __init__(self, folder: Path | None, recipe: str) -> None:
        """With no `folder`, nothing is saved. `recipe` stands for the data and the settings."""
        self._path = folder / "student.pt" if folder else None
        self._recipe = recipe

    def files(self) -> list[Path]:
        return [self._path] if self._path else []

    def load(self) -> Any:
        """What was saved, or None."""
        path = self._path
        if path is None or not path.exists():
            return None
        try:
            saved = torch.load(path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise UnderfootError(f"{path}: the checkpoint is damaged; remove {path.parent} to start again") from None
        if saved["recipe"] != self._recipe:
            raise UnderfootError(
                f"{path.parent} is from other frames or settings, or the labels have changed since; "
                "repeat that command on the same data, or remove it to start again"
            )
        return saved["state"]

    def save(self, state: Any) -> None:
        if self._path is not None:
            self._path.parent.mkdir(exist_ok=True)
            with whole_file(self._path) as partial, partial.open("wb") as file:
                torch.save({"recipe": self._recipe, "state": state}, file)
