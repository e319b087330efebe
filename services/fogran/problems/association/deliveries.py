"""Lane 0's files: the orders that set them moving, and the count of what arrived."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from fogran.errors import NodeError
from fogran.model.contents import content_hash
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.game.fetches import CLOUD
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.wire.generated.association_pb2 import Delivery, Directory, Receipt
from fogran.wire.ledger import nanoseconds

_RESULTS, _ORIGINS = Receipt.Result.values(), Receipt.Origin.values()


class Deliveries:
    def __init__(self, world: SnapshotSource) -> None:
        self._world = world
        self.totals: Counter[str] = Counter()

    def directory(self, fap: int) -> Directory:
        files = self._world.live.directory[fap]
        return Directory(files=files, size_bytes=[self._size_bytes(file) for file in files])

    def orders(self, episode: Episode, association: np.ndarray) -> dict[int, list[Delivery]]:
        """One for each served FAP-UE pair, listed under the FAP at which the file starts."""
        orders = defaultdict(list)
        for fap, ue in np.argwhere(association).tolist():
            file, source = int(episode.snapshots.request[0, ue]), int(episode.source[0, fap, ue])
            size_bits = self._world.file_bits(file)
            route = [fap] if source == CLOUD else episode.backhaul.path(source, fap, size_bits)
            assert route
            size_bytes = self._size_bytes(file)
            orders[route[0]].append(
                Delivery(
                    ue=ue,
                    file=file,
                    size_bytes=size_bytes,
                    sha256=content_hash(file, size_bytes),
                    route=route,
                    from_cloud=source == CLOUD,
                )
            )
            self.totals["ordered"] += 1
        return orders

    def book(self, fap: str, receipts: Iterable[Receipt]) -> None:
        for receipt in receipts:
            if not (receipt.result in _RESULTS and receipt.origin in _ORIGINS):
                raise NodeError(f"{fap} gave a file's receipt with an unknown result or origin")
            if receipt.result != Receipt.INTACT:
                self.totals[Receipt.Result.Name(receipt.result).lower()] += 1
                continue
            self.totals[Receipt.Origin.Name(receipt.origin).lower()] += 1
            self.totals["transit_ns"] += nanoseconds(receipt.transit_s)
            self.totals["queueing_ns"] += nanoseconds(receipt.queueing_s)

    def summary(self) -> dict[str, Any]:
        totals = self.totals
        ends = ("local", "peer", "cloud", "corrupt", "unavailable", "dropped")
        counts = {name: totals[name] for name in ("ordered", *ends)}
        counts["unfinished"] = totals["ordered"] - sum(totals[name] for name in ends)
        return counts | {
            f"peer_{name}_s": totals[f"{name}_ns"] / totals["peer"] / 1e9
            if totals["peer"]
            else None
            for name in ("transit", "queueing")
        }

    def _size_bytes(self, file: int) -> int:
        return -(-self._world.file_bits(file) // 8)
