"""Procedural scenes with known labels. They are for trying the product out, never for judging its accuracy."""

from .drive import Drive
from .flight import Flight

SCENES: dict[str, type[Drive] | type[Flight]] = {"drive": Drive, "flight": Flight}
