"""One HTML page that needs no other file and no network."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Union

import cv2
import numpy as np

from underfoot.classes import TerrainClass, palette
from underfoot.images.drawing import viewable
from underfoot.system.files import whole_file

from .tables import Table, text_table
from .terms import terms_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_WIDTH = 420
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
h1 { font-size: 1.5rem }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
h1, p { overflow-wrap: anywhere }
img { width: 100% }
section { overflow-x: auto }
section h2 { position: sticky; left: 0 }
.plot { min-width: 44rem }
table { border-collapse: collapse } th, td { padding: .2rem .5rem; border-bottom: 1px solid #ddd; text-align: left }
.row { display: flex; flex-wrap: wrap; gap: .4rem; margin: .5rem 0 1rem }
figure { flex: 1 1 9rem; margin: 0; max-width: 50%; overflow-wrap: anywhere }
dt { font-weight: bold } dd { margin: 0 0 .4rem }
span { white-space: nowrap }
i { display: inline-block; width: .9em; height: .9em; margin: 0 .3em 0 .8em; border: 1px solid #666 }
"""


@dataclass(frozen=True)
class Gallery:
    """Rows of pictures, under a title and a legend."""

    title: str
    rows: Sequence[Sequence[tuple[str, np.ndarray]]]  # captions, and BGR or grey pictures
    legend: Sequence[TerrainClass] = ()


Part = Union[Table, Gallery, str, "Figure"]


def tinted(frame: np.ndarray, labels: np.ndarray | None = None, classes: Sequence[TerrainClass] = ()) -> np.ndarray:
    """A frame at the size for a gallery, under its labels."""
    size = PICTURE_WIDTH, max(1, round(PICTURE_WIDTH * frame.shape[0] / frame.shape[1]))
    picture = cv2.resize(viewable(np.atleast_3d(frame)), size, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    if labels is None:
        return picture
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(int)
    colours = palette(classes)[labels, ::-1]  # as BGR
    return cv2.addWeighted(picture, 0.4, np.ascontiguousarray(colours), 0.6, 0)


def write_page(path: Path, title: str, headline: str, parts: Sequence[Part]) -> None:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    body = f"<h1>{escape(title)}</h1><p><strong>{escape(headline)}</strong></p>" + "\n".join(map(_html, parts))
    terms = terms_in(" ".join([headline, *map(_words, parts)]))
    if terms:
        entries = "".join(f"<dt>{escape(term)}</dt><dd>{escape(meaning)}</dd>" for term, meaning in terms.items())
        body += f"<h2>What the words mean</h2><dl>{entries}</dl>"
    page = f'<!doctype html><html lang="en">{head}<style>{_STYLE}</style>{body}</html>'
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _words(part: Part) -> str:
    if isinstance(part, str | Table):
        return str(part)
    return part.title if isinstance(part, Gallery) else ""


def _html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Table):  # tabulate's html style escapes every cell
        table = text_table(part.header, part.rows, decimals=part.decimals, style="html")
        return f"<section><h2>{escape(part.title)}</h2>{table}</section>"
    if isinstance(part, Gallery):
        return _gallery(part)
    drawn = io.BytesIO()
    part.savefig(drawn, format="svg")
    titles = "; ".join(axes.get_title() for axes in part.axes)
    return f"""<section><p class="plot">{_image(titles, "svg+xml", drawn.getvalue())}</p></section>"""


def _gallery(gallery: Gallery) -> str:
    swatches = (f'<i style="background: {entry.colour}"></i>{escape(entry.name)}' for entry in gallery.legend)
    legend = " ".join(f"<span>{swatch}</span>" for swatch in swatches)
    html = f"<h2>{escape(gallery.title)}</h2><p>{legend}</p>"
    for row in gallery.rows:
        figures = "".join(_figure(caption, picture) for caption, picture in row)
        html += f'<div class="row">{figures}</div>'
    return html


def _figure(caption: str, picture: np.ndarray) -> str:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])
    return f"<figure>{_image(caption, 'jpeg', jpeg.tobytes())}<figcaption>{escape(caption)}</figcaption></figure>"


def _image(about: str, media_type: str, data: bytes) -> str:
    return f'<img alt="{escape(about)}" src="data:image/{media_type};base64,{base64.b64encode(data).decode()}">'
