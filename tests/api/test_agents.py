"""`fogran.Agent`, used as docs/agents.md says."""

import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import fogran
from api.stopping import assert_same_run, stopped
from fogran import InputError, PluginError
from fogran.cli.main import app
from support import TINY, Rig, tiny

ROOT = Path(__file__).parents[2]
GOSSIP, TALKER = (ROOT / f"tests/plugins/{name}.py" for name in ("gossip", "talker"))
MINE = {"train.algorithm": "mine"}
AGENT = """
import torch
from torch import nn

@fogran.register("agent", "mine")
class Mine(fogran.Agent):
    class Settings(fogran.Settings):
        rate: float = 1.0
    def act(self, view):
        {}
        return view.trial.feasible
"""


def served(run, policy="learner"):
    return run.scores()[policy]["served"].tolist()


def command(*arguments, settings=()):
    options = [f"--set={key}={json.dumps(value)}" for key, value in dict(settings).items()]
    result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_gossip_runs_from_the_command_line(tmp_path):
    settings = TINY | {"train.algorithm": "gossip", "algorithm.threshold": 2}
    command("run", "--plugin", GOSSIP, "--out", tmp_path, settings=settings)
    run = fogran.load_run(tmp_path)
    stored = tomllib.loads((tmp_path / "scenario.toml").read_text())
    assert stored["algorithm"] == {"threshold": 2.0}
    assert all(0 < row["mean_load"] < 4 for row in run.metrics())
    loads = run.summary["traffic"]["loads"]
    assert loads["messages_sent"] == 60 * 6  # ticks, and directed links
    assert 4 * 8 < loads["payload_bytes"] / loads["messages_sent"] < 4 * 8 + 24
    assert run.summary["evaluation"]["traffic"]["loads"]["messages_sent"] >= 6 * 6
    again = json.loads(command("eval", tmp_path, "--plugin", GOSSIP, "--json"))
    assert again["served_mean"] == run.summary["served_mean"] > 0


def test_an_agents_setting_is_swept(tmp_path):
    scenario, grid = tiny({"train.algorithm": "gossip"}), {"algorithm.threshold": [1, 1e30]}
    results = fogran.sweep(scenario, out=tmp_path, grid=grid, seeds=1, workers=1, plugins=GOSSIP)
    low, high = (group.runs[0] for group in results)
    assert high.scenario.algorithm == {"threshold": 1e30}
    assert low.summary["served_mean"] > high.summary["served_mean"] == 0
    assert "algorithm.threshold" in results.table_path.read_text()
    with pytest.raises(InputError, match="did you mean 'threshold'"):
        fogran.sweep(scenario, out=tmp_path / "bad", grid={"algorithm.treshold": [1]}, workers=1)


def test_a_sparse_update_is_billed_for_what_it_holds(plugin, tmp_path):
    sending = """update = torch.randn(100_000)
        if self.training and view.t == 0:
            top = update.abs().topk(1000).indices
            self.send(self.neighbours, "dense", {"values": update})
            self.send(self.neighbours, "sparse", {"values": update[top], "indices": top.int()})"""
    scenario = tiny(MINE, {"train.steps": 24})
    run = fogran.run(scenario, out=tmp_path / "run", plugins=plugin(AGENT.format(sending)))
    dense, sparse = (run.summary["traffic"][topic] for topic in ("dense", "sparse"))
    assert dense["payload_bytes"] == pytest.approx(6 * 400_000, abs=6 * 50)
    assert sparse["payload_bytes"] == pytest.approx(6 * (4000 + 4000), abs=6 * 50)
    assert sparse["wire_bytes"] / dense["wire_bytes"] == pytest.approx(0.02, rel=0.05)


ROUGH_LINKS = {"backhaul.loss": 0.1, "backhaul.delay_s": 0.002, "hub.jitter_s": 0.003}
UES = {"train.steps": 240, "train.lanes": 4, "evaluation.snapshots": 10}
UES |= {"evaluation.check_snapshots": 4, "evaluation.optimum_snapshots": 0, "hub.delay_s": 0.002}


@pytest.mark.parametrize(
    ("preset", "settings"), [("default", TINY | ROUGH_LINKS), ("qtran-5x5", UES)]
)
def test_a_talking_torch_agent_resumes_exactly_and_in_any_mode(preset, settings, tmp_path):
    settings = settings | {"train.algorithm": "talker", "evaluation.every_steps": 96}
    run = fogran.run(preset, settings, out=tmp_path / "run", plugins=TALKER)
    first, *_, last = run.metrics()
    assert (
        np.isnan(first["late_bias"]) and np.isfinite([last["late_bias"], last["hub_reward"]]).all()
    )
    for traffic in (run.summary["traffic"], run.summary["evaluation"]["traffic"]):
        assert traffic["totals"]["messages_delivered"]
    np.testing.assert_equal(fogran.evaluate(run).measures, run.scores()["learner"])

    broken = stopped(tmp_path / "broken", run.scenario, 8, 40)
    assert_same_run(fogran.resume(broken, mode="processes"), run)
    unchecked = Rig(fogran.load_scenario(run.scenario, {"evaluation.every_steps": 0}))
    assert unchecked.play().digest() == run.summary["digest"]


