"""One self-contained HTML page, with its figures and tables also saved as files beside it."""

import base64
import io
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from pdebench import __version__
from pdebench.io.export import print_csv
from pdebench.io.ledger import PAGE, write_own_files
from pdebench.report.labels import Names, StandIns
from pdebench.report.slim_font import use_slim_font
from pdebench.report.style import mark_unreliable

DOTS_PER_INCH = 200


def png_bytes(figure: Figure, stand_ins: StandIns | None = None) -> bytes:
    """Also fixes the fonts, and the layout, for which each savefig would otherwise draw the figure twice."""
    (stand_ins or StandIns()).apply(figure)
    figure.set_dpi(DOTS_PER_INCH)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    return _saved(figure, format="png")


def _saved(figure: Figure, **options: Any) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, dpi=DOTS_PER_INCH, **options)
    return stream.getvalue()


def _cell(value: Any, digits: int) -> dict[str, Any]:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return {"text": "" if value is None else str(value), "number": False}
    return {
        "text": format(value, "," if isinstance(value, numbers.Integral) else f".{digits}g"),
        "number": True,
    }


class Page:
    """Collects blocks in order. All text is escaped; `name` is a file's stem in figures/ or tables/."""

    def __init__(self, title: str, folder: str | os.PathLike[str], names: Names | None = None) -> None:
        """`names` are those of the user's that its figures may show."""
        self._stand_ins = StandIns(names)
        self.title = title
        self.folder = Path(folder)
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def section(self, title: str) -> None:
        self._blocks.append({"kind": "section", "text": title, "anchor": f"section-{len(self._blocks)}"})

    def subsection(self, title: str) -> None:
        self._blocks.append({"kind": "subsection", "text": title})

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def warning(self, text: str) -> None:
        self._blocks.append({"kind": "warning", "text": text})

    def figure(self, name: str, figure: Figure, caption: str, warnings: Iterable[str] = ()) -> None:
        """Keep `figure` as PNG and PDF and embed it. `warnings` are written on the figure itself."""
        mark_unreliable(figure, map(self._stand_ins.drawable, warnings))
        png = self._files[f"figures/{name}.png"] = png_bytes(figure, self._stand_ins)
        image = base64.b64encode(png).decode()
        use_slim_font(figure)
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default Type 3 fonts
            self._files[f"figures/{name}.pdf"] = _saved(figure, format="pdf", metadata={"CreationDate": None})
        if not self._blocks or self._blocks[-1]["kind"] != "figures":
            self._blocks.append({"kind": "figures", "figures": []})
        self._blocks[-1]["figures"].append(
            {"name": name, "image": image, "caption": caption, "inches": figure.get_figwidth()}
        )

    def table(
        self,
        name: str,
        header: Sequence[str],
        rows: Iterable[Sequence[Any]],
        caption: str,
        shown: int = 200,
        digits: Callable[[int, int], int] = lambda row, column: 4,
    ) -> None:
        """Show the first rows with numbers to so many `digits`, and save all rows and digits as CSV."""
        rows = [list(row) for row in rows]
        self.data(name, header, rows)
        if len(rows) > shown:
            caption += f" These are the first {shown} of {len(rows):,} rows."
        cells = [
            [_cell(value, digits(r, c)) for c, value in enumerate(row)] for r, row in enumerate(rows[:shown])
        ]
        self._blocks.append(
            {"kind": "table", "name": name, "header": header, "rows": cells, "caption": caption}
        )

    def data(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Save a table as CSV without showing it."""
        stream = io.StringIO(newline="")
        print_csv(stream, header, rows)
        self._files[f"tables/{name}.csv"] = stream.getvalue().encode()

    def write(self) -> Path:
        """Write every file, or none if that would replace one of the user's. Returns the page's path."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("pdebench.report", "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        note = [{"kind": "text", "text": text}] if (text := self._stand_ins.note()) else []
        html = templates.get_template("page.html").render(
            title=self.title, blocks=note + self._blocks, version=__version__
        )
        write_own_files(self.folder, self._files | {PAGE: html.encode()})
        return self.folder / PAGE
