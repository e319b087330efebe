"""Seeded kills and pauses of a testbed's own nodes: `python -m benchmarks.chaos --help`.

Each function raises AssertionError at the first thing that goes wrong, and else gives its figures.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from fogran.client import ApiError, Client
from fogran.experiments.run import resume, run
from fogran.scenario.load import load, to_toml
from fogran.storage.folder import RunFolder
from fogran.testbed import launcher

DEADLINE_S = 2  # after which a paused FAP counts as down
HANG_S = 180
SMALL = {
    "network.ues": 6,
    "content.cache_size": 1,
    "backhaul.delay_s": 0.002,
    "backhaul.loss": 0.05,
    "exchange.strategy": "all",
    "exchange.codec": "float32",
    "train.observation": "paper",  # it holds a channel gain, so no two tuples are alike
    "train.returns": "one-step",
    "train.lanes": 2,
    "train.hidden": [8],
    "train.batch": 16,
    "train.update_steps": 2,
    "train.replay_steps": 100,
    "evaluation.snapshots": 4,
    "evaluation.check_snapshots": 4,
}


class Processes:
    def __init__(self, testbed):
        self._testbed, self._seen = testbed, set()

    def act(self, name, action):
        pids = self._testbed.pids()
        self._seen |= {psutil.Process(pid) for pid in pids.values()}
        numbers = {"kill": signal.SIGKILL, "pause": signal.SIGSTOP, "unpause": signal.SIGCONT}
        os.kill(pids[name], numbers[action])

    def orphans(self):
        return [process for process in self._seen if process.is_running()]


class Containers:
    def __init__(self, testbed):
        import docker

        self._id, self._engine = testbed.id, docker.from_env()

    def act(self, name, action):
        getattr(self._engine.containers.get(f"fogran-{self._id}-{name}"), action)()

    def orphans(self):
        return self._engine.containers.list(
            all=True, filters={"label": f"fogran.testbed={self._id}"}
        )


def chaos(folder, mode, faults, seed=0):
    """After each fault the clock must go on, every node come back, and the ledger balance."""
    rng, done, slowest_s = random.Random(seed), Counter(), 0.0
    endless = {"train.steps": 10**9, "runtime.pace_hz": 12, "runtime.checkpoint_episodes": 2}
    scenario = load("default", SMALL | endless | {"runtime.deadline_s": DEADLINE_S})
    testbed = launcher.testbed_for(
        mode, launcher.Launch(RunFolder.create(folder, scenario), 0, True)
    )
    nodes = (Processes if mode == "processes" else Containers)(testbed)
    try:
        testbed.start()
        with Client(testbed.url) as client:
            _until_sound(testbed, client)
            for _ in range(faults):
                name = rng.choice([*scenario.agent_names * 3, "emulator", "cloud", "console"])
                action = rng.choice(["kill", "kill", "pause"])
                time.sleep(rng.uniform(0, 0.2))
                nodes.act(name, action)
                if action == "pause":
                    time.sleep(rng.uniform(0.1, 1.5 * DEADLINE_S))
                    nodes.act(name, "unpause")
                started_s = time.monotonic()
                overhead = _until_sound(testbed, client)
                slowest_s = max(slowest_s, time.monotonic() - started_s)
                done[f"{action} {name.partition('-')[0]}"] += 1
            recorded = len(client.history().happenings)
    finally:
        testbed.stop()
    assert not nodes.orphans(), nodes.orphans()
    return {
        "faults": dict(done),
        "recorded": recorded,
        "slowest_recovery_s": slowest_s,
        "tuples_sent": overhead.tuples_sent,
        "tuples_dropped": overhead.tuples_dropped_by_cause,
    }


def _until_sound(testbed, client):
    deadline, first_step = time.monotonic() + HANG_S, None
    while time.monotonic() < deadline:
        assert not testbed.wait(0.3), "the emulator ended"
        try:
            status = client.status()
            if status.state != "training" or not all(node.alive for node in status.nodes):
                first_step = None
            elif first_step is None or status.step < first_step:
                first_step = status.step
            elif status.step > first_step:
                return _audit(client)
        except ApiError:
            first_step = None
    raise AssertionError(f"no recovery within {HANG_S} s")


def _audit(client):
    overhead = client.overhead()
    for link in overhead.links:
        assert (
            link.tuples_sent == link.tuples_delivered + link.tuples_dropped + link.tuples_in_flight
        ), link
        assert (
            link.messages_sent
            == link.messages_delivered + link.messages_dropped + link.messages_in_flight
        ), link
    for fap in client.faps():
        held = [json.dumps(each) for each in client.replay(fap.index, samples=1000).samples]
        assert len(held) == len(set(held)), f"{fap.name} holds a tuple twice"
    return overhead


def kill_and_resume(folder, kills, seed=0):
    """SIGKILL a whole testbed at a random moment, resume it, and compare with the unbroken run."""
    rng, folder = random.Random(seed), Path(folder)
    # A checkpoint after every episode, so that many kills fall in the middle of one.
    scenario = load("default", SMALL | {"train.steps": 1200, "runtime.checkpoint_episodes": 1})
    unbroken, resumed_from = run(scenario, folder / "unbroken"), []
    (folder / "scenario.toml").write_text(to_toml(scenario), encoding="utf-8")
    for number in range(kills):
        out = folder / f"killed-{number}"
        command = [
            sys.executable,
            "-m",
            "fogran",
            "run",
            folder / "scenario.toml",
            "--mode=processes",
            "--out",
            out,
        ]
        moment = f"tick-{rng.randrange(0, 500):012d}"
        with subprocess.Popen(
            command, start_new_session=True, stdout=subprocess.DEVNULL
        ) as process:
            deadline = time.monotonic() + HANG_S
            while not any(path.name >= moment for path in out.glob("checkpoints/*")):
                if process.poll() is not None or time.monotonic() > deadline:
                    break
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 0.05))
            os.killpg(process.pid, signal.SIGSTOP)  # or it plays on while its family is listed
            family = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGKILL)
        psutil.wait_procs(family, 2)
        assert not RunFolder(out).finished, "the kill came too late"
        resumed = resume(out)
        assert resumed.summary["digest"] == unbroken.summary["digest"], out
        assert (out / "metrics.csv").read_bytes() == (unbroken.path / "metrics.csv").read_bytes(), (
            out
        )
        resumed_from.append(resumed.summary["resumed_from_step"])
    return {"same_digest": len(resumed_from), "resumed_from_steps": resumed_from}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["processes", "docker", "resume"])
    parser.add_argument("count", type=int, help="how many faults")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.what == "resume":
            print(json.dumps(kill_and_resume(scratch, given.count, given.seed)))
        else:
            print(json.dumps(chaos(Path(scratch) / "run", given.what, given.count, given.seed)))
