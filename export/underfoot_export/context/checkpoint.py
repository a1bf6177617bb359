"""Saved progress, so that the same command carries on after an interruption."""

import pickle
from pathlib import Path
from typing import Any

import torch

from underfoot import UnderfootError
from underfoot.system.files import whole_file


class Checkpoint:
    def __init__(self, folder: Path | None, recipe: str) -> None:
        self._folder, self._recipe = folder, recipe

    def load(self, name: str) -> Any:
        """None if nothing was saved."""
        if self._folder is None or not (path := self._folder / f"{name}.pt").exists():
            return None
        try:
            saved = torch.load(path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise UnderfootError(f"{path}: the checkpoint is damaged; remove {self._folder} to start again") from None
        if saved["recipe"] != self._recipe:
            raise UnderfootError(
                f"{self._folder} is from other frames or settings, or the labels have changed since; "
                "repeat that command on the same data, or remove it to start again"
            )
        return saved["state"]

    def save(self, name: str, state: Any) -> None:
        if self._folder is not None:
            self._folder.mkdir(exist_ok=True)
            with whole_file(self._folder / f"{name}.pt") as partial, partial.open("wb") as file:
                torch.save({"recipe": self._recipe, "state": state}, file)
