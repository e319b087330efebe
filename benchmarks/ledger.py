"""What the ledger costs: the same ticks with every count taken, and with none."""

from contextlib import ExitStack
from unittest.mock import patch

from benchmarks.harness import SMALL_NETWORK, Rig, timed
from benchmarks.tables import spread, target
from fogran.emulator.live import PUBLISH_EVERY_S
from fogran.runtime.audit import Audit
from fogran.runtime.barrier import Barrier
from fogran.wire.ledger import Ledger
from fogran.wire.port import Port

CASES = {
    "`default`": ("default", {}),
    "`paper`": ("paper", {}),
    "`paper` with hidden 64-64, batch 64": ("paper", SMALL_NETWORK),
}
ROUNDS = 24  # of one episode


def nothing(*_, **__):
    return 0


def uncounted():
    """A sender's bookings stay, since the barrier needs those of posted parcels."""
    stack = ExitStack()
    for owner, name in (
        *((Port, name) for name in ("settle", "count_cloud")),
        (Barrier, "_count"),
        (Ledger, "add"),
        (Audit, "check"),
    ):
        stack.enter_context(patch.object(owner, name, nothing))
    return stack


def costs(preset, settings):
    """Shares of the time, in per cent: of counting in each round, and of adding up."""
    counted, bare = Rig(preset, settings).warm(), Rig(preset, settings).warm()
    sums_s, shares = [], []

    def without():
        with uncounted():
            return timed(bare.play)

    for round_ in range(ROUNDS):
        if round_ % 2:
            with_s, without_s = timed(counted.play), without()
        else:
            without_s, with_s = without(), timed(counted.play)
        shares.append(100 * (1 - without_s / with_s))
        sums_s.append(timed(counted.schedule.transit.accounts))
    digests = {rig.schedule.digest(rig.schedule.weights()) for rig in (counted, bare)}
    assert len(digests) == 1, "the two sides did not do the same work"
    return shares, 100 * spread(sums_s)["median"] / PUBLISH_EVERY_S


def measure():
    targets = []
    for name, case in CASES.items():
        shares, summing = costs(*case)
        figure = spread([share + summing for share in shares])
        work = f"The ledger's share of the step rate, {name}"
        targets.append(target(work, figure, "%", 5, at_most=True))
    return {"targets": targets, "tables": {}}
