"""One HTML page that needs no other file and no network."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from underfoot.files import whole_file

from .tables import Table, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
h1 { font-size: 1.5rem }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
img { width: 100% }
section { overflow-x: auto }
table { border-collapse: collapse } th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
"""


def write_page(path: Path, title: str, headline: str, parts: Sequence["Table | Figure"]) -> None:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    body = f"<h1>{escape(title)}</h1><p><strong>{escape(headline)}</strong></p>" + "\n".join(map(_html, parts))
    with whole_file(path) as partial:
        partial.write_text(
            f'<!doctype html><html lang="en">{head}<style>{_STYLE}</style>{body}</html>', "utf-8", "replace"
        )


def _html(part: "Table | Figure") -> str:
    if isinstance(part, Table):  # tabulate's html style escapes every cell
        table = text_table(part.header, part.rows, part.decimals, "html")
        return f"<section><h2>{escape(part.title)}</h2>{table}</section>"
    drawn = io.BytesIO()
    part.savefig(drawn, format="svg")
    about = escape("; ".join(axes.get_title() for axes in part.axes))
    return f'<p><img alt="{about}" src="data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"></p>'