def test_faps_may_run_different_agents(tmp_path):
    settings = {"train.algorithm": ["gossip", "ma-ddqn", "planner"], "algorithm.threshold": 1e30}
    settings |= {"train.network": "mlp"}
    run = fogran.run(tiny(settings), out=tmp_path / "run", plugins=GOSSIP)
    assert run.summary["traffic"]["loads"]["messages_sent"] == 60 * 2
    assert [count > 0 for count in run.summary["updates_by_agent"].values()] == [False, True, False]
    by_fap = fogran.evaluate(run).arrays["association"].sum(axis=(0, 2))
    assert by_fap[0] == 0 < by_fap[2]
    with pytest.raises(InputError, match="lists 2 agents for 3 nodes"):
        fogran.run(tiny({"train.algorithm": ["gossip", "planner"]}), out=tmp_path / "short")


def test_the_planner_as_an_agent_equals_its_row(tmp_path):
    settings = {"train.algorithm": "planner", "network.ues": 20, "evaluation.snapshots": 30}
    scores = fogran.run(tiny(settings, {"train.steps": 80}), out=tmp_path).scores()
    np.testing.assert_equal(scores["learner"], scores["planner"])


LEARNS_YES = """
import torch
from torch import nn

@fogran.register("agent", "mine")
class Mine({bases}):
    plays_alone = {alone}
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(1, 1)]
        self.layer = self.layers[0]
        self.layer.bias.data[:], self.table = -1, np.zeros(1)
    def act(self, view):
        training = self.training
        if isinstance(self, nn.Module):
            self.train(not training)
        assert self.training == training
        if training:
            self.layer.bias.data[:] = self.table[:] = 1
        return view.trial.feasible & (self.layer.bias.item() > 0) & (self.table > 0)
"""


@pytest.mark.parametrize(
    ("bases", "alone"),
    [
        ("fogran.Agent, nn.Module", False),
        ("nn.Module, fogran.Agent", False),
        ("fogran.Agent", True),
    ],
)
def test_an_agent_is_scored_with_all_that_it_has_learnt(plugin, tmp_path, bases, alone):
    path = plugin(LEARNS_YES.format(bases=bases, alone=alone))
    run = fogran.run(tiny(MINE, {"train.steps": 24}), out=tmp_path / "run", plugins=path)
    assert min(served(run)) > 0
    assert [1] in [each.tolist() for each in run.weights()["fap-0"].values()]


def test_objects_of_a_neighbouring_files_class_are_kept(plugin, tmp_path):
    plugin("class Tally:\n    count = 0", "tallies.py")
    source = AGENT.format("vars(self).setdefault('tally', Tally()).count += self.training")
    path = plugin("from tallies import Tally" + source.rstrip() + " & (self.tally.count == 6)")
    run = fogran.run(tiny(MINE, {"train.steps": 24}), out=tmp_path / "run", plugins=path)
    assert min(served(run)) > 0


PARTS = """
from torch import nn

@fogran.register("network", "thin")
def thin(train, inputs, rng):
    return nn.Sequential(nn.Linear(inputs, 5), nn.Tanh(), nn.Linear(5, train.actions))

@fogran.register("observation", "local")
class Local:
    features = ("load", "feasible")
    def from_view(self, view):
        return np.stack([view.load, view.trial.feasible], axis=1)

@fogran.register("observation", "whole")
class Whole:
    features = ("load", "feasible")
    def __call__(self, episode):
        return np.stack([Local().from_view(view) for view in episode.views()])

fogran.register("policy", "never")(lambda game, rng: np.zeros((game.lanes, game.faps), bool))
"""


