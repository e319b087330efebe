"""Where a tick's CPU time goes, by sampling: a tracing profiler would inflate the small calls."""

import signal
import time
from collections import Counter

from benchmarks.harness import SMALL_NETWORK, Rig

CASES = {
    "`default`": ("default", {}, 20),
    "`paper`": ("paper", {}, 8),
    "`paper`, 64-64, batch 64": ("paper", SMALL_NETWORK, 40),
}
# A sample belongs to the innermost frame whose module starts with one of these.
PLACES = {
    "fogran.learning.networks": "networks and Adam",
    "fogran.learning.replay": "replay",
    "fogran.problems.association.agents.exchange": "making, packing and unpacking tuples",
    "fogran.problems.association.agents": "the learner's other work: targets, loss, exploration",
    "fogran.problems.association.features": "features",
    "fogran.problems.association.policies": "features",
    "fogran.problems": "the world: draws, admission, views",
    "fogran.model": "the world: draws, admission, views",
    "fogran.wire": "frames, links and ledger",
    "fogran": "schedule, barrier and files",
}


def shares(rig, episodes):
    samples, sampled_s = Counter(), time.process_time()

    def sample(number, frame):
        # Signals during a long native call come as one, so each weighs the time since the last.
        nonlocal sampled_s
        weight_s, sampled_s = time.process_time() - sampled_s, time.process_time()
        while frame and not frame.f_globals.get("__name__", "").startswith("fogran."):
            frame = frame.f_back
        if frame:
            module = frame.f_globals["__name__"]
            samples[next(PLACES[start] for start in PLACES if module.startswith(start))] += weight_s

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        rig.play(episodes)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {place: round(100 * samples[place] / samples.total()) for place in PLACES.values()}


def measure():
    columns = {
        name: shares(Rig(preset, settings).warm(), episodes)
        for name, (preset, settings, episodes) in CASES.items()
    }
    rows = [
        {"Per cent of a tick": place} | {name: each[place] for name, each in columns.items()}
        for place in dict.fromkeys(PLACES.values())
    ]
    return {"tables": {"profile": rows}}
