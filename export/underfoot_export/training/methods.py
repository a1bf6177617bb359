"""The training methods, and the options of each. It imports no trainer, so that `--help` stays quick."""

# ruff: noqa: RUF009  # `option` gives a dataclass field, and not a default that instances would share

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .options import Clash, Folders, Layers, Option, OptionError, Options, Range, option

if TYPE_CHECKING:
    from underfoot.classes import Role

View = Literal["ahead", "above"]
Subset = Literal["all", "dense", "non-dense"]
Optimiser = Literal["adam", "lm", "rprop"]
Words = Literal["both", "texton", "intensity", "sift", "grif"]
Segmentation = Literal["superpixels", "bands"]
Weighted = Sequence[tuple[str | os.PathLike[str], float]]

# The settings of the SURF extractor, by the ground-vehicle paper's names.
DESCRIPTORS: dict[str, dict[str, Any]] = {
    "surf-64": {"subregions": 4, "oriented": True},
    "u-surf-64": {"subregions": 4},
    "u-surf-36": {},
    "u-surf-32": {"subregions": 4, "sums": "signed"},
    "u-surf-32abs": {"subregions": 4, "sums": "absolute"},
}

USUAL_VALID_SHARE = 0.15  # of a dataset with no splits, kept out for scoring
COUNT = Range(1, whole=True)
SHARE = Range(0, 0.5)
POSITIVE = Range(0, above_least=True)
_SEARCHED = Clash("svm_search", True, "is what --svm-search finds")


def _weighted(help: str) -> Any:
    return option((), help, within=Folders(weighted=True), metavar="PATH WEIGHT")


@dataclass(frozen=True, kw_only=True)
class ViewOptions(Options):
    """The option of methods to which a place in the frame can mean something."""

    view: View | None = option(
        None, "Where the camera looks from.  [default: above, if a class is landable and none is sky]", choices=View
    )

    @property
    def upright(self) -> bool:
        return self.view != "above"


@dataclass(frozen=True, kw_only=True)
class StepOptions(Options):
    steps: int | None = option(None, "Training steps of a network.  [default: by the amount of data]", within=COUNT)


@dataclass(frozen=True, kw_only=True)
class MlpOptions(StepOptions):
    hidden: tuple[int, ...] = option((60, 60), "mlp: the units in each hidden layer.", within=Layers())


@dataclass(frozen=True, kw_only=True)
class SvmOptions(Options):
    svm_search: bool = option(False, "svm: find C and gamma by cross-validation.")
    svm_c: float = option(4.0, "svm: the penalty.", within=POSITIVE, clash=_SEARCHED)
    svm_gamma: float | None = option(
        None, "svm: the kernel's gamma.  [default: 8 for surf, 2 for texton]", within=POSITIVE, clash=_SEARCHED
    )


@dataclass(frozen=True, kw_only=True)
class CellsOptions(StepOptions, ViewOptions):
    views: int | None = option(None, "cells: augmented views to make.  [default: by the method]", within=COUNT)


