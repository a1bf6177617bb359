"""Plots that several reports share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure


def plain(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def heat_map(
    title: str,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    axes_names: tuple[str, str],
    digits: int = 0,
) -> Figure:
    figure = Figure((10, 1.8 + 0.38 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", aspect="auto")
    axes.set(title=plain(title), ylabel=axes_names[0], xlabel=axes_names[1])
    axes.set_yticks(range(len(rows)), map(plain, rows))
    slant = 25 * (max(map(len, columns)) > 8)
    axes.set_xticks(range(len(columns)), map(plain, columns), rotation=slant, ha="right" if slant else "center")
    for (row, column), value in np.ndenumerate(values if values.size <= 700 else []):
        colour = "white" if value - values.min() > 0.6 * np.ptp(values) else "black"
        axes.text(column, row, f"{value:.{digits}f}", ha="center", va="center", color=colour, fontsize=9)
    return figure
