import math

import numpy as np
import pytest

from fogran.emulator.rates import Rates, Reading, over_the_run
from fogran.runtime.curves import SERVING_POINTS, TRAINING_POINTS, Curve, series
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.ledger import COUNTS, Fate

EPISODE_TICKS, BURST_BYTES, LANES = 20, 6000, 4


@pytest.mark.parametrize(("rows", "stride"), [(1, 1), (600, 1), (601, 2), (2999, 8)])
def test_each_point_is_the_mean_of_its_rows_known_values(rows, stride):
    rng = np.random.default_rng(0)
    losses = np.where(rng.random(rows) < 0.6, np.nan, rng.random(rows))
    curve = Curve(training_ticks=rows)
    for tick, loss in enumerate(losses, 1):
        curve.add({"tick": tick, "loss": loss})
    expected = []
    for start in range(0, rows, stride):
        known = [loss for loss in losses[start : start + stride] if not math.isnan(loss)]
        expected.append(pytest.approx(sum(known) / len(known)) if known else None)
    assert series(curve.columns())["loss"] == expected


def test_long_serving_is_bounded_and_leaves_training_as_it_was():
    curve = Curve(training_ticks=500)
    for tick in range(1, 8000):
        curve.add({"tick": tick})
    ticks = series(curve.columns())["tick"]
    assert ticks[:500] == list(range(1, 501))
    assert ticks == sorted(ticks) and ticks[-1] > 7950
    assert len(ticks) <= 500 + SERVING_POINTS


@pytest.mark.parametrize("saved_at", [0, TRAINING_POINTS + 1])
def test_a_restored_curve_goes_on_as_the_original(saved_at):
    original, restored = Curve(1000), Curve(1000)
    for tick in range(saved_at):
        original.add({"tick": tick})
    restored.restore(unpack_state(pack_state(original.state())))
    for tick in range(saved_at, 1300):
        original.add({"tick": tick})
        restored.add({"tick": tick})
    assert series(restored.columns()) == series(original.columns())


def reading(tick, running_s, pace_hz):
    """The ledger of one link that sends a burst at the end of each episode."""
    table = np.zeros((len(Fate), len(COUNTS)), np.int64)
    table[Fate.CARRIED, COUNTS.index("wire_bytes")] = tick // EPISODE_TICKS * BURST_BYTES
    return Reading(tick, running_s, pace_hz, {("fap-0", "fap-1", "experience"): table})


def played(paces_hz):
    """Gives the rates, the curve and the latest reading after each tick, one tick for each pace."""
    curve, running_s = Curve(training_ticks=10**6), 0.0
    rates = Rates(reading(0, 0.0, paces_hz[0]), LANES, 1e-3, curve)
    for tick, pace_hz in enumerate(paces_hz, 1):
        running_s += 1 / pace_hz
        now = reading(tick, running_s, pace_hz)
        rates.add(now, ends_episode=tick % EPISODE_TICKS == 0)
        yield rates, curve, now


@pytest.mark.parametrize("pace_hz", [0.2, 7, 33])
def test_bursts_give_a_steady_rate_at_any_pace(pace_hz):
    for rates, _, now in played([pace_hz] * 130):
        if now.tick >= EPISODE_TICKS:
            ticks_per_s = rates.ticks_per_s(now.running_s + 0.9 / pace_hz)
            traffic = rates.traffic(now, ticks_per_s)
            assert ticks_per_s == pytest.approx(pace_hz)
            assert traffic["wire_bytes"] == now.tick // EPISODE_TICKS * BURST_BYTES
            for figures in (traffic, traffic["kinds"]["experience"], *traffic["links"]):
                expected = BURST_BYTES / EPISODE_TICKS * pace_hz
                assert figures["wire_bytes_per_s"] == pytest.approx(expected)


def test_the_pace_follows_a_change_at_once_and_a_hold_up_soon():
    *_, (rates, _, now) = played([100] * 300 + [5] * 2)
    assert rates.ticks_per_s(now.running_s) == pytest.approx(5)
    assert rates.ticks_per_s(now.running_s + 5) == 0
    assert rates.traffic(now, 0)["wire_bytes_per_s"] == 0


def test_a_topic_that_starts_late_counts_as_silent_before():
    curve = Curve(training_ticks=10**6)
    rates = Rates(Reading(0, 0.0, 0, {}), LANES, 1e-3, curve)
    accounts = reading(EPISODE_TICKS, 0, 0).accounts
    for tick in range(1, 2 * TRAINING_POINTS + 1):  # one burst, in the second half of a point
        rates.add(Reading(tick, tick, 0, accounts if tick > 1 else {}), ends_episode=True)
    columns = over_the_run(curve)
    assert columns["experience_wire_bytes_per_step"][0] == BURST_BYTES / (2 * LANES)


def test_thinning_keeps_rates_true_when_the_pace_varies():
    paces_hz = ([4] * EPISODE_TICKS + [20] * EPISODE_TICKS) * TRAINING_POINTS
    *_, (_, curve, _) = played(paces_hz)
    columns = over_the_run(curve)
    assert len(columns["tick"]) == TRAINING_POINTS
    # Two bursts in 5 + 1 s. The mean of the two rates would be 3,600.
    np.testing.assert_allclose(columns["experience_wire_bytes_per_s"], 2 * BURST_BYTES / 6)
    np.testing.assert_allclose(columns["wire_bytes_per_step"], BURST_BYTES / EPISODE_TICKS / LANES)
