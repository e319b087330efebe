"""An agent's place in the run: who it is, the clock, its links, and the messages on them."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import torch

from fogran.arrays import Array
from fogran.errors import FogranError, Malformed, suggestion
from fogran.runtime.tensors import to_array
from fogran.scenario.backhaul import Codec, Exchange, Link
from fogran.streams import stream
from fogran.wire.arrays import TYPES, is_finite, to_payload
from fogran.wire.frames import MAX_PARCEL_BYTES
from fogran.wire.generated.wire_pb2 import SetUp
from fogran.wire.ledger import TESTBED_TOPICS, TOPIC
from fogran.wire.port import Outgoing, Port

if TYPE_CHECKING:
    from fogran.runtime.team import Team

MOST_NAMES = 64  # of one node's topics, and of its curves
_CODECS = get_args(Codec)
CURVE_NAME = re.compile(r"[^\W\d][\w./-]{0,63}")


class Misuse(FogranError):
    """An agent asked to send or to log what it cannot."""


@dataclass
class Message:
    sender: str
    topic: str
    arrays: dict[str, Array]  # the receiver's own, finite, and of the sender's types
    age_s: float  # model time since it was made
    sent_tick: int
    dropped: Literal["malformed", "stale"] | None = field(default=None, init=False)

    def drop(self, cause: Literal["malformed", "stale"]) -> None:
        """Have the ledger count this message as dropped, and not as delivered."""
        if cause not in ("malformed", "stale"):
            raise Misuse(f"a message is dropped as 'malformed' or 'stale', not {cause!r}")
        self.dropped = cause

    def expect(self, name: str, shape: tuple[int | None, ...], dtype: Any = np.float32) -> Array:
        """One of the arrays; None in `shape` allows any length. If it is absent or differs,
        `receive` ends here, and the message is dropped as malformed."""
        array = self.arrays.get(name)
        if (
            array is None
            or array.dtype != dtype
            or array.ndim != len(shape)
            or any(
                wanted not in (None, got) for wanted, got in zip(shape, array.shape, strict=True)
            )
        ):
            raise Malformed(f"a message on {self.topic!r} lacks {name!r} of shape {shape}")
        return array


class Context:
    def __init__(self, team: "Team", set_up: SetUp, port: Port) -> None:
        self.team, self.algorithm = team, team.algorithms[port.name]
        self.scenario: Any = team.scenario
        self.settings = team.settings_of(port.name)
        self.name, self.index = port.name, list(set_up.nodes).index(port.name)
        self.neighbours, self.hub = tuple(set_up.neighbours), set_up.hub or None
        self.training = not port.evaluation
        self.lanes = team.scenario.train.lanes
        self.reward_tick = 0  # the tick whose action earned the latest reward
        self.exchange: Exchange | None = None  # the `exchange` settings, as events have left them
        self._port = port
        self._reachable = {*self.neighbours, self.hub} - {self.name, None}
        self._topics: set[str] = set()
        self._curves: set[str] = set()
        # For the node to collect:
        self.unsent: list[Outgoing] = []
        self.logged: dict[str, list[float]] = defaultdict(list)
        self.usable_tuples = 0

    @property
    def tick(self) -> int:
        """Since the start of the run, or of this evaluation."""
        return self._port.tick

    @property
    def links(self) -> Mapping[str, Link]:
        """The shaped links that leave this node, by target."""
        return self._port.links

    @property
    def down(self) -> frozenset[str]:
        """The nodes that take no messages now."""
        return self._port.down

    def reaches(self, node: str) -> bool:
        """Whether that node is running, and the link to it is not cut."""
        return node not in self.down and (node not in self.links or self.links[node].up)

    def stream(self, purpose: str, *indices: int) -> np.random.Generator:
        """A generator from the run's seed. Nodes that give the same arguments draw alike."""
        if self.training:
            return stream(self.scenario.seed, purpose, *indices)
        return stream(self.scenario.evaluation.seed, f"scoring/{purpose}", *indices)

    def send(
        self,
        to: str | Iterable[str],
        topic: str,
        arrays: Mapping[str, Any],
        codec: Codec | None = None,
        tuples: int = 0,
        age_s: float = 0.0,
    ) -> None:
        """`tuples` is how many experience tuples the arrays hold, and `age_s` their mean age."""
        targets = list(to) if isinstance(to, Iterable) and not isinstance(to, str) else [to]
        for target in targets:
            if target is None:
                raise Misuse("this run has no hub: define a class `Hub` inside the agent")
            if target not in self._reachable:
                reachable = ", ".join(sorted(map(str, self._reachable))) or "no node"
                raise Misuse(f"{target!r} is not a neighbour: {self.name} can send to {reachable}")
        self._check_topic(topic)
        if not 0 <= tuples < 2**32:
            raise Misuse(f"a message cannot hold {tuples} tuples")
        started_ns = time.thread_time_ns()
        payload = _payload(topic, arrays, codec)
        cpu_ns = time.thread_time_ns() - started_ns
        for target in targets:
            self.unsent.append(
                Outgoing(str(target), topic, payload, int(tuples), self.lanes, cpu_ns, float(age_s))
            )
            cpu_ns = 0

    def size_bytes(self, arrays: Mapping[str, Any], codec: Codec | None = None) -> int:
        """The payload that `send` would make of these."""
        return len(_payload("", arrays, codec))

    def log(self, **values: Any) -> None:
        for name, value in values.items():
            if name not in self._curves:
                if not CURVE_NAME.fullmatch(name) or len(self._curves) == MOST_NAMES:
                    raise Misuse(
                        f"cannot log {name!r:.70}: a node has up to {MOST_NAMES} curves, "
                        "each named by a letter and then letters, digits or _./-"
                    )
                self._curves.add(name)
            try:
                number = float(value.detach() if isinstance(value, torch.Tensor) else value)
            except (TypeError, ValueError, RuntimeError):
                raise Misuse(f"cannot log {name}: {value!r:.60} is not one number") from None
            if math.isfinite(number):
                self.logged[name].append(number)

    def _check_topic(self, topic: str) -> None:
        if not isinstance(topic, str) or not TOPIC.fullmatch(topic):
            raise Misuse(
                f"{topic!r:.70} cannot name a topic: use a letter, then up to 63 letters, "
                "digits or ._-"
            )
        if topic in TESTBED_TOPICS:
            raise Misuse(f"the topic {topic!r} is the testbed's own; choose another")
        self._topics.add(topic)
        if len(self._topics) > MOST_NAMES:
            raise Misuse(f"a node may send on up to {MOST_NAMES} topics; {topic!r} is one more")


