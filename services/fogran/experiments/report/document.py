"""One self-contained page, with each figure and table also as files for a paper."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from fogran import __version__
from fogran.experiments.report.charts import Chart
from fogran.experiments.tables import Table
from fogran.storage.files import write_atomically, writing

PAGE = "report.html"


@dataclass(frozen=True)
class Document:
    title: str
    parts: Sequence[str | Chart | Table]  # a string is a paragraph

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    def write(self, folder: Path) -> Path:
        """Write report.html, figures/ and tables/, and give the page's path."""
        for subfolder in ("figures", "tables"):
            with writing(folder / subfolder):
                (folder / subfolder).mkdir(parents=True, exist_ok=True)
        embedded = {}
        for part in self.parts:
            if isinstance(part, Chart):
                images = part.images()
                embedded[part.name] = base64.b64encode(images["svg"]).decode()
                for suffix, image in images.items():
                    write_atomically(folder / "figures" / f"{part.name}.{suffix}", image)
            elif isinstance(part, Table):
                texts = {"csv": part.csv(), "tex": part.latex(), "md": part.markdown()}
                for suffix, text in texts.items():
                    write_atomically(folder / "tables" / f"{part.name}.{suffix}", _encoded(text))
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        page = pages.get_template("page.html").render(
            document=self, embedded=embedded, version=__version__, zip=zip
        )
        write_atomically(folder / PAGE, _encoded(page))
        return folder / PAGE


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
