"""Plots that several reports share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

MOST_NUMBERED_CELLS = 700
LONGEST_LEVEL_NAME = 8  # longer names of columns are slanted


def plain(text: str) -> str:
    """The text for matplotlib, which would read what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def heat_map(
    title: str,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    axes_names: tuple[str, str],
    digits: int = 0,
) -> Figure:
    """A table of values as shades of blue. `axes_names` name the rows and the columns."""
    figure = Figure((10, 1.8 + 0.38 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", aspect="auto")
    axes.set(title=plain(title), ylabel=axes_names[0], xlabel=axes_names[1])
    axes.set_yticks(range(len(rows)), map(plain, rows))
    if max(map(len, columns)) > LONGEST_LEVEL_NAME:
        axes.set_xticks(range(len(columns)), map(plain, columns), rotation=25, ha="right")
    else:
        axes.set_xticks(range(len(columns)), map(plain, columns))
    if values.size <= MOST_NUMBERED_CELLS:
        dark = values.min() + 0.6 * np.ptp(values)
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > dark else "black"
            axes.text(column, row, f"{value:.{digits}f}", ha="center", va="center", color=colour, fontsize=9)
    return figure