def test_network_and_observation_plugins_and_which_rows_are_central(plugin, tmp_path):
    path, settings = plugin(PARTS), {"train.network": "thin"}
    local, whole = (
        fogran.run(tiny(settings, {"train.observation": name}), out=tmp_path / name, plugins=path)
        for name in ("local", "whole")
    )
    assert local.weights()["fap-0"]["0.weight"].shape == (5, 2) and local.summary["updates"]
    assert local.summary["digest"] == whole.summary["digest"]
    assert fogran.evaluate(local).measures["served"].tolist() == served(local)
    assert local.summary["central"] == ["never"]
    assert whole.summary["central"] == ["never", "learner"]
    assert re.search(r"never.*central", command("resume", local.path))


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("self.send('fap-7', 'a', {})", "'fap-7' is not a neighbour: fap-0 can send to fap-1"),
        ("self.send('fap-2', 'a', {})", "'fap-2' is not a neighbour"),
        ("self.send(self.name, 'a', {})", "'fap-0' is not a neighbour"),
        ("self.send(1, 'a', {})", "1 is not a neighbour"),
        ("self.send(self.hub, 'a', {})", "no hub"),
        ("self.send('fap-1', 'a', {'x': np.array([{}])})", "array of objects"),
        ("self.send('fap-1', 'a', {'x': [[1], [1, 2]]})", "array of objects"),
        ("self.send('fap-1', 'a', {'x': 'text'})", "numbers only"),
        ("self.send('fap-1', 'a', view.load)", "a dict of arrays"),
        ("self.send('fap-1', 'a', {'x': np.broadcast_to(0.0, 10**8)})", "over the limit"),
        ("self.send('fap-1', 'a', {'x': [1, np.nan]})", "NaN or infinity"),
        ("self.send('fap-1', 'a', {'x': torch.ones(1) / 0})", "NaN or infinity"),
        ("self.send('fap-1', 'a', {'x': [1e9]}, codec='float16')", "too large for float16"),
        ("self.send('fap-1', 'a', {}, codec='int9')", "did you mean 'int8'"),
        ("self.send('fap-1', 'a', {}, tuples=-1)", "tuples"),
        ("self.send('fap-1', 'control', {})", "the testbed's own"),
        ("self.send('fap-1', '=1+1', {})", "cannot name a topic"),
        ("self.log(loads=view.loads)", "not one number"),
        ("self.log(served=1)", "already a column"),
        ("return view.load[:1] > 0", r"act gave an array of shape \(1,\), not \(4,\)"),
        ("return None", "act gave None"),
        ("self.rule = abs", r"self\.rule cannot be restored"),
        ("Mine.learn = lambda self, step: float('nan')", "diverged"),
    ],
)
def test_misuse_names_the_plugin_and_the_cause(plugin, tmp_path, code, says):
    path = plugin(AGENT.format(code))
    scenario = tiny(MINE, {"backhaul.topology": "line", "train.steps": 24})
    with pytest.raises(PluginError, match=says) as caught:
        fogran.run(scenario, out=tmp_path / "run", plugins=path)
    assert f"plug-in agent 'mine' ({path})" in str(caught.value)


@pytest.mark.parametrize(
    ("key", "value", "says"),
    [
        ("rat", 1, "unknown key 'algorithm.rat'.*did you mean 'rate'"),
        ("rate", "fast", "algorithm.rate = 'fast': input should be a valid number"),
    ],
)
def test_a_bad_setting_names_the_plugin_and_leaves_no_folder(plugin, tmp_path, key, value, says):
    path, settings = plugin(AGENT.format("pass")), TINY | MINE | {f"algorithm.{key}": value}
    with pytest.raises(InputError, match=says) as caught:
        fogran.run("default", settings, out=tmp_path / "run", plugins=path)
    assert "plug-in agent 'mine'" in str(caught.value) and not (tmp_path / "run").exists()
    with pytest.raises(InputError, match=says):
        fogran.load_scenario("default", settings)
    with pytest.raises(InputError, match=f"algorithm.{key} = nan"):
        fogran.load_scenario("default", {f"algorithm.{key}": float("nan")})


def test_a_message_that_is_not_as_expected_is_counted_and_dropped(plugin, tmp_path):
    source = AGENT.format("self.send(self.neighbours, 'a', {'x': np.ones(1 + view.t % 2, 'f')})")
    path = plugin(source + "    def receive(self, message):\n        message.expect('x', (1,))")
    run = fogran.run(tiny(MINE, {"train.steps": 24}), out=tmp_path / "run", plugins=path)
    traffic = run.summary["traffic"]["a"]
    assert traffic["messages_delivered"] == 3 * 6  # the last tick's are still on their way
    assert traffic["messages_dropped_by_cause"]["malformed"] == 2 * 6


def test_the_example_learns_and_talks(tmp_path):
    settings = {"train.algorithm": "gradient-sharing", "train.steps": 20 * 32 * 50}
    settings |= {"train.lanes": 32, "evaluation.snapshots": 64, "evaluation.check_snapshots": 2}
    settings |= {"evaluation.every_steps": 0}
    path = ROOT / "examples/gradient_sharing.py"
    run = fogran.run("default", settings, out=tmp_path / "run", plugins=path)
    idle = fogran.run(
        "default", settings | {"algorithm.learning_rate": 0, "train.steps": 1}, out=tmp_path / "0"
    )
    assert run.metrics()[-1]["served"] > run.metrics()[0]["served"] + 1
    assert np.mean(served(run)) > np.mean(served(idle)) + 0.25
    assert run.summary["traffic"]["gradients"]["messages_delivered"] == 49 * 6
