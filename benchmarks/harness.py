"""Clocks, and testbeds to hold them against."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

import fogran
from fogran.rest.access import Access
from fogran.runtime.problem import team_of
from fogran.runtime.schedule import Schedule
from fogran.testbed.inproc import DirectTransport
from fogran.testbed.roles import hosted_node

DEADLINE_S = 600
FOGRAN = str(Path(sys.executable).with_name("fogran"))
SMALL_NETWORK = {"train.hidden": [64, 64], "train.batch": 64}


def timed(work, clock=time.process_time):
    started_s = clock()
    work()
    return clock() - started_s


def interleaved(works, rounds, clock=time.process_time):
    """Each work's seconds in each round, after a round to warm up. The order alternates."""
    seconds = {name: [] for name in works}
    for round_ in range(rounds + 1):
        for name in list(works)[:: 1 if round_ % 2 else -1]:
            seconds[name].append(timed(works[name], clock))
    return {name: each[1:] for name, each in seconds.items()}


class Rig:
    """An `inproc` run's ticks in this thread: what `train_wall_s` covers, less checkpoints."""

    def __init__(self, preset, settings=None, seed=None):
        self.scenario = scenario = fogran.load_scenario(preset, settings, seed=seed)
        team = team_of(scenario)
        self.world = team.problem.world(scenario)
        self.nodes = {name: hosted_node(name, Access()) for name in team.names}
        self.schedule = Schedule(team, DirectTransport(self.nodes), Access().testbed)
        self.schedule.start({})

    def play(self, episodes=1):
        for _ in range(episodes * self.scenario.episode_ticks):
            self.schedule.advance(self.world)
        return self

    def warm(self):
        """Play on until the learners update."""
        episode_steps = self.scenario.episode_ticks * self.scenario.train.lanes
        return self.play(self.scenario.train.warmup_steps // episode_steps + 1)


def options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def command(*words, cwd=None):
    done = subprocess.run(
        [FOGRAN, *map(str, words)], capture_output=True, text=True, timeout=DEADLINE_S, cwd=cwd
    )
    if done.returncode:
        raise RuntimeError(f"fogran {words[0]} failed: {done.stderr}")


@contextmanager
def online(out, preset="default", settings=None):
    """`fogran up`, once it has played a tick: a client, its process, and the seconds that took."""
    with Access().listen() as probe:
        port = probe.getsockname()[1]
    words = [FOGRAN, "up", preset, "--port", str(port), "--out", out, *options(settings or {})]
    started_s = time.monotonic()
    process = psutil.Popen(words, stdout=subprocess.DEVNULL)
    try:
        with fogran.Client(f"http://127.0.0.1:{port}") as client:
            while not _has_ticked(client):
                if process.poll() is not None or time.monotonic() > started_s + DEADLINE_S:
                    raise RuntimeError(f"fogran up {preset} did not start")
                time.sleep(0.1)
            yield client, process, time.monotonic() - started_s
    finally:
        process.terminate()
        process.wait(DEADLINE_S)


def _has_ticked(client):
    try:
        return client.status().step > 0
    except fogran.FogranError:
        return False
