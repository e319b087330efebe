import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from fogran.cli.main import main
from support import TINY, Rig, tiny

DATA = Path(__file__).parents[1] / "data"
SMALL = [f"--set={key}={json.dumps(value)}" for key, value in TINY.items()]


@pytest.fixture
def fogran(monkeypatch, capsys, tmp_path):
    """Run a command in this process; gives (exit code or error line, output)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fogran", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    return call


@pytest.mark.parametrize("file", ["snapshots.npz", "corners.npz"])
def test_eval_matches_the_reference_files(fogran, file):
    expected = np.load(DATA / file)
    assert fogran("eval", "given", "--snapshots", DATA / file, "--out", "given.npz")[0] == 0
    given = json.loads(fogran("eval", "given", "--snapshots", DATA / file, "--json")[1])
    assert given["feasible_share"] == expected["expected_feasible"].mean()
    assert "break a limit" in given["notes"][0]
    for name in ("sinr", "rate_bps", "delay_s", "power_w", "feasible"):
        np.testing.assert_allclose(
            np.load("given.npz")[name], expected[f"expected_{name}"], rtol=1e-6
        )
    for name in ("max-snr", "cache-greedy", "sumrate-greedy", "strongest-fap", "lookahead"):
        _, printed = fogran(
            "eval", name, "--snapshots", DATA / file, "--out", f"{name}.npz", "--json"
        )
        association = expected[f"expected_{name.replace('-', '_')}"]
        assert (np.load(f"{name}.npz")["association"] == association).all()
        assert json.loads(printed)["served_mean"] == association.any(1).sum(1).mean()


def test_a_run_ends_with_its_table_and_evaluates_at_another_size(fogran):
    code, printed = fogran("run", "--out", "run", "--optimum", *SMALL, "--set", "name=[red]mine")
    summary = json.loads(Path("run/summary.json").read_text())
    assert code == 0 and summary["scenario"] == "[red]mine"
    assert all(word in printed for word in ("ma-ddqn", "max-snr", "±", "100.0", summary["digest"]))
    assert "shares of it: the first 100" not in printed  # they rest on the run's 4 snapshots
    assert json.loads(fogran("eval", "run", "--json")[1])["served_mean"] == summary["served_mean"]
    larger = json.loads(
        fogran("eval", "run", "--json", "--set", "network.faps=5", "--snapshots", 3)[1]
    )
    assert (larger["faps"], larger["snapshots"]) == (5, 3)
    before = Path("run/summary.json").read_bytes()
    assert "already holds a run" in fogran("run", "--out", "run", *SMALL)[0]
    assert fogran("resume", "run")[0] == 0 and Path("run/summary.json").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            "run --out x --set network.fap=3",
            "unknown key 'network.fap'; did you mean 'network.faps'",
        ),
        ("run --out x --set netwrk.ues=3", "did you mean 'network.ues'"),
        ("run --out x --set lanes=3", "did you mean 'train.lanes'"),
        ("run --out x --set network.faps=0", "network.faps = 0"),
        ("run --out x --set backhaul.loss=nan", "backhaul.loss = nan"),
        ("run --out x --set content.cache_size=9", "cache_size"),
        ("run --out x --set exchange.strategy=al", "did you mean 'all'"),
        ("run --out x --set backhaul.topology=rnig", "ring"),
        ("run --out x --set train.lanes", "KEY=VALUE"),
        ("run --out x --set events=[{kind='down',node='fap-3',tick=1}]", "fap-0 to fap-2"),
        ("run papr --out x", "did you mean 'paper'"),
        ("run bad.toml --out x", "line 1"),
        ("run --out bad.toml/x", "cannot write"),
        ("eval max-sn", "did you mean 'max-snr'"),
        ("eval given", "needs --snapshots"),
        ("eval max-snr --snapshots nan.npz", "finite"),
        ("eval max-snr --snapshots flat.npz", "channel"),
        ("eval max-snr --out bad.toml", "already exists"),
        ("resume .", "not a run folder"),
        ("serve fap --name fap-0", "needs --emulator"),
        ("serve cloud --bind 0.0.0.0", "--private-network"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(fogran, arguments, words):
    Path("bad.toml").write_text("[network\n")
    good = {
        name: np.load(DATA / "snapshots.npz")[name] for name in ("channel", "cached", "request")
    }
    np.savez("nan.npz", **good | {"channel": good["channel"] * np.nan})
    np.savez("flat.npz", **good | {"channel": good["channel"][0]})
    line, _ = fogran(*arguments.split())
    assert line.startswith("error: ") and words in line and "\n" not in line
    assert sorted(os.listdir()) == ["bad.toml", "flat.npz", "nan.npz"]


@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_busy_port_is_named(fogran, mode):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"port {port} of 127.0.0.1: address already in use"
            in fogran("up", "--port", port, "--mode", mode, "--out", "x")[0]
        )
        code, printed = fogran("doctor", "--port", port)
    assert code == 1 and "FAIL port" in printed and "ok   versions" in printed and not os.listdir()


def test_every_preset_is_listed_and_loads_back_from_its_own_toml(fogran):
    names = [line.split()[0] for line in fogran("scenarios")[1].splitlines()]
    assert {"default", "paper", "paper-corrected", "nyc", "qtran-5x5", "qtran-6x6"} <= set(names)
    for name in names:
        Path("copy.toml").write_text(
            text := fogran("scenarios", name)[1], "utf-8-sig", newline="\r\n"
        )
        assert fogran("scenarios", "copy.toml")[1] == text


def test_help_loads_nothing_heavy():
    heavy = {"torch", "numpy", "fastapi", "pydantic"}
    probe = f"import sys, fogran.cli.main; print({heavy} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", probe], text=True, timeout=60) == "set()\n"
    )


def test_ctrl_c_checkpoints_and_leaves_no_process(fogran, tmp_path):
    longer = {"train.steps": 4 * 180}
    command = [
        sys.executable,
        "-m",
        "fogran",
        "up",
        "--port=0",
        *SMALL,
        "--set=train.steps=720",
        "--set=runtime.pace_hz=10",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as up:
        try:
            deadline = time.monotonic() + 180
            while not any(path.stat().st_size for path in tmp_path.glob("runs/*/metrics.csv")):
                assert up.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            family = psutil.Process(up.pid).children(recursive=True)
            os.killpg(up.pid, signal.SIGINT)  # as a terminal does
            printed = up.communicate(timeout=60)[0]
        finally:
            up.kill()
    assert "Dashboard at http://127.0.0.1:" in printed and "fogran resume runs/" in printed
    assert len(family) >= 6
    assert not [each for each in psutil.wait_procs(family, 10)[1] if each.status() != "zombie"]
    (folder,) = tmp_path.glob("runs/*")
    assert fogran("resume", folder)[0] == 0
    summary = json.loads((folder / "summary.json").read_text())
    assert (
        summary["resumed_from_step"] > 0 and summary["digest"] == Rig(tiny(longer)).play().digest()
    )
