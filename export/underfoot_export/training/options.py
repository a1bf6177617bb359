"""What a user can choose about training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np

    from underfoot.classes import Role
    from underfoot.model.extract import ExtractorSettings
    from underfoot.model.file import ModelSpec
    from underfoot.model.paint import PainterSettings
    from underfoot_export.data.dataset import Dataset


@dataclass(frozen=True)
class Options:
    """None means the method's own default."""

    method: str
    base: str | None = None  # a cells-context model to adapt
    roles: "Mapping[str, Role]" = field(default_factory=dict)  # for its classes, by name in lower case
    seed: int = 0
    credit: str = ""
    steps: int | None = None
    outliers: float = 0.1
    descriptor: str = "u-surf-36"
    subset: Literal["all", "dense", "non-dense"] = "all"
    neighbours: int = 3
    trainer: Literal["adam", "lm", "rprop"] = "adam"
    hidden: tuple[int, ...] = (60, 60)
    svm_search: bool = False
    svm_c: float = 4.0
    svm_gamma: float | None = None
    words: Literal["both", "texton", "intensity", "sift", "grif"] = "both"
    textons: int = 1000
    segmentation: Literal["superpixels", "bands"] = "superpixels"
    regions: int | None = None
    upright: bool = True
    views: int | None = None
    batch: int | None = None
    holdout: float | None = None
    caution: float | None = None
    simulated: float = 0.0
    teacher: str | None = None
    checkpoint: Path | None = None

    def spec(
        self, dataset: "Dataset", extractor: "ExtractorSettings", painter: "PainterSettings", counts: "np.ndarray"
    ) -> "ModelSpec":
        """`counts` is how much each class weighed in training."""
        from underfoot.model.file import ModelSpec

        priors = as_priors(counts)
        intake = dataset.intake
        assert intake is not None
        return ModelSpec(
            self.method, dataset.table.classes, intake.kind, extractor, painter, self.credit, intake.mapping, priors
        )


def as_priors(counts: "np.ndarray") -> tuple[float, ...]:
    return tuple(max(round(float(share), 6), 1e-6) for share in counts / counts.sum())
