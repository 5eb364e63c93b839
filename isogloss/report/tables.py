"""A table that can be shown on a terminal, in Markdown, in HTML or as TSV."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from isogloss.io.files import to_tsv


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&#!~])", r"\\\1", text)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    decimals: int = 1

    def _shown(self) -> list[list[str]]:
        return [
            [f"{cell:.{self.decimals}f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in (self.header, *self.rows)
        ]

    def _numeric(self) -> list[bool]:
        return [any(isinstance(row[column], int | float) for row in self.rows) for column in range(len(self.header))]

    def plain(self) -> str:
        shown, numeric = self._shown(), self._numeric()
        widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(row, widths, numeric, strict=True)
            ).rstrip()
            for row in shown
        )

    def markdown(self) -> str:
        header, *rows = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in self._shown())
        return "\n".join([header, "|" + "|".join("--:" if right else "---" for right in self._numeric()) + "|", *rows])

    def html(self) -> str:
        styles = [' class="number"' if right else "" for right in self._numeric()]

        def line(tag: str, cells: list[str]) -> str:
            return (
                "<tr>"
                + "".join(
                    f"<{tag}{style}>{html.escape(cell)}</{tag}>" for cell, style in zip(cells, styles, strict=True)
                )
                + "</tr>"
            )

        header, *rows = self._shown()
        body = "".join(line("td", row) for row in rows)
        return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"

    def tsv(self) -> str:
        return to_tsv(
            [round(cell, self.decimals + 1) if isinstance(cell, float) else cell for cell in row]
            for row in (self.header, *self.rows)
        )