@dataclass(frozen=True, kw_only=True)
class CellsMlpOptions(MlpOptions, CellsOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(CellsOptions):
    """The options of cells-context, whether it learns from nothing or adapts a model."""

    batch: int | None = option(
        None, "cells-context: views in a step.  [default: 32, or 8 with --from]", within=Range(2, 4096, whole=True)
    )
    holdout: float | None = option(
        None,
        "cells-context: the share kept for calibration.  [default: 0.1 of 40 frames or more; none with --from]",
        within=SHARE,
    )
    caution: float | None = option(
        None,
        "cells-context: how much obstacles, water and rare classes count against driving.  [default: 0, or the base's]",
        within=Range(0, 5),
    )
    simulated: float = option(0.0, "cells-context: the share of views from sim:.", within=SHARE)
    unlabelled: Weighted = _weighted(
        "cells-context: pictures with no labels, and their weight where the dataset has 1."
    )


@dataclass(frozen=True, kw_only=True)
class ContextOptions(NetworkOptions):
    teacher: str | None = option(
        None, "cells-context: a DINOv2 to learn from, such as facebook/dinov2-small.", metavar="NAME"
    )
    outliner: str | None = option(
        None, "cells-context: a SAM that sharpens the teacher's labels, such as facebook/sam-vit-base.", metavar="NAME"
    )
    also: Weighted = _weighted("cells-context: a further dataset, and its weight where the first has 1.")
    rough: Weighted = _weighted("cells-context: likewise, with labels that the teacher should draw again.")
    unfamiliar: Sequence[str | os.PathLike[str]] = option(
        (), "cells-context: pictures that the model should call unfamiliar.", within=Folders(), metavar="FOLDER"
    )
    checkpoint: Path | None = None  # the folder for saved progress


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(NetworkOptions):
    base: str  # a shipped model's name, or a path
    roles: "Mapping[str, Role]" = field(default_factory=dict)  # for the base's classes, by name in lower case


@dataclass(frozen=True, kw_only=True)
class SurfOptions(ViewOptions):
    outliers: float = option(0.1, "surf: the share of points to drop.", within=SHARE)
    descriptor: str = option("u-surf-36", "surf: u- is upright.", choices=DESCRIPTORS)
    subset: Subset = option("all", "surf: dense points have five neighbours of their class.", choices=Subset)


@dataclass(frozen=True, kw_only=True)
class SurfMlpOptions(MlpOptions, SurfOptions):
    trainer: Optimiser = option("adam", "surf-mlp: lm is Levenberg-Marquardt.", choices=Optimiser)


@dataclass(frozen=True, kw_only=True)
class SurfSvmOptions(SvmOptions, SurfOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class SurfKnnOptions(SurfOptions):
    neighbours: int = option(3, "surf-knn: k.", within=Range(1, 5, whole=True), short="-k")


@dataclass(frozen=True, kw_only=True)
class TextonOptions(Options):
    words: Words = option(
        "both", "texton: what a region's histogram counts; both is textons and intensities.", choices=Words
    )
    textons: int = option(
        1000,
        "texton: the vocabulary's size.",
        within=Range(2, 8192, whole=True),
        clash=Clash("words", "intensity", "does nothing with --words intensity"),
    )
    segmentation: Segmentation = option(
        "superpixels", "texton: bands of intensity are the paper's.", choices=Segmentation
    )
    regions: int | None = option(
        None,
        "texton: regions in a frame.  [default: 4 bands, or about 80 superpixels]",
        within=Range(1, 256, whole=True),
    )


@dataclass(frozen=True, kw_only=True)
class TextonSvmOptions(SvmOptions, TextonOptions):
    pass


@dataclass(frozen=True)
class Method:
    options: type[Options]
    trainer: str  # module:function in this package, which takes a dataset and the options, and gives a `Compiled`
    extra: str = "train"  # what must be installed
    one_channel: bool = False  # it sees colour frames in grey
    paper: bool = False  # it is from one of the two papers


METHODS = {
    "cells-mlp": Method(CellsMlpOptions, "cells_mlp:train"),
    "cells-context": Method(ContextOptions, "network.trainer:train", extra="context"),
    "surf-mlp": Method(SurfMlpOptions, "surf.trainer:train_mlp", one_channel=True, paper=True),
    "surf-svm": Method(SurfSvmOptions, "surf.trainer:train_svm", one_channel=True, paper=True),
    "surf-knn": Method(SurfKnnOptions, "surf.trainer:train_knn", one_channel=True, paper=True),
    "texton-svm": Method(TextonSvmOptions, "textons.trainer:train_svm", one_channel=True, paper=True),
    "texton-bayes": Method(TextonOptions, "textons.trainer:train_bayes", one_channel=True, paper=True),
}
ADAPTING = Method(AdaptOptions, "network.adapt:train")  # cells-context, starting from a model


def every_option() -> dict[str, Option]:
    methods = [*METHODS.values(), ADAPTING]
    return {name: declared for method in methods for name, declared in method.options.declared().items()}


def methods_with(option_name: str) -> list[str]:
    return [name for name, method in METHODS.items() if option_name in method.options.declared()]


def check_values(given: Mapping[str, object]) -> None:
    """Raises unless each is an option of some method, with a value that it takes."""
    known = every_option()
    for name, value in given.items():
        if name not in known:
            raise OptionError(f"expected an option of training ({', '.join(known)}), found {name!r}")
        known[name].check(name, value)


def refuse_unused(given: Mapping[str, object], method: Method, called: str) -> None:
    """Raises for an option that would do nothing with this method, which the message names as `called`."""
    own = method.options.declared()
    for name, declared in every_option().items():
        if name not in given:
            continue
        if name not in own:
            others = " or ".join(methods_with(name))
            raise declared.refusal(name, f"does nothing with {called}; leave it out, or use --method {others}")
        clash = declared.clash
        if clash and given.get(clash.other) == clash.value:
            raise declared.refusal(name, f"{clash.reason}; leave one of them out")
