"""Tuples as Experience messages, leaving out what the receiver already has."""

from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.problems.association.agents.trajectory import NewTuples
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.scenario.backhaul import Codec
from fogran.wire.codec import decode_matrix, encode_matrix
from fogran.wire.frames import Malformed
from fogran.wire.generated.association_pb2 import Experience


class Received(NamedTuple):
    first_tick: int
    chosen: Array  # bool [ticks * lanes]
    observation: Array
    action: Array
    next_observation: Array | None


class MissingObservation(LookupError):
    """The message leans on an earlier one that this FAP never got."""


def encode_tuples(
    made: NewTuples, chosen: Array, codec: Codec, known: Array | None = None
) -> bytes:
    """`known` marks the lanes whose observation the receiver got as a next observation."""
    batch = made.batch
    whole = np.count_nonzero(chosen) == len(chosen)
    rows = slice(None) if whole else chosen
    fresh = chosen if known is None else chosen > known
    message = Experience(
        first_tick=made.first_tick,
        ticks=made.ticks,
        chosen=b"" if whole else np.packbits(chosen).tobytes(),
        action=batch.action[rows].astype(np.uint8).tobytes(),
        continues=known is not None,
    )
    if np.count_nonzero(fresh):
        message.observation.CopyFrom(encode_matrix(batch.observation[fresh], codec))
    if batch.next_observation is not None and batch.done is not None and not batch.done[0]:
        message.next_observation.CopyFrom(encode_matrix(batch.next_observation[rows], codec))
    return message.SerializeToString()


def decode_tuples(
    payload: bytes, scenario: AssociationScenario, features: int, previous: Received | None
) -> Received:
    """`previous` is the latest message from the same sender."""
    message, train = Experience.FromString(payload), scenario.train
    most_ticks = 1 if train.returns == "one-step" else scenario.episode_ticks
    if not 1 <= message.ticks <= most_ticks or message.first_tick >= 2**62:
        raise Malformed("the tuples cover impossible ticks")
    slots = message.ticks * train.lanes
    chosen = np.frombuffer(b"\1" * slots, bool)
    if message.chosen:
        chosen = np.unpackbits(np.frombuffer(message.chosen, np.uint8), count=slots).view(bool)
    action = np.frombuffer(message.action, np.uint8)
    count = len(action)
    unknown_actions = message.action.translate(None, bytes(range(train.actions)))
    if not count or count != np.count_nonzero(chosen) or unknown_actions:
        raise Malformed("the actions do not fit the tuples")
    if not message.continues:
        observation = decode_matrix(message.observation, count, features)
    elif (
        previous is None
        or previous.next_observation is None
        or previous.first_tick != message.first_tick - 1
        or len(previous.chosen) != slots
    ):
        raise MissingObservation
    elif count == slots == len(previous.action):
        observation = previous.next_observation
    else:
        known = previous.chosen[chosen]
        observation = np.empty((count, features), np.float32)
        observation[known] = previous.next_observation[chosen[previous.chosen]]
        if fresh := count - np.count_nonzero(known):
            observation[~known] = decode_matrix(message.observation, int(fresh), features)
    following = None
    if train.returns == "one-step" and (message.first_tick + 1) % scenario.episode_ticks:
        following = decode_matrix(message.next_observation, count, features)
    return Received(message.first_tick, chosen, observation, action, following)
