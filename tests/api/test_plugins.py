import json
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import fogran
from fogran import InputError, PluginError, plugins
from fogran.cli.main import app
from fogran.plugins import loading, registry
from fogran.problems.association.agents.built_in import AGENTS
from fogran.problems.association.policies import baselines
from fogran.runtime.problem import team_of
from support import Rig, online, tiny

EXAMPLES = Path(__file__).parents[2] / "examples"
LINEAR, UNUSUAL = EXAMPLES / "linear_learner.py", EXAMPLES / "unusual_strategy.py"
BOTH = {"train.algorithm": "linear", "exchange.strategy": "unusual"}
VOTING = """
@fogran.register("policy", "mine")
def mine(episode, rng):
    return np.full((episode.lanes, episode.faps), {})
"""
LEARNER = """
@fogran.register("learner", "mine")
class Mine(fogran.BaseLearner):
    def __init__(self, *given):
        super().__init__(*given)
        self.parameters["bias"] = np.zeros(2)
    def q_values(self, observation):
        return np.zeros((len(observation), 2))
    def update(self, batch, learning_rate):
        return 1.0
    def {}
"""
STRATEGY = """
@fogran.register("strategy", "mine")
class Mine(fogran.Strategy):
    def choose(self, offer):
        return np.ones(len(offer.batch), bool)
    def {}
"""
CACHE = """
from fogran.model.caches import Fixed
@fogran.register("cache", "mine")
class Mine(Fixed):
    held = (0,)
    def {}
"""
REWARD = 'fogran.register("reward", "mine")(lambda episode: {})'
OBSERVATION = """
@fogran.register("observation", "mine")
class Mine:
    features = ("a", "b")
    def __call__(self, episode):
        return {}
"""
KEYS = {
    LEARNER: "train.algorithm",
    STRATEGY: "exchange.strategy",
    CACHE: "content.policy",
    REWARD: "train.reward",
    OBSERVATION: "train.observation",
}


def served(policy, **options):
    return fogran.evaluate(policy, tiny(), **options).summary()["served_mean"]


def forget_plugins():
    for kind, name in registry._origins:
        del registry._registered[kind][name]
    registry._origins.clear()


