"""Tables, for the terminal and for pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate


def text_table(
    header: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int | None = 1, style: str = "simple"
) -> str:
    """The first column names things, so it stays text even where it looks like a number; with no decimals, all do."""
    return tabulate(
        rows,
        header,
        style,
        floatfmt=f".{decimals or 0}f",
        disable_numparse=[0] if rows and decimals is not None else True,
    )


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    decimals: int | None = 1

    def __str__(self) -> str:
        return f"{self.title}\n{text_table(self.header, self.rows, self.decimals)}\n"
