"""One self-contained page, with each figure and table also as files for a paper."""

import base64
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
import matplotlib

from fogran import __version__
from fogran.experiments.latex import OTHER_TEXT, escaped, unsettable
from fogran.experiments.report.charts import Chart
from fogran.experiments.tables import Table
from fogran.storage.files import write_atomically, writing

log = logging.getLogger(__name__)

PAGE = "report.html"
Part = str | Chart | Table  # a string is a paragraph


@dataclass(frozen=True)
class Document:
    title: str
    parts: Sequence[Part]

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    def write(self, folder: Path) -> Path:
        """Write report.html, report.tex, figures/ and tables/, and give the page's path."""
        for subfolder in ("figures", "tables"):
            with writing(folder / subfolder):
                (folder / subfolder).mkdir(parents=True, exist_ok=True)
        parts, embedded, undrawn = list(_named_apart(self.parts)), {}, set()
        for part in parts:
            if isinstance(part, Chart):
                images, missing = part.images()
                undrawn |= missing
                embedded[part.name] = base64.b64encode(images["svg"]).decode()
                for suffix, image in images.items():
                    write_atomically(folder / "figures" / f"{part.name}.{suffix}", image)
            elif isinstance(part, Table):
                texts = {"csv": part.csv(), "tex": part.latex(), "md": part.markdown()}
                for suffix, text in texts.items():
                    write_atomically(folder / "tables" / f"{part.name}.{suffix}", _encoded(text))
        write_atomically(folder / "report.tex", _encoded(_article(self.title, parts)))
        notices = list(_font_notices(undrawn, unsettable("".join(map(Table.latex, self.tables)))))
        for notice in notices:
            log.warning("%s", notice)
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        page = pages.get_template("page.html").render(
            document=Document(self.title, [*notices, *parts]),
            embedded=embedded,
            version=__version__,
            zip=zip,
        )
        write_atomically(folder / PAGE, _encoded(page))
        return folder / PAGE


def _named_apart(parts: Sequence[Part]) -> Iterator[Part]:
    """With names that are safe and distinct as files: some come from users' settings and curves."""
    taken = set()
    for part in parts:
        if isinstance(part, str):
            yield part
            continue
        stem = re.sub(r"[^a-z0-9_]+", "-", part.name.lower())[:100].strip("-") or "part"
        name, number = stem, 1
        while (type(part), name) in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add((type(part), name))
        yield replace(part, name=name, title=part.title + f", part {number}" * (number > 1))


def _font_notices(undrawn: set[str], unset: set[str]) -> Iterator[str]:
    if undrawn:
        yield (
            f"No installed font has {''.join(sorted(undrawn))}, so the figures show boxes in their "
            "place. Install one that has, such as a Noto font, delete the font list in "
            f"{matplotlib.get_cachedir()}, and report again."
        )
    if unset:
        yield (
            f"pdfLaTeX has no font for {''.join(sorted(unset))}, so the LaTeX files show code "
            "points. If your paper has one, put "
            r"\newcommand{\othertext}[2]{#1} in its preamble."
        )


def _article(title: str, parts: Sequence[Part]) -> str:
    """Every figure and table in one LaTeX document, from which to copy."""
    lines = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}", OTHER_TEXT]
    lines += [r"\begin{document}\sloppy", rf"\section*{{{escaped(title)}}}"]
    for part in parts:
        if isinstance(part, str):
            lines.append(rf"{escaped(part)}\par")
        elif isinstance(part, Table):
            lines.append(rf"\input{{tables/{part.name}}}\clearpage")
        else:
            lines += [
                r"\begin{figure}[htbp]\centering",
                r"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]"
                f"{{figures/{part.name}.pdf}}",
                rf"\caption{{{escaped(f'{part.title}. {part.caption}')}}}\label{{fig:{part.name}}}",
                r"\end{figure}\clearpage",
            ]
    return "\n".join([*lines, r"\end{document}", ""])


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
