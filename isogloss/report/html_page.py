"""A report as one self-contained HTML page, with each table also as TSV, and each picture as SVG and PDF."""

import base64
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isogloss.io.files import atomic_output, write_text
from isogloss.io.own_files import replaced_directory
from isogloss.report.tables import Table

_MOST_ROWS_OPEN = 30
_ENLARGED = 2.2  # pixels a point, since the pictures are drawn for a paper's column
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a202c; background: white;
  max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: .5rem }
h2 { margin: 2.2rem 0 .2rem; font-size: 1.2rem } p { margin: .4rem 0; overflow-wrap: anywhere }
header { border-left: 4px solid #2b6cb0; padding: .3rem 1rem; background: #f0f6fc }
header p:first-child { font-size: 1.25rem; font-weight: 600 }
.note, summary, .file { color: #4a5568 } summary { cursor: pointer } .file { font-size: .8rem }
.table { overflow-x: auto } img { max-width: 100% } .picture svg { width: 100%; height: auto }
table { border-collapse: collapse; font-size: .87rem; margin: .5rem 0 }
th, td { padding: .2rem .7rem; text-align: left; border-bottom: 1px solid #e2e8f0 } th { border-color: #718096 }
.number { text-align: right; font-variant-numeric: tabular-nums }
"""


@dataclass(frozen=True)
class Picture:
    svg: bytes
    pdf: bytes

    def html(self, title: str) -> str:
        text = self.svg.decode()
        width = _ENLARGED * float(re.findall(r'width="([\d.]+)pt"', text)[0])
        if "</title></a>" in text:  # within an image, the browser would show no names
            return f'<div class="picture" style="max-width: {1.4 * width:.0f}px">{text[text.index("<svg") :]}</div>'
        source = base64.b64encode(self.svg).decode()
        return f'<img alt="{html.escape(title)}" width="{width:.0f}" src="data:image/svg+xml;base64,{source}">'


@dataclass(frozen=True)
class Section:
    name: str  # of its TSV file
    title: str
    note: str
    table: Table
    picture: Picture | None = None

    def html(self) -> str:
        table = f'<div class="table">{self.table.html()}</div>'
        if self.picture or len(self.table.rows) > _MOST_ROWS_OPEN:
            table = f"<details><summary>Show the table ({len(self.table.rows)} rows)</summary>{table}</details>"
        picture = self.picture.html(self.title) if self.picture else ""
        others = ", .svg and .pdf" * bool(self.picture)
        return (
            f'<h2 id="{html.escape(self.name)}">{html.escape(self.title)}</h2>'
            f'<p class="note">{html.escape(self.note)}</p>'
            f'{picture}{table}<p class="file">report/{html.escape(self.name)}.tsv{others}</p>'
        )


def write_page(root: Path, title: str, headline: Sequence[str], sections: Sequence[Section]) -> None:
    with replaced_directory(root / "report") as directory:
        for section in sections:
            write_text(directory / f"{section.name}.tsv", section.table.tsv())
            for kind, content in vars(section.picture).items() if section.picture else ():
                with atomic_output(directory / f"{section.name}.{kind}") as stream:
                    stream.write(content)
    title = html.escape(title)
    lead = "".join(f"<p>{html.escape(line)}</p>" for line in headline)
    write_text(
        root / "report.html",
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{title}</h1><header>{lead}</header>\n"
        + "\n".join(section.html() for section in sections)
        + "\n</body></html>\n",
    )
