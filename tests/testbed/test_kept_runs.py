"""Run folders that earlier releases made. Each was made twice: `finished`, and `stopped` midway."""

import json
import shutil

import numpy as np
import pytest

from fogran import __version__
from fogran.emulator.run import Run
from fogran.errors import InputError
from fogran.experiments.evaluate import evaluate
from fogran.experiments.report.compare import report
from fogran.experiments.run import resume
from fogran.runtime.tensors import weights_of
from fogran.scenario.load import load
from fogran.storage.checkpoints import FORMAT
from fogran.storage.folder import RunFolder
from fogran.storage.state import unpack_state
from fogran.wire.ledger import DROPS, MESSAGES, PAYLOAD, WIRE, Fate
from fogran.wire.overhead import total
from support import DATA, kept_plugins, modelled, play, run_here

KEPT = sorted(str(path.parent.relative_to(DATA)) for path in DATA.glob("format-*/*/finished"))
OLD = [name for name in KEPT if name.startswith(("format-1/", "format-2/"))]
# The delay now includes the links' own, and the loss is a mean of each node's mean.
REDEFINED = {"delay_s", "loss"}


@pytest.fixture(scope="module", autouse=True)
def plugins():
    with kept_plugins():
        yield


@pytest.fixture
def twins(kept, tmp_path):
    path = shutil.copytree(DATA / kept, tmp_path / "kept")
    return RunFolder(path / "finished"), RunFolder(path / "stopped")


def saved(folder):
    """The newest checkpoint, as it was written."""
    return {name: unpack_state(blob) for name, blob in folder.checkpoints.latest().parts.items()}


def opened(folder):
    """The run at its checkpoint, and its nodes' seats."""
    run, nodes = run_here(folder)
    run.schedule.start(run._records.load())
    return run, {name: each.node.seats[0] for name, each in nodes.items()}


def assert_every_byte_is_booked(run):
    for account, table in run.schedule.transit.accounts().items():
        ends = table[[Fate.DELIVERED, Fate.IN_FLIGHT, *DROPS]].sum(axis=0)
        assert ends[: PAYLOAD + 1].tolist() == table[Fate.SENT, : PAYLOAD + 1].tolist(), account


@pytest.mark.parametrize("kept", KEPT)
def test_a_finished_run_gives_the_figures_that_it_gave(kept, twins):
    finished, _ = twins
    scores, now = finished.scores()["learner"], evaluate(finished.path).measures
    if kept in OLD and "delay_s" in scores:  # which left out the links' own delay and loss
        assert not (now["delay_s"] < scores.pop("delay_s") * (1 - 1e-9)).any()
    for measure, values in scores.items():
        assert now[measure] == pytest.approx(values, nan_ok=True), measure


@pytest.mark.parametrize("kept", KEPT)
def test_a_stopped_run_ends_as_its_twin_did(kept, twins, tmp_path):
    finished, stopped = twins
    before = stopped.metrics()
    # The same settings, given to this release, still find the unfinished run.
    again = load(shutil.copy(stopped.path / "scenario.toml", tmp_path))
    assert RunFolder.continue_under(stopped.path.parent, again).path == stopped.path
    resumed = resume(stopped.path)
    assert resumed.summary["resumed_from_step"] == before[-1]["step"]
    # Not the digest: another processor may round differently.
    for ours, theirs in zip(resumed.metrics(), finished.metrics(), strict=True):
        for name in theirs.keys() - (REDEFINED if kept in OLD else set()):
            assert ours[name] == pytest.approx(theirs[name], rel=1e-3, nan_ok=True), name
    assert resumed.summary["updates_by_agent"] == finished.summary["updates_by_agent"]
    # There, the tuples that follow are chosen from the usable ones alone, and rounded by column.
    tolerance = 1e-2 if kept == "format-2/association" else 1e-4
    for node, weights in finished.weights().items():
        for name in weights.keys() - {"$memory"}:
            assert resumed.weights()[node][name] == pytest.approx(weights[name], abs=tolerance)


@pytest.mark.parametrize("kept", ["format-1/association", "format-1/subchannels"])
def test_a_report_names_both_releases(twins, tmp_path):
    finished, stopped = twins
    page = report([finished.path, resume(stopped.path).path], tmp_path / "report").read_text()
    assert f"0.1.0, finished by {__version__}" in page


@pytest.mark.parametrize(("version", "fit_steps"), [(1, 0), (2, 32_000)])
def test_an_old_scenario_loads_as_it_was_trained(version, fit_steps):
    path = DATA / f"format-{version}/association/finished"
    for trained in (RunFolder(path).scenario, load(path / "replay.toml")):
        assert (trained.train.fit_steps, trained.train.network) == (fit_steps, "mlp")


def assert_same_adam(optimiser, old):
    states = [optimiser.state[each] for each in optimiser.param_groups[0]["params"]]
    assert all(each["step"] == old["steps"] for each in states)
    for ours, theirs in (("exp_avg", "mean"), ("exp_avg_sq", "square")):
        flat = [value for each in states for value in each[ours].flatten().tolist()]
        assert flat == old[theirs].tolist()


