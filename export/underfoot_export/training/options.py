"""What a user can choose about training."""

from dataclasses import dataclass
from pathlib import Path

from underfoot.frames import Kind


@dataclass(frozen=True)
class Options:
    """None means the method's own default."""

    method: str
    input: Kind = "colour"
    seed: int = 0
    credit: str = ""
    steps: int | None = None
    outliers: float = 0.1
    svm_c: float = 4.0
    svm_gamma: float = 8.0
    views: int | None = None
    batch: int = 32
    holdout: float = 0.1
    caution: float = 0.0
    simulated: float = 0.0
    teacher: str | None = None
    device: str = "cpu"
    checkpoint: Path | None = None
