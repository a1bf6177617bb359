"""Tables for the terminal."""

from collections.abc import Sequence
from typing import Any

from tabulate import tabulate


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int = 1) -> str:
    return tabulate(rows, header, floatfmt=f".{decimals}f", disable_numparse=[0] if rows else True)
