"""Checkpoints of older formats, as the present one."""

from fogran.scenario.base import Scenario


def upgraded(parts: dict[str, bytes], scenario: Scenario) -> dict[str, bytes]:
    return parts
