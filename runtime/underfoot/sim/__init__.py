"""Procedural scenes with known labels. They are for trying the product out, never for judging its accuracy."""

from .drive import Drive

SCENES = {"drive": Drive}
