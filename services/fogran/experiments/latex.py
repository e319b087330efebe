"""Text and tables that pdfLaTeX sets within the page, whatever their names and their size."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from fogran.columns import printable

# What fits the text block of the `article` class, in \footnotesize.
_LINE_CHARACTERS, _PAGE_LINES = 80, 42
_GAP_CHARACTERS, _TEXT_CHARACTERS, _LEAST_HEADING_CHARACTERS = 3, 22, 9
# \othertext{TEXT}{CODE POINTS}: a paper with the fonts for TEXT defines it as #1 beforehand.
OTHER_TEXT = r"\providecommand{\othertext}[2]{#2}"
_WIDTHS = (
    dict.fromkeys(" .,:;'()[]fijl-", 0.7)
    | dict.fromkeys("mw%&#=+<>@±−×", 1.7)
    | dict.fromkeys("MWÆŒ—…", 2.1)
)
_GREEK = {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | _GREEK
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line break or a rule, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "×": r"$\times$",
        "µ": r"$\mu$",
    }
)
# Latin letters and punctuation that LaTeX's default font encoding has.
_LATIN = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĴ-ķĹ-ľŁ-ňŌ-ťŨ-űŴ-ž–—\u2018\u2019“”…]")


def escaped(text: str) -> str:
    """Characters that pdfLaTeX has no font for become their code points, through `OTHER_TEXT`."""
    parts = []
    for known, characters in groupby(printable(text), _can_set):
        run = "".join(characters)
        if known:
            parts.append(run.translate(str.maketrans(_ESCAPES)))
        else:
            points = " ".join(f"U+{ord(character):04X}" for character in run)
            parts.append(rf"\othertext{{{run}}}{{({points})}}")
    return "".join(parts)


def unsettable(text: str) -> set[str]:
    return {character for character in printable(text) if not _can_set(character)}


def floats(
    label: str,
    caption: str,
    headings: Sequence[str],
    numeric: Sequence[bool],
    rows: Sequence[Sequence[str]],
) -> str:
    """One `table`, or several if it is too wide or too long. Each repeats the naming columns."""
    body = [
        [_lines(cell, figure) for cell, figure in zip(row, numeric, strict=True)] for row in rows
    ]
    head, widths = [], []
    for index, heading in enumerate(headings):
        cells = [_width(line) for row in body for line in row[index]]
        words = [min(_width(word), _TEXT_CHARACTERS) for word in heading.split()]
        head.append(_wrapped(heading, max(_LEAST_HEADING_CHARACTERS, *cells, *words, 0)))
        widths.append(max((*cells, *map(_width, head[-1]))) + _GAP_CHARACTERS)
    lines = [OTHER_TEXT] * any(unsettable("".join(row)) for row in ([caption], headings, *rows))
    title = rf"\caption{{{escaped(caption)}}}\label{{tab:{label}}}"
    for columns in _blocks(widths, numeric):
        for page in _pages(body):
            lines += [
                *(r"\begin{table}[htbp]", r"\centering\footnotesize", title),
                rf"\begin{{tabular}}{{{''.join('lr'[numeric[each]] for each in columns)}}}",
                *(r"\toprule", _row(head, columns, numeric, "b"), r"\midrule"),
                *(_row(row, columns, numeric, "t") for row in page),
                *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
            ]
            title = rf"Table~\ref{{tab:{label}}}, continued\par\smallskip"
    return "\n".join(lines) + "\n"


def _can_set(character: str) -> bool:
    return character in _ESCAPES or bool(_LATIN.match(character))


def _width(text: str) -> float:
    """About as many digits as would take the same room."""

    def width(character: str) -> float:
        if not _can_set(character):
            return len("(U+0000)") + 1
        return _WIDTHS.get(character, 1.5 if character.isupper() else 1.05)

    return sum(map(width, text))


def _lines(cell: str, figure: bool) -> list[str]:
    return [cell] if figure else _wrapped(cell, _TEXT_CHARACTERS)


def _wrapped(text: str, width: float) -> list[str]:
    """Between words, and within one only if it is too long by itself."""
    lines = [""]
    for word in text.split():
        if lines[-1] and _width(f"{lines[-1]} {word}") > width:
            lines.append("")
        for character in " " * bool(lines[-1]) + word:
            if _width(lines[-1] + character) > width:
                lines.append("")
            lines[-1] += character
    return lines


def _blocks(widths: Sequence[float], numeric: Sequence[bool]) -> Iterator[list[int]]:
    """The columns of each part. Up to two leading columns of text name the rows."""
    names = [0, 1] if len(numeric) > 2 and not numeric[1] else [0]
    block = list(names)
    for column in range(len(names), len(widths)):
        if block != names and sum(widths[each] for each in (*block, column)) > _LINE_CHARACTERS:
            yield block
            block = list(names)
        block.append(column)
    yield block


def _pages(rows: Sequence[list[list[str]]]) -> Iterator[list[list[list[str]]]]:
    page: list[list[list[str]]] = []
    used = 0
    for row in rows:
        height = max(map(len, row))
        if page and used + height > _PAGE_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page


def _row(cells: Sequence[list[str]], columns: list[int], numeric: Sequence[bool], edge: str) -> str:
    def cell(column: int) -> str:
        text = r"\\".join(map(escaped, cells[column]))
        if len(cells[column]) == 1:
            return text
        return (
            rf"\begin{{tabular}}[{edge}]{{@{{}}{'lr'[numeric[column]]}@{{}}}}{text}\end{{tabular}}"
        )

    return " & ".join(map(cell, columns)) + r" \\"
