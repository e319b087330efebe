"""A result that is not what the run wrote gives no figure."""

import shutil
from pathlib import Path

import pytest

from fogran.errors import InputError
from fogran.experiments.evaluate import evaluate
from fogran.experiments.run import resume, run
from fogran.storage.folder import RunFolder
from support import tiny

READERS = {
    "policy.safetensors": lambda folder: evaluate(folder.path),
    "scores.npz": RunFolder.scores,
    "summary.json": lambda folder: folder.summary,
    "metrics.csv": RunFolder.metrics,
    "checks.csv": RunFolder.checks,
    "events.json": RunFolder.events,
    "ledger.csv": RunFolder.verify,
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(tiny({"evaluation.every_steps": 120}), tmp_path_factory.mktemp("whole"))


@pytest.fixture
def copy(whole, tmp_path):
    return Path(shutil.copytree(whole.path, tmp_path / "copy"))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("name", READERS)
def test_one_flipped_bit_is_found(copy, name):
    flip_a_bit(copy / name)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        READERS[name](RunFolder(copy))


@pytest.mark.parametrize("name", ["metrics.csv", "SHA256SUMS"])
def test_a_missing_file_is_not_taken_for_an_empty_one(copy, name):
    (copy / name).unlink()
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        RunFolder(copy).metrics()


def test_the_remedy_in_the_message_works(whole, copy):
    flip_a_bit(copy / "policy.safetensors")
    with pytest.raises(InputError, match=r"delete summary\.json and use `fogran resume`"):
        RunFolder(copy).weights()
    (copy / "summary.json").unlink()
    resume(copy).verify()
    policy = "policy.safetensors"
    assert (copy / policy).read_bytes() == (whole.path / policy).read_bytes()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("problem", ["association", "subchannels"])
def test_an_older_runs_policy_is_held_to_its_last_checkpoint(version, problem, tmp_path):
    kept = Path(__file__).parents[1] / "data" / f"format-{version}" / problem / "finished"
    flip_a_bit(shutil.copytree(kept, tmp_path / "kept") / "policy.safetensors")
    with pytest.raises(InputError, match="does not match the run's last checkpoint"):
        evaluate(tmp_path / "kept")
