"""Makes the run folders that tests keep of a new format: `python tests/keep_format.py`.

Run it once, for the release that brings the format. Later releases must open them as they are.
"""

import sys
from pathlib import Path

from fogran.emulator.run import Run
from fogran.scenario.load import load
from fogran.storage.checkpoints import FORMAT
from fogran.storage.folder import RunFolder
from support import DATA, kept_plugins, play, tiny

ASSOCIATION = {
    "train.lanes": 2,
    "train.steps": 72,
    "train.hidden": [4],
    "content.file_bits": 256,
    "backhaul.delay_s": 0.003,
    "backhaul.loss": 0.1,
    "exchange.strategy": "td-error",
    "exchange.codec": "int8+zstd",
    "evaluation.snapshots": 8,
    "evaluation.every_steps": 24,
    "runtime.checkpoint_episodes": 2,
    "events": [{"kind": "down", "node": "fap-1", "tick": 14, "until": 22}],
}
SUBCHANNELS = {
    "network.ues": 2,
    "network.subchannels": 2,
    "train.lanes": 4,
    "train.steps": 48,
    "train.hidden": [4],
    "train.station_hidden": 4,
    "hub.delay_s": 0.002,
    "evaluation.snapshots": 8,
    "evaluation.check_snapshots": 4,
    "evaluation.every_steps": 16,
    "runtime.checkpoint_episodes": 6,
}


def keep(path):
    cases = {  # each with the tick at which its twin is stopped
        "association": (tiny(ASSOCIATION), 15),
        "agent": (tiny(ASSOCIATION, {"train.algorithm": "courier"}), 15),
        "subchannels": (load("qtran-5x5", SUBCHANNELS), 6),
    }
    path.mkdir()  # fails for a format that is already kept
    for name, (scenario, tick) in cases.items():
        for twin, at in (("finished", {}), ("stopped", {tick: Run.stop})):
            play(RunFolder.create(path / name / twin, scenario), at)
            for unwanted in ("log.jsonl", ".lock"):
                (path / name / twin / unwanted).unlink()


if __name__ == "__main__":
    with kept_plugins():
        keep(Path(sys.argv[1]) if sys.argv[1:] else DATA / f"format-{FORMAT}")
