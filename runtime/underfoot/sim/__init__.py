"""Procedural scenes with known labels. They are for trying the product out, never for judging its accuracy."""

from .approach import Approach
from .drive import Drive
from .flight import Flight

Scene = Drive | Flight | Approach
SCENES: dict[str, type[Scene]] = {"drive": Drive, "flight": Flight, "course": Approach}
