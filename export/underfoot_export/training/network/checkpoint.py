"""Saved progress, so that the same command carries on after an interruption."""

import pickle
from pathlib import Path
from typing import Any, Literal, get_args

import torch

from underfoot import UnderfootError
from underfoot.system.files import whole_file

Part = Literal["teacher", "student"]


class Checkpoint:
    def __init__(self, folder: Path | None, recipe: str) -> None:
        """With no `folder`, nothing is saved. `recipe` stands for the data and the settings."""
        self._folder = folder
        self._recipe = recipe

    def files(self) -> list[Path]:
        return [self._folder / f"{name}.pt" for name in get_args(Part)] if self._folder else []

    def load(self, name: Part, mapped: bool = False) -> Any:
        """What was saved under this name, or None. If `mapped`, its tensors stay on disk."""
        if self._folder is None:
            return None
        path = self._folder / f"{name}.pt"
        if not path.exists():
            return None
        try:
            saved = torch.load(path, "cpu", weights_only=True, mmap=mapped)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise UnderfootError(f"{path}: the checkpoint is damaged; remove {self._folder} to start again") from None
        if saved["recipe"] != self._recipe:
            raise UnderfootError(
                f"{self._folder} is from other frames or settings, or the labels have changed since; "
                "repeat that command on the same data, or remove it to start again"
            )
        return saved["state"]

    def save(self, name: Part, state: Any) -> None:
        if self._folder is not None:
            self._folder.mkdir(exist_ok=True)
            with whole_file(self._folder / f"{name}.pt") as partial, partial.open("wb") as file:
                torch.save({"recipe": self._recipe, "state": state}, file)
