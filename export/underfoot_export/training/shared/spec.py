"""The settings that a trained model's file carries."""

import numpy as np

from underfoot.model.extract import ExtractorSettings
from underfoot.model.file import ModelSpec
from underfoot.model.paint import PainterSettings
from underfoot_export.data.dataset import Dataset
from underfoot_export.training.options import Options


def model_spec(
    dataset: Dataset, options: Options, *, extractor: ExtractorSettings, painter: PainterSettings, weights: np.ndarray
) -> ModelSpec:
    """The spec of a model of this dataset's classes. `weights` is how much each class weighed in training."""
    assert dataset.intake is not None
    return ModelSpec(
        method=options.method,
        classes=dataset.table.classes,
        input=dataset.intake.kind,
        extractor=extractor,
        painter=painter,
        credit=options.credit,
        mapping=dataset.intake.mapping,
        priors=as_priors(weights),
    )


def as_priors(weights: np.ndarray) -> tuple[float, ...]:
    return tuple(max(round(float(share), 6), 1e-6) for share in weights / weights.sum())
