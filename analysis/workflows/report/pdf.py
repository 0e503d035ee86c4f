"""The report's typography. All text is escaped here, so none is read as markup."""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, Paragraph, SimpleDocTemplate, Table

from analysis.measures.findings import Finding, Term

# PDF's own fonts lack Greek and Cyrillic. Matplotlib brings ones that have them.
PLAIN = "DejaVuSans"
BOLD = "DejaVuSans-Bold"
for _name in (PLAIN, BOLD):
    registerFont(TTFont(_name, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{_name}.ttf")))
MARGIN = 36
WIDTH = A4[0] - 2 * 36 - 12
CELL_SIZE = 7
CELL_PADDING = 3
LONG_CELL = 45
FOOTER_SIZE = 7


def text(words: str, *, size: float = 9, bold: bool = False, before: float = 2) -> Paragraph:
    """Set a paragraph. Sizes are in points."""
    style = ParagraphStyle(
        "", fontName=BOLD if bold else PLAIN, fontSize=size, leading=1.3 * size, spaceBefore=before, spaceAfter=2
    )
    return Paragraph(escape(words).replace("\n", "<br/>"), style)


def title(words: str) -> Paragraph:
    """Set the report's title."""
    return text(words, size=16, bold=True)


def heading(words: str) -> Paragraph:
    """Set a section's heading."""
    return text(words, size=11, bold=True, before=10)


def small(words: str) -> Paragraph:
    """Set a note in small print."""
    return text(words, size=7.5, before=4)


def picture(png: bytes) -> Image:
    """Set a picture as large as its place allows."""
    return Image(io.BytesIO(png), WIDTH, 400, kind="proportional")


def table(rows: Sequence[Mapping[str, object]]) -> Table:
    """Make a table. Each column holds its longest word, and the rest of the width goes to those with long cells."""
    columns = [[name, *(str(row[name]) for row in rows)] for name in rows[0]]
    least = [_width(word for cell in column for word in cell.split()) for column in columns]
    wanted = [
        max(_width(cell[:LONG_CELL] for cell in column[1:]) - need, 1)
        for column, need in zip(columns, least, strict=True)
    ]
    widths = [need + more * (WIDTH - sum(least)) / sum(wanted) for need, more in zip(least, wanted, strict=True)]
    style = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.3, "#999999"),
        *((f"{side}PADDING", (0, 0), (-1, -1), CELL_PADDING) for side in ("LEFT", "RIGHT")),
    ]
    headings = [text(name, size=CELL_SIZE, bold=True) for name in rows[0]]
    content = [[text(str(cell), size=CELL_SIZE, bold=_is_flag(cell)) for cell in row.values()] for row in rows]
    return Table([headings, *content], widths, style=style, repeatRows=1)


def _is_flag(cell: object) -> bool:
    return isinstance(cell, Term) and cell.finding is Finding.FLAGGED


def _width(texts: Iterable[str]) -> float:
    return max(stringWidth(one, BOLD, CELL_SIZE) for one in texts) + 2 * CELL_PADDING + 0.5


def document(story: Sequence[Flowable], footer: str, *, whose: str = "") -> bytes:
    """Lay the parts out on A4 pages, and give the PDF file. Every page ends with `whose` it is, and the footer."""

    def draw_footer(canvas: Any, pages: Any) -> None:
        # A long id is set smaller, so that all of it shows.
        canvas.setFont(BOLD, FOOTER_SIZE * min(1, WIDTH / max(stringWidth(whose, BOLD, FOOTER_SIZE), 1)))
        canvas.drawString(MARGIN + 6, 26, whose)
        canvas.setFont(PLAIN, FOOTER_SIZE)
        canvas.drawString(MARGIN + 6, 17, f"{footer} Page {pages.page}.")

    file = io.BytesIO()
    margins = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    SimpleDocTemplate(file, pagesize=A4, title=whose or "Spinetrace report", **margins).build(
        list(story), draw_footer, draw_footer
    )
    return file.getvalue()
