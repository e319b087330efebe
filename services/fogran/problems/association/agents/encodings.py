"""How a view becomes a network's rows of inputs, and how such rows travel in a message."""

from typing import Protocol

import numpy as np

from fogran.arrays import Array
from fogran.errors import Malformed
from fogran.plugins import lookup
from fogran.problems.association.features import measurements
from fogran.problems.association.features import rows as at
from fogran.problems.association.game.view import View
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.settings.training import Training
from fogran.runtime.context import Message


class Encoding(Protocol):
    @property
    def names(self) -> tuple[str, ...]:
        """Of a row's D values."""

    def observe(self, view: View) -> Array:
        """float32 [N, D]"""

    def has_choice(self, rows: Array) -> Array:
        """The action mask, bool [n]: where it is false, the vote must be no."""

    def pack(self, rows: Array) -> dict[str, Array]:
        """Arrays for `Agent.send`."""

    def unpack(self, message: Message) -> Array:
        """The rows that were packed. Otherwise the message is dropped as malformed."""


def encoding_of(scenario: AssociationScenario) -> Encoding:
    """The one that `train.network` takes."""
    if scenario.train.network == "sets":
        return Measurements(scenario.network.most_antennas, scenario.train.shortlist)
    return Features(scenario.train)


class Features:
    """The flat features of `train.observation`."""

    def __init__(self, train: Training) -> None:
        self._train = train
        self.masks = train.shortlist and train.observation == "extended"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(lookup("observation", self._train.observation).features)

    def observe(self, view: View) -> Array:
        if view.features is not None:
            return view.features
        return lookup("observation", self._train.observation).from_view(view, self._train)

    def has_choice(self, rows: Array) -> Array:
        return (rows[:, 0] > -0.99) | (not self.masks)  # `candidate` is −1 off the shortlist

    def pack(self, rows: Array) -> dict[str, Array]:
        return {"o": rows}

    def unpack(self, message: Message) -> Array:
        return message.expect("o", (None, len(self.names)))


class Measurements:
    """The rows of `features/rows.py`. A lane without a choice has a row of zeros."""

    def __init__(self, antennas: int, shortlist: bool) -> None:
        self._antennas, self._shortlist = antennas, shortlist

    @property
    def names(self) -> tuple[str, ...]:
        return at.column_names(self._antennas)

    def observe(self, view: View) -> Array:
        mask = measurements.has_choice(view) | (not self._shortlist)
        rows = np.zeros((view.lanes, at.row_length(self._antennas)), np.float32)
        rows[mask] = measurements.measure(view, np.flatnonzero(mask))
        return rows

    def has_choice(self, rows: Array) -> Array:
        return rows[:, len(at.FOG) + at.ROLE] == at.PRESENT

    def pack(self, rows: Array) -> dict[str, Array]:
        return at.pack(rows)

    def unpack(self, message: Message) -> Array:
        try:
            return at.unpack(message.arrays, self._antennas)
        except ValueError as error:
            raise Malformed(str(error)) from error
