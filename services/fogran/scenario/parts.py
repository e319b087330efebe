"""How a recording, be it requests or channels, is divided so that evaluation meets unseen data."""

from typing import Literal

from fogran.errors import InputError

Use = Literal["training", "checks", "evaluation"]
FEWEST = 2  # an interval needs two samples


def parts(length: int, held_out: float, what: str) -> dict[Use, range]:
    """The end for evaluation, half as much before it for checks, and the start for training."""
    evaluation = length - max(FEWEST, round(length * held_out))
    checks = evaluation - max(FEWEST, round(length * held_out / 2))
    if checks < 1:
        raise InputError(f"{what} are too few to hold some out: {length}, where 6 will do")
    return {
        "training": range(checks),
        "checks": range(checks, evaluation),
        "evaluation": range(evaluation, length),
    }


def snapshots_in(part: range, ues: int) -> int:
    """How many snapshots a part of a trace fills before it starts again."""
    return max(len(part) // ues, 1)