def _payload(topic: str, arrays: Mapping[str, Any], codec: Codec | None) -> bytes:
    if codec is not None and codec not in _CODECS:
        raise Misuse(f"unknown codec {codec!r}; {suggestion(str(codec), _CODECS)}")
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) for name in arrays):
        raise Misuse(f"a message is a dict of arrays by name, not {arrays!r:.60}")
    checked = {name: _numbers(topic, name, values) for name, values in arrays.items()}
    # The margin is for names and shapes. Past the limit, the receiving socket would hang up.
    size = sum(array.nbytes + len(name) + 128 for name, array in checked.items())
    if size > MAX_PARCEL_BYTES:
        raise Misuse(
            f"a message on {topic!r} has {size:,} bytes, over the limit of {MAX_PARCEL_BYTES:,}"
        )
    for name, array in checked.items():
        if not is_finite(array):
            raise Misuse(
                f"{name!r} on {topic!r} holds NaN or infinity; a message must be finite "
                "(has training diverged?)"
            )
    try:
        return to_payload(checked, codec)
    except OverflowError as error:
        raise Misuse(f"a message on {topic!r} does not fit its codec: {error}") from None


def _numbers(topic: str, name: str, values: Any) -> Array:
    try:
        array = to_array(values) if isinstance(values, torch.Tensor) else np.asarray(values)
    except ValueError:  # rows of unequal length
        array = np.empty(0, object)
    if f"{array.dtype.kind}{array.itemsize}" not in TYPES:
        held = "objects" if array.dtype == object else array.dtype.name
        raise Misuse(f"{name!r} on {topic!r} is an array of {held}; a message holds numbers only")
    return array
