"""Memory, open files and disk over a long `up`: `python -m benchmarks.soak --help`."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import psutil

from fogran.client import Client
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.testbed import launcher

SAMPLE_EVERY_S = 5


def soak(folder, times, serving_s):
    """Train `times` as long as `default` does, then serve, with a client reading all the while."""
    scenario = load("default", {"train.steps": times * load("default").train.steps})
    launch = launcher.Launch(RunFolder.create(folder, scenario), 0, True)
    testbed, samples = launcher.testbed_for("processes", launch), {"training": [], "serving": []}
    try:
        testbed.start()
        with Client(testbed.url) as client:
            while len(samples["serving"]) * SAMPLE_EVERY_S < serving_s:
                started_s = time.monotonic()
                assert not testbed.wait(SAMPLE_EVERY_S), "the emulator ended"
                status = testbed.status()
                if status and status.state in samples:
                    client.overhead(), client.history(), client.replay(0)
                    samples[status.state].append(_sample(testbed.pids().values(), folder))
                time.sleep(max(started_s + SAMPLE_EVERY_S - time.monotonic(), 0))
            assert not client.status().damaged
    finally:
        testbed.stop()
    return {stage: _peaks(each) for stage, each in samples.items()} | {
        "steps": launch.folder.summary["steps"],
        "served": launch.folder.summary["policies"]["learner"]["served"],
    }


def _sample(pids, folder):
    processes = [psutil.Process(pid) for pid in pids]
    disk_bytes = 0
    for path in Path(folder).rglob("*"):
        try:
            disk_bytes += path.stat().st_size
        except FileNotFoundError:  # a checkpoint was pruned meanwhile
            continue
    return {
        # Private memory, since a share of common pages would move with other programs.
        "private_mb": round(sum(each.memory_full_info().uss for each in processes) / 1e6),
        "open_files": sum(each.num_fds() for each in processes),
        "disk_mb": round(disk_bytes / 1e6),
    }


def _peaks(samples, parts=5):
    """The highest value in each fifth of the samples."""
    edges = [len(samples) * part // parts for part in range(parts + 1)]
    return {
        name: [
            max(each[name] for each in samples[edges[part] : edges[part + 1] + 1])
            for part in range(parts)
        ]
        for name in samples[0]
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10, help="the run's length, in default runs")
    parser.add_argument("--serving-minutes", type=float, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(soak(Path(scratch) / "run", given.times, 60 * given.serving_minutes)))
