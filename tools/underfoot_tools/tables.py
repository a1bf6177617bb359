"""Tables, for the terminal and for pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int = 1, style: str = "simple") -> str:
    """The first column names things, so it stays text even where it looks like a number."""
    return tabulate(rows, header, style, floatfmt=f".{decimals}f", disable_numparse=[0] if rows else True)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    decimals: int = 1

    def __str__(self) -> str:
        return f"{self.title}\n{text_table(self.header, self.rows, self.decimals)}\n"