@pytest.mark.parametrize(
    ("template", "code", "says"),
    [
        (LEARNER, "__init__(self, *given): 1 / 0", "failed in __init__.*ZeroDivisionError"),
        (LEARNER, "__init__(self, *given): pass", "failed in __init__.*'replay'"),
        (LEARNER, "update(self, *given): self.q_values(None)", "in update\n.*in q_values\n"),
        (LEARNER, "update(self, *given): return np.nan", "update gave NaN"),
        (LEARNER, "update(self, *given): pass", "update gave None, not a number"),
        (LEARNER, "remember(self, *given, own): raise SystemExit(3)", "remember.*SystemExit: 3"),
        (LEARNER, "q_values(self, seen): return seen[:, :1]", r"shape \((.), 1\), not \(\1, 2"),
        (LEARNER, "q_values(self, seen): return seen[:, :2] * np.nan", "q_values gave NaN"),
        (LEARNER, "act(self, seen, step): return [2] * 4", "2, not an action from 0 to 1"),
        (LEARNER, "weights(self): return {'w': [1]}", "weights gave something other"),
        (STRATEGY, "choose(self, offer): return np.arange(len(offer.batch))", "int64, not bool"),
        (STRATEGY, "choose(self, offer): return True", r"shape \(\), not \(\d+,\)"),
        (STRATEGY, "state(self): return {'seen': {1}}", r"set at state\['seen'\]"),
        (CACHE, "request(self, file): raise KeyError(file)", "failed in request.*KeyError"),
        (CACHE, "files(self): return range(4)", "4 files, more than the cache's size of 3"),
        (REWARD, "np.full(episode.lanes, 1e300 if episode.t == 5 else 0)", "NaN or infinity"),
        (REWARD, "1.0", r"shape \(\), not \(1,\)"),
        (OBSERVATION, "np.zeros((3, episode.lanes, 5))", r"not \(3, 1, 2\)"),
        (OBSERVATION, "np.full((3, episode.lanes, 2), np.nan if episode.t else 0)", "NaN"),
        (VOTING, "0.5", "0.5, not True or False"),
    ],
)
def test_a_fault_names_the_plugin_and_shows_none_of_our_frames(
    plugin, tmp_path, template, code, says
):
    path = plugin(template.format(code))
    settings = {KEYS[template]: "mine"} if template in KEYS else {}
    with pytest.raises(PluginError, match=f"(?s){says}") as caught:
        fogran.run(tiny(settings), out=tmp_path / "run", plugins=path)
    message = str(caught.value)
    assert "'mine'" in message and str(path) in message
    assert str(Path(fogran.__file__).parent) not in message


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("def broken(:", "failed to load.*line 3.*SyntaxError"),
        (VOTING.format(True) + "import no_such_module", "line 7.*ModuleNotFoundError"),
        ('fogran.register("policy", "max-snr")(print)', "'max-snr' is a built-in name"),
        ('fogran.register("policy", "optimal")(print)', "'optimal' is a built-in name"),
        ('fogran.register("learner", "random")(int)', "'random' is a built-in name"),
        ('fogran.register("policy", "a/b")(print)', "cannot name a policy"),
        ('fogran.register("polcy", "mine")(print)', "did you mean 'policy'"),
        ('fogran.register("learner", "mine")(print)', "must be a class"),
        ('fogran.register("learner", "mine")(fogran.BaseLearner)', "lacks q_values, update"),
        ('fogran.register("observation", "mine")(lambda episode: 0)', "features"),
    ],
)
def test_a_file_that_cannot_load_registers_nothing(plugin, source, says):
    with pytest.raises(PluginError, match=f"(?s){says}") as caught:
        fogran.load_plugins(plugin(source))
    assert str(Path(fogran.__file__).parent) not in str(caught.value)
    assert "mine" not in plugins.names("policy")
    assert plugins.lookup("policy", "max-snr") is baselines.max_snr


def test_built_in_parts_are_not_wrapped():
    assert team_of(tiny({"train.network": "mlp"})).class_of("fap-0") is AGENTS["ma-ddqn"]


def test_a_file_runs_once_and_the_latest_load_wins(plugin, capsys):
    yes = plugin(VOTING.format(True) + "print('ran')", "yes.py")
    no = plugin(VOTING.format(False), "no.py")
    figures = [served("mine", plugins=files) for files in (yes, no, [yes, yes])]
    assert figures[0] == figures[2] > figures[1] == 0
    assert capsys.readouterr().out == "ran\n"
    with pytest.raises(PluginError, match="both register the policy 'mine'"):
        fogran.load_plugins([yes, no])
    assert served("mine", plugins=plugin(VOTING.format(False), "yes.py")) == 0


def test_a_file_imports_its_neighbours(plugin):
    plugin("", "lab/__init__.py")
    plugin("ANSWER = True", "lab/answers.py")
    path = plugin("from .answers import ANSWER" + VOTING.format("ANSWER"), "lab/rule.py")
    assert served("mine", plugins=path) > 0


def test_an_installed_package_is_loaded_by_a_command_but_not_by_rest_or_a_folder(plugin, tmp_path):
    plugin(STRATEGY.format("state(self): return {}") + VOTING.format(True), "lab_package.py")
    about = tmp_path / "lab-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[fogran.plugins]\nlab = lab_package\n")
    sys.path.append(str(tmp_path))
    loading._load_installed.cache_clear()

    with online(tmp_path / "run", tiny(), "inproc") as live:
        live.until(lambda: live.folder.finished)
        answer = live.http.post("exchange", json={"strategy": "mine"})
    assert answer.status_code == 422 and "unknown strategy" in answer.text
    assert fogran.load_run(tmp_path / "run").scenario and "lab_package" not in sys.modules

    result = CliRunner().invoke(app, ["eval", "mine", "--snapshots", "2", "--json"])
    assert json.loads(result.stdout)["served_mean"] > 0
    assert plugins.origins("strategy")["mine"].package == "lab"
    with pytest.raises(PluginError, match="taken by the package lab"):
        fogran.load_plugins(plugin(VOTING.format(False)))


