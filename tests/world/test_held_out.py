"""A trained run is never scored on recorded data that it met in training."""

import numpy as np
import pytest

import fogran
from fogran.errors import InputError
from fogran.problems.association.snapshots.leaks import refuse_seen_data
from fogran.scenario.load import load
from support import TINY

RNG = np.random.default_rng(0)
CHANNELS = (RNG.normal(size=(60, 3, 6, 2, 2)) @ [1e-5, 1e-5j]).astype(np.complex128)
IDS = RNG.integers(40, size=3000)


def channels(path, channel, **settings):
    np.savez(path, channel=channel)
    radio = {f"radio.{name}": value for name, value in settings.items()}
    return load("default", TINY | {"radio.channels": path, "evaluation.snapshots": 40} | radio)


def trace(path, rows, **settings):
    lines = ["file,alias,user", *(f"{IDS[row]},x{IDS[row]},{row * row % 7}" for row in rows)]
    path.write_text("\n".join(lines))
    content = {f"content.{name}": value for name, value in settings.items()}
    return load("default", {"content.trace": path} | content)


def refused(trained, scored):
    try:
        refuse_seen_data(trained, scored)
    except InputError as error:
        return "training or checks" in str(error)
    return False


@pytest.mark.parametrize(
    ("channel", "held_out", "leaks"),
    [
        (CHANNELS[:40], 0.2, False),
        (CHANNELS[:40], 0.1, False),
        (CHANNELS[:40], 0.5, True),
        (CHANNELS[:40].astype(np.complex64), 0.5, True),
        (CHANNELS[:40, :, ::-1], 0.5, True),
        (CHANNELS[39::-1], 0.2, True),
        (CHANNELS[:30], 0.2, True),
        (CHANNELS, 0.4, False),
        (CHANNELS[40:], 0.5, False),
    ],
)
def test_channels_are_known_by_content(tmp_path, channel, held_out, leaks):
    trained = channels(tmp_path / "own.npz", CHANNELS[:40])
    assert refused(trained, channels(tmp_path / "other.npz", channel, held_out=held_out)) == leaks


@pytest.mark.parametrize(
    ("rows", "settings", "leaks"),
    [
        (range(500, 1500), {}, False),
        (range(500, 1500), {"held_out": 0.1, "policy": "lru", "warm_up": 900}, False),
        (range(500, 1500), {"held_out": 0.5, "policy": "lru", "warm_up": 0}, True),
        (range(500, 1500), {"held_out": 0.5, "trace_column": "user"}, True),
        (range(500, 1400), {"trace_column": "alias"}, True),
        (range(700, 1200), {}, True),
        (range(600), {}, True),
        (range(1000, 1500), {}, False),
        (range(3000), {}, False),
        (range(2000, 2600), {"held_out": 0.5}, False),
        ([*range(2000, 3000), *range(500, 600)], {}, True),
    ],
)
def test_traces_are_known_by_content(tmp_path, rows, settings, leaks):
    trained = trace(tmp_path / "own.csv", range(500, 1500))
    assert refused(trained, trace(tmp_path / "other.csv", rows, **settings)) == leaks


def test_a_run_is_refused_its_training_rows(tmp_path):
    trained = channels(tmp_path / "own.npz", CHANNELS[:40])
    run = fogran.run(trained, out=tmp_path / "run", mode="inproc")
    assert fogran.evaluate(run).summary()["served_mean"] == run.summary["served_mean"]
    with pytest.raises(InputError, match="12 of the 20 snapshots"):
        fogran.evaluate(run, channels(tmp_path / "copy.npz", CHANNELS[:40], held_out=0.5))
    whole = {"cached": np.ones((40, 3, 2), bool), "request": np.zeros((40, 6), int)}
    np.savez(tmp_path / "whole.npz", channel=CHANNELS[:40], **whole)
    with pytest.raises(InputError, match="32 of the 40 snapshots"):
        fogran.evaluate(run, snapshots=tmp_path / "whole.npz")
