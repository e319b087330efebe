"""Small scenarios, and testbeds that tests can drive and watch."""

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx

from fogran.emulator.run import Run
from fogran.plugins import registry
from fogran.plugins.loading import load_files
from fogran.rest.access import Access
from fogran.runtime.problem import team_of
from fogran.runtime.schedule import Schedule
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.testbed import launcher
from fogran.testbed.inproc import DirectTransport
from fogran.testbed.roles import hosted_node

DATA = Path(__file__).parent / "data"
TINY = {
    "network.ues": 6,
    "train.lanes": 4,
    "train.steps": 240,
    "train.hidden": [8],
    "train.batch": 16,
    "train.update_steps": 4,
    "train.warmup_steps": 0,
    "evaluation.snapshots": 4,
    "evaluation.check_snapshots": 4,
    "exchange.strategy": "all",
    "exchange.codec": "float32",
    "exchange.fraction": 0.25,
}
ONE_STEP = {"train.returns": "one-step", "train.discount": 0.9, "train.target_steps": 40}
ENDLESS = {"train.steps": 10**9, "runtime.pace_hz": 100}


def tiny(*overrides):
    """Three FAPs, and ten episodes of six ticks in four lanes."""
    settings = dict(TINY)
    for more in overrides:
        settings |= more
    return load("default", settings)


@contextmanager
def kept_plugins(files=None):
    """These files, or those of the kept run folders. Other tests never meet them."""
    for kind in registry._registered:
        registry.names(kind)
    parts = {kind: dict(each) for kind, each in registry._registered.items()}
    with patch.multiple(registry, _registered=parts, _origins=dict(registry._origins)):
        load_files(files or sorted(DATA.glob("plugins/*.py")))
        yield


def run_here(folder):
    """A run that has not started, and its nodes, all in this thread."""
    nodes = {name: hosted_node(name, Access()) for name in team_of(folder.scenario).names}
    return Run(folder, DirectTransport(nodes), Access().testbed), nodes


def play(folder, at):
    """Play in this thread, calling `at[tick](run)` before that tick."""
    run, _ = run_here(folder)
    advance = run.schedule.advance

    def watched(world):
        at.get(run.schedule.tick, lambda run: None)(run)
        return advance(world)

    run.schedule.advance = watched
    run.play(stay=False)
    return folder


class Rig:
    """The real schedule and nodes in this thread, advanced tick by tick."""

    def __init__(self, scenario):
        self.scenario = scenario
        team = team_of(scenario)
        self.world = team.problem.world(scenario)
        self.nodes = {name: hosted_node(name, Access()) for name in team.names}
        self.transport = DirectTransport(self.nodes)
        self.schedule = Schedule(team, self.transport, Access().testbed)
        self.schedule.start({})

    def play(self, ticks=None):
        for _ in range(ticks or self.scenario.training_ticks):
            self.schedule.advance(self.world)
        return self

    def agent(self, index):
        return self.nodes[f"fap-{index}"].node.seats[0].agent

    def accounts(self):
        return self.schedule.transit.accounts()

    def digest(self):
        return self.schedule.digest(self.schedule.weights())


def assert_balanced(figures):
    for unit in ("tuples", "messages"):
        ends = (figures[f"{unit}_{end}"] for end in ("delivered", "dropped", "in_flight"))
        assert figures[f"{unit}_sent"] == sum(ends), figures


class Online:
    """A started testbed, seen through its console."""

    def __init__(self, testbed):
        self.testbed, self.folder = testbed, testbed.launch.folder
        self.http = httpx.Client(base_url=f"{testbed.url}/api/v1", timeout=60, trust_env=False)

    def get(self, path, **params):
        return self.http.get(path, params=params).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body or None).raise_for_status().json()

    def until(self, condition, deadline_s=120):
        """Supervise the testbed until the condition gives something."""
        deadline = time.monotonic() + deadline_s
        while time.monotonic() < deadline:
            self.testbed.wait(0.05)
            try:
                if result := condition():
                    return result
            except httpx.HTTPError:
                pass
        raise TimeoutError("the testbed never met the condition")

    def until_ticks(self, more):
        step = self.until(lambda: self.get("status"))["step"]
        self.until(lambda: self.get("status")["step"] >= step + more)

    def node(self, name):
        return next(node for node in self.get("status")["nodes"] if node["name"] == name)

    def signal(self, name, number):
        pid = self.testbed.pids()[name]
        os.kill(pid, number)
        return pid


@contextmanager
def online(path, scenario, mode="processes", plugins=()):
    launch = launcher.Launch(RunFolder.create(path, scenario), 0, True, plugins)
    testbed = launcher.testbed_for(mode, launch)
    try:
        testbed.start()
        live = Online(testbed)
        with live.http:
            live.until(lambda: live.get("status")["step"])
            yield live
    finally:
        testbed.stop()


ROUGH = {
    "network.faps": 4,
    "content.cache_size": 1,
    "backhaul.topology": "ring",
    "backhaul.loss": 0.1,
    "backhaul.jitter_s": 0.003,
    "exchange.strategy": "td-error",
    "exchange.codec": "int8+zstd",
    "runtime.checkpoint_episodes": 2,
    "events": [
        {"kind": "down", "node": "fap-1", "tick": 15, "until": 27},
        {"kind": "partition", "faps": [0], "tick": 30, "until": 40},
        {"kind": "cloud-outage", "tick": 10, "until": 32},
        {"kind": "link", "source": 2, "target": 3, "rate_bps": 1e6, "tick": 8},
        {"kind": "exchange", "strategy": "weights", "weights_ticks": 2, "tick": 48},
    ],
}


def modelled(summary):
    """A summary without what is measured on the wall clock, or is the testbed's own traffic."""
    kept = json.loads(json.dumps(summary))
    del kept["train_wall_s"], kept["traffic"]["management"]
    for kind, traffic in [
        ("", kept["exchange"]),
        ("", kept["evaluation"]),
        *kept["evaluation"]["traffic"].items(),
        *kept["traffic"].items(),
    ]:
        del traffic["encode_cpu_s"], traffic["decode_cpu_s"]
        if kind in ("placement", "cloud_content"):
            del (
                traffic["socket_bytes"],
                traffic["wire_bytes"],
            )  # HTTP's headers, which inproc has none of
    return kept
