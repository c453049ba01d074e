"""The parts of a self-contained HTML page. Whatever they are given stays text."""

import base64
import io
from collections.abc import Sequence
from html import escape
from itertools import repeat

from matplotlib.figure import Figure

FEW = 10  # episodes; a figure from fewer is marked
_STYLE = """body{font:15px/1.45 system-ui,sans-serif;max-width:72em;margin:2em auto;padding:0 1em;color:#222}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}td,th{padding:.25em .7em;text-align:right}
table{margin:.8em 0}.text{text-align:left}tr{border-bottom:1px solid #ddd}img{max-width:100%}
h2{margin-top:1.6em}div{overflow-x:auto}
.lead{font-size:1.3em;font-weight:600}.met{background:#e8f5e9}.missed{background:#fdecea}.open{background:#fff8e1}
.caution{color:#8a4b00}
pre{background:#f4f4f4;padding:.7em;white-space:pre-wrap}"""


def start(title: str) -> str:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    return f'<!doctype html><html lang="en">{head}<style>{_STYLE}</style><h1>{escape(title)}</h1>'


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def table(titles: Sequence[str], rows: Sequence[Sequence[str]], texts: int = 1, classes: Sequence[str] = ()) -> str:
    """The first `texts` columns are set to the left. `classes` has one for each row."""

    def line(tag: str, cells: Sequence[str], kind: str) -> str:
        opening = (f'<{tag} class="text">' if n < texts else f"<{tag}>" for n in range(len(cells)))
        inner = "".join(f"{begin}{escape(cell)}</{tag}>" for begin, cell in zip(opening, cells, strict=True))
        return f'<tr class="{kind}">{inner}</tr>'

    body = "".join(line("td", row, kind) for row, kind in zip(rows, classes or repeat(""), strict=False))
    return f"<div><table>{line('th', titles, '')}{body}</table></div>"


def embedded(figure: Figure, description: str) -> str:
    figure.savefig(data := io.BytesIO(), format="png", dpi=100)
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'
