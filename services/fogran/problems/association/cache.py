"""A FAP's cache of real bytes, and the delivery of lane 0's files."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from fogran.arrays import State
from fogran.model.contents import MAX_FETCH_BYTES, MAX_FETCH_FILES
from fogran.runtime.problem import Fetch
from fogran.wire.generated.association_pb2 import (
    Delivery,
    Directory,
    File,
    FileOrders,
    Receipt,
    Receipts,
)
from fogran.wire.ledger import CLOUD_CONTENT, PEER_CONTENT, PLACEMENT, Fate
from fogran.wire.port import Arrival, Outgoing, Port


class Cache:
    def __init__(self, port: Port) -> None:
        self._port = port
        self._contents: dict[int, bytes] = {}
        self._hits: Counter[int] = Counter()  # by file, while it stays cached
        self._counts = Counter(dict.fromkeys(("local", "peer", "cloud", "failed", "for_peers"), 0))
        self._receipts: list[Receipt] = []  # for the next reply

    def obey(self, orders: bytes) -> Iterator[Fetch]:
        parsed = FileOrders.FromString(orders)
        if parsed.HasField("directory"):
            yield from self._fill(parsed.directory)
        if parsed.deliveries:
            yield from self._deliver(parsed.deliveries)

    def report(self) -> bytes:
        receipts, self._receipts = self._receipts, []
        return Receipts(receipts=receipts).SerializeToString()

    def _fill(self, directory: Directory) -> Iterator[Fetch]:
        """Hold just these files, fetching those that are new."""
        self._contents = {
            file: self._contents[file] for file in directory.files if file in self._contents
        }
        self._hits = Counter({file: self._hits[file] for file in self._contents})
        wanted = zip(directory.files, directory.size_bytes, strict=True)
        new = {file: size for file, size in wanted if file not in self._contents}
        self._contents |= yield from _from_cloud(new, PLACEMENT)

    def _deliver(self, deliveries: Sequence[Delivery]) -> Iterator[Fetch]:
        """Start each file on its way: to a UE of this FAP, or along its route to a peer's."""
        missed = {each.file: each.size_bytes for each in deliveries if each.from_cloud}
        fetched = yield from _from_cloud(missed, CLOUD_CONTENT)
        for delivery in deliveries:
            content = (fetched if delivery.from_cloud else self._contents).get(delivery.file)
            file = File(delivery=delivery, content=content)
            if content is None:
                self._close(file, Receipt.UNAVAILABLE)
                continue
            if not delivery.from_cloud:
                self._hits[delivery.file] += 1
                self._counts["for_peers"] += len(delivery.route) > 1
            self._pass_on(file)

    def take(self, arrival: Arrival) -> None:
        try:
            file = File.FromString(arrival.parcel.payload)
        except DecodeError:
            file = File()
        if self._port.name not in _stops(file):
            self._port.settle(arrival, Fate.MALFORMED)
            return
        self._port.settle(arrival)
        file.transit_s += arrival.parcel.transit_s
        file.queueing_s += arrival.parcel.queueing_s
        self._pass_on(file)

    def describe(self) -> dict[str, Any]:
        files = [
            {
                "file": file,
                "size_bytes": len(content),
                "sha256": hashlib.sha256(content).hexdigest(),
                "hits": self._hits[file],
            }
            for file, content in sorted(self._contents.items())
        ]
        return {"files": files, "deliveries": dict(self._counts)}

    def content(self, file: int) -> bytes | None:
        return self._contents.get(file)

    def state(self) -> State:
        files = [(file, content, self._hits[file]) for file, content in self._contents.items()]
        return {"files": files, "counts": self._counts}

    def restore(self, state: State) -> None:
        self._contents = {file: content for file, content, _ in state["files"]}
        self._hits = Counter({file: hits for file, _, hits in state["files"]})
        self._counts = Counter(state["counts"])

    def _pass_on(self, file: File) -> None:
        stops = _stops(file)
        if stops[-1] == self._port.name:
            intact = hashlib.sha256(file.content).digest() == file.delivery.sha256
            self._close(file, Receipt.INTACT if intact else Receipt.CORRUPT)
            return
        following = stops[stops.index(self._port.name) + 1]
        message = Outgoing(following, PEER_CONTENT, file.SerializeToString())
        if following not in self._port.links or not self._port.post_until_carried(message):
            self._close(file, Receipt.DROPPED)

    def _close(self, file: File, result: Receipt.Result) -> None:
        nearby = Receipt.PEER if len(file.delivery.route) > 1 else Receipt.LOCAL
        origin = Receipt.CLOUD if file.delivery.from_cloud else nearby
        self._counts[
            Receipt.Origin.Name(origin).lower() if result == Receipt.INTACT else "failed"
        ] += 1
        self._receipts.append(
            Receipt(
                result=result, origin=origin, transit_s=file.transit_s, queueing_s=file.queueing_s
            )
        )


def _stops(file: File) -> list[str]:
    return [f"fap-{index}" for index in file.delivery.route]


def _from_cloud(sizes: dict[int, int], topic: str) -> Generator[Fetch, None, dict[int, bytes]]:
    """Those of the files that the cloud gave, asked for in as few requests as its limits allow."""
    contents: dict[int, bytes] = {}
    wanted = list(sizes.items())
    at_once = min(MAX_FETCH_BYTES // max(sizes.values(), default=1), MAX_FETCH_FILES)
    for start in range(0, len(wanted), at_once):
        fetch = Fetch(wanted[start : start + at_once], topic)
        yield fetch
        if fetch.answer:
            contents.update(
                zip((file for file, _ in fetch.files), fetch.answer.contents, strict=True)
            )
    return contents
