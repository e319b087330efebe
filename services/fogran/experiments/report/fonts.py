"""Fonts for names in scripts that matplotlib's own font lacks."""

from functools import cache

from matplotlib import font_manager

MAIN = "DejaVu Sans"


def families_for(text: str) -> tuple[list[str], set[str]]:
    """Installed font families that between them draw the text, and the characters that none has."""
    families, missing = [MAIN], _lacking(MAIN, set(text) - {"\n"})
    for family in _installed() if missing else ():
        if (still := _lacking(family, missing)) != missing:
            families.append(family)
            missing = still
    return families, missing


def _installed() -> list[str]:
    """Last Resort has a box for everything, and the TeX fonts put symbols at letters' places."""
    fonts = font_manager.fontManager.ttflist
    names = {font.name for font in fonts if font.style == "normal" and font.weight == 400}
    return sorted(name for name in names if not name.startswith(("Last Resort", "cm")))


def _lacking(family: str, characters: set[str]) -> set[str]:
    return {character for character in characters if ord(character) not in _code_points(family)}


@cache
def _code_points(family: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    try:
        font = font_manager.get_font(path)
    except RuntimeError:  # FreeType refuses to size a font of bitmaps, such as colour emoji
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
