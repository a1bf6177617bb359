"""Which of `train`'s flags go with which method, and with each other."""

from typing import Any

import click

from .flags import refuse_typed

_SURF = ("surf-mlp", "surf-svm", "surf-knn")
_TEXTON = ("texton-svm", "texton-bayes")
_CELLS = ("cells-mlp", "cells-context")
# The methods that use each flag; all use those that are not here. Adapting counts as cells-context.
METHODS_OF = {
    "view": (*_CELLS, *_SURF),
    "steps": (*_CELLS, "surf-mlp"),
    "hidden": ("cells-mlp", "surf-mlp"),
    "views": _CELLS,
    "neighbours": ("surf-knn",),
    "trainer": ("surf-mlp",),
    **dict.fromkeys(("outliers", "descriptor", "subset"), _SURF),
    **dict.fromkeys(("svm_search", "svm_c", "svm_gamma"), ("surf-svm", "texton-svm")),
    **dict.fromkeys(("words", "textons", "segmentation", "regions"), _TEXTON),
    **dict.fromkeys(("batch", "holdout", "caution", "simulated", "teacher"), ("cells-context",)),
}


def named_method(choices: dict[str, Any]) -> str | None:
    """The method that the flags name or imply, if any."""
    method: str | None = choices["method"]
    if choices["base"] and (method not in (None, "cells-context") or choices["teacher"]):
        raise click.UsageError("--from adapts a cells-context model; leave out --method and --teacher.")
    if choices["base"] or choices["teacher"]:
        return method or "cells-context"
    return method


def refuse_unused(choices: dict[str, Any]) -> None:
    """Of the flags that the chosen method would not use."""
    used = f"--from {choices['base']}" if choices["base"] else choices["method"]
    for name, methods in METHODS_OF.items():
        if choices["method"] not in methods:
            refuse_typed([name], f"does nothing with {used}; leave it out, or use --method {' or '.join(methods)}")
    if choices["svm_search"]:
        refuse_typed(["svm_c", "svm_gamma"], "is what --svm-search finds; leave one of them out")
    if choices["words"] == "intensity":
        refuse_typed(["textons"], "does nothing with --words intensity; leave one of them out")