@pytest.mark.parametrize("kept", OLD)
def test_an_old_checkpoint_opens_whole(twins):
    same = np.testing.assert_equal
    old, (run, seats) = saved(twins[1]), opened(twins[1])
    for name, seat in seats.items():
        agent, theirs = seat.agent, old[name]["agent"]
        same(agent.weights(), old[name]["weights"])
        same(seat.port.state()["shapers"], old[name]["port"]["shapers"])
        if "learner" not in theirs:
            assert_same_adam(agent.optimiser, theirs["optimiser"])
            assert agent.updates == theirs["optimiser"]["steps"] > 0
            continue
        learner, exchanger = theirs["learner"], agent._exchanger.state()
        same(agent.replay.state(), learner["replay"])
        same((agent.rng.bit_generator.state, agent.updates), (learner["rng"], learner["updates"]))
        same(exchanger.pop("trajectory"), theirs["trajectory"])
        same(exchanger, {key: theirs["exchanger"][key] for key in exchanger})
        same(seat.store.state(), theirs["cache"])
        if "adam" in learner:
            same(weights_of(agent.target), learner["target"])
            assert_same_adam(agent.optimiser, learner["adam"])
            assert agent.fitted_at == learner.get("fitted_at", 0)
        else:
            same(agent.velocity, learner["velocity"])
    for name, fallback in run.schedule.fallbacks.items():
        same(fallback.weights, old.get(f"{name}.fallback", old[name])["weights"])
    accounts = run.schedule.transit.accounts().values()
    ledger = old["emulator"]["schedule"]["ledger"]
    for fate in (Fate.LOSS, Fate.NODE_LOST, Fate.QUEUE_FULL):
        count = ledger["totals"][ledger["keys"] & 0xFF == fate, MESSAGES].sum()
        assert sum(table[fate, MESSAGES] for table in accounts) == count
    assert_every_byte_is_booked(run)


@pytest.mark.parametrize("kept", ["format-2/one-step", "format-2/plug-in"])
def test_tuples_in_flight_arrive_as_they_did_in_the_twin(twins):
    finished, stopped = twins
    run, seats = opened(stopped)
    assert total(run.schedule.transit.accounts())["tuples_in_flight"] > 0
    before = {name: len(seat.agent.replay) for name, seat in seats.items()}
    for _ in range(4):  # until the last of them is due, and before any newer one is
        run.schedule.advance(run._world)
    for name, seat in seats.items():
        ours = seat.agent.replay.state()["rows"]
        theirs = saved(finished)[name]["agent"]["learner"]["replay"]["rows"][: len(ours)]
        assert len(ours) > before[name] and ours == pytest.approx(theirs, abs=1e-5)
    assert_every_byte_is_booked(run)


@pytest.mark.parametrize("kept", ["format-2/plug-in"])
def test_old_losses_are_billed_and_no_saving_is_claimed(twins):
    run, _ = opened(twins[1])
    tables = [each for key, each in run.schedule.transit.accounts().items() if "experience" in key]
    lost = sum(tables)[Fate.LOSS]
    assert lost[MESSAGES] and 60 < (lost[WIRE] - lost[PAYLOAD]) / lost[MESSAGES] < 90
    assert resume(twins[1].path).summary["exchange"]["usable_tuples_sent_if_all"] is None


@pytest.mark.parametrize("kept", ["format-1/association", "format-2/subchannels"])
def test_a_continued_folder_holds_checkpoints_of_both_formats(twins, tmp_path):
    stopped = twins[1]
    tick = saved(stopped)["emulator"]["schedule"]["tick"]
    unbroken = resume(shutil.copytree(stopped.path, tmp_path / "unbroken"))
    play(stopped, {tick: Run.stop})
    manifests = sorted(stopped.path.glob("checkpoints/*/manifest.json"))
    formats = [json.loads(each.read_text())["format"] for each in manifests]
    assert formats == [stopped.about["format"], FORMAT]
    torn = shutil.copytree(stopped.path, tmp_path / "torn")
    (torn / manifests[-1].relative_to(stopped.path)).unlink()
    for path in (stopped.path, torn):
        ours, theirs = (modelled(each.summary) for each in (resume(path), unbroken))
        assert ours | {"resumed_from_step": 0} == theirs | {"resumed_from_step": 0}


@pytest.mark.parametrize("kept", ["format-2/association"])
def test_a_checkpoint_of_a_later_format_is_refused(twins):
    manifest = max(twins[1].path.glob("checkpoints/*/manifest.json"))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer fogran"):
        resume(twins[1].path)


@pytest.mark.parametrize("kept", KEPT)
def test_a_finished_run_is_served_again_and_left_as_it_was(twins):
    def contents():
        return {path: path.read_bytes() for path in finished.path.rglob("[!.]*.*")}

    finished = twins[0]
    before, (run, _) = contents(), run_here(finished)
    advance, end = run.schedule.advance, finished.summary["ticks"] + 12

    def watched(world):
        run.controls.pace_hz = 0
        if run.schedule.tick == end:
            run.stop()
        return advance(world)

    run.schedule.advance = watched
    run.play(stay=True)
    assert run.schedule.tick == end + 1 and contents() == before
    assert_every_byte_is_booked(run)
