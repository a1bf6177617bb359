"""Tables, for the terminal and for pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


def text_table(
    header: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int | None = 1, style: str = "simple"
) -> str:
    """A table as text. Its first column names things, so is never read as numbers; with no decimals, none is."""
    from tabulate import tabulate  # slow to import, and `--help` imports this module

    text_columns = [0] if rows and decimals is not None else True
    return tabulate(rows, headers=header, tablefmt=style, floatfmt=f".{decimals or 0}f", disable_numparse=text_columns)


@dataclass(frozen=True)
class Table:
    """A table with its title, which prints as text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    decimals: int | None = 1

    def __str__(self) -> str:
        return f"{self.title}\n{text_table(self.header, self.rows, self.decimals)}\n"