def test_a_run_goes_on_to_the_same_digest_once_its_plugin_is_mended(plugin, tmp_path):
    source = UNUSUAL.read_text()
    failing = source.replace(
        "        reward = offer",
        "        self.calls = getattr(self, 'calls', 0) + 1\n"
        "        assert self.calls < 6\n        reward = offer",
    )
    scenario = tiny(BOTH, {"runtime.checkpoint_episodes": 2})
    with pytest.raises(PluginError, match="AssertionError"):
        fogran.run(scenario, out=tmp_path / "run", plugins=[LINEAR, plugin(failing)])
    forget_plugins()
    with pytest.raises(InputError, match=r"unknown algorithm 'linear'.*--plugin"):
        fogran.resume(tmp_path / "run")
    resumed = fogran.resume(tmp_path / "run", plugins=[LINEAR, plugin(source)])
    assert resumed.summary["resumed_from_step"] == 96
    assert resumed.summary["digest"] == Rig(resumed.scenario).play().digest()
    exchange = resumed.summary["exchange"]
    assert 0.15 < exchange["tuples_sent"] / exchange["usable_tuples_sent_if_all"] < 0.35


def test_a_plugin_policy_is_scored_beside_the_learner_which_must_be_trained_first(plugin, tmp_path):
    files = [LINEAR, UNUSUAL, plugin(VOTING.format(True))]
    run = fogran.run(tiny(BOTH), out=tmp_path / "run", plugins=files)
    assert run.scores()["mine"]["served"].mean() == served("mine")
    assert {"kind": "learner", "name": "linear", "source": LINEAR.name} in run.summary["plugins"]
    with pytest.raises(InputError, match="must be trained first"):
        fogran.evaluate("linear")
    forget_plugins()
    with pytest.raises(InputError, match="trained with the plug-in learner 'linear'"):
        fogran.evaluate(run)
    again = fogran.evaluate(run, plugins=LINEAR)  # the strategy is not needed to play
    np.testing.assert_array_equal(again.measures["served"], run.scores()["learner"]["served"])


def test_the_example_learner_finds_a_linear_rule():
    fogran.load_plugins(LINEAR)
    rng, train = np.random.default_rng(0), tiny({"train.batch": 64}).train
    learner = plugins.lookup("learner", "linear")(train, 3, rng, rng)
    seen, action = rng.uniform(-1, 1, (64, 3)), rng.integers(2, size=64)
    for _ in range(1000):
        learner.update(fogran.Batch(seen, action, action * seen[:, 1]), 0.01)
    np.testing.assert_allclose(learner.q_values(seen), seen[:, [1]] * [0, 1], atol=1e-3)


def test_a_learner_without_weights_is_warned_of(plugin, tmp_path):
    path = plugin(LEARNER.format("weights(self): return {}\n    load_weights = print"))
    with pytest.warns(UserWarning, match="scored as if untrained"):
        fogran.run(tiny({"train.algorithm": "mine"}), out=tmp_path / "run", plugins=path)


def test_a_learners_torch_module_is_scored_as_trained_or_refused(plugin, tmp_path):
    learning = """update(self, *_):
        self.__dict__.setdefault("net", torch.nn.Linear(1, 1)).bias.data[:] = 7
        return 1.0
    def q_values(self, observation):
        yes = self.net.bias.item() - 6 if "net" in vars(self) else 0
        return np.tile([0, yes], (len(observation), 1))
"""
    late = "import torch" + LEARNER.format(learning)
    early = late.replace('parameters["bias"] = np.zeros(2)', "net = torch.nn.Linear(1, 1)")
    scenario = tiny({"train.algorithm": "mine"})
    run = fogran.run(scenario, out=tmp_path / "early", plugins=plugin(early))
    assert run.summary["served_mean"] > 0
    with pytest.raises(PluginError, match=r"'mine'.* without its weights 'net\.bias'"):
        fogran.run(scenario, out=tmp_path / "late", plugins=plugin(late))
