"""Errors whose message is meant for the user, and is printed without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class FogranError(Exception):
    """The work cannot go on; the message names the cause."""


class InputError(FogranError):
    """A setting, an argument or a file cannot be used."""


class NodeError(FogranError):
    """A node failed, diverged or never answered."""


class PluginError(FogranError):
    """A user's own code failed. The message ends with that code's traceback."""


class Malformed(ValueError):
    """Bytes from the wire do not mean what the contract says."""


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    nearest = get_close_matches(unknown, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
