"""How much the dashboard slows training: `python -m benchmarks.dashboard --help`.

One testbed of processes trains at full speed throughout. Blocks with no page, with open pages and
with a stalled browser take turns, and each block is compared with its round's block without a page.
"""

import argparse
import json
import shutil
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from fogran.client import Client
from fogran.scenario.load import load
from fogran.statistics import estimate
from fogran.storage.folder import RunFolder
from fogran.testbed import launcher

BLOCK_S = 4  # a whole number of the page's refreshes
SETTLE_S = 0.5  # loading a page is paid once, and is left out
START_DEADLINE_S = 180


def measure(faps=3, pages=1, rounds=5, view="overview") -> dict:
    """Each slowdown is a share of the pace without a page, with its 95% interval over rounds."""
    settings = {"network.faps": faps, "train.steps": 10**10, "runtime.checkpoint_episodes": 0}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = RunFolder.create(Path(scratch, "run"), load("default", settings))
        testbed = launcher.testbed_for("processes", launcher.Launch(folder, 0, stay=True))
        try:
            testbed.start()
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            tabs = [browser.new_page(viewport={"width": 1280, "height": 720}) for _ in range(pages)]
            with Client(testbed.url) as client:
                _wait_for_training(testbed, client)
                played = [_round(client, tabs, view, number % 2) for number in range(rounds)]
        finally:
            testbed.stop()
    return {
        "faps": faps,
        "pages": pages,
        "ticks_per_s": estimate([each["none"] for each in played]),
        "open_slowdown": estimate([1 - each["open"] / each["none"] for each in played]),
        "stalled_slowdown": estimate([1 - each["stalled"] / each["none"] for each in played]),
        "browser_cores": estimate([each["browser_cores"] for each in played]),
    }


def _wait_for_training(testbed, client):
    deadline_s = time.monotonic() + START_DEADLINE_S
    # The baselines are scored beside the first ticks, which slows them.
    while not ((status := testbed.status()) and status.step and client.history().references):
        assert not testbed.wait(0.5) and time.monotonic() < deadline_s, "training did not start"


def _round(client, tabs, view, page_first):
    """The order alternates, so that a drift in the pace favours neither side."""
    result = {} if page_first else {"none": _ticks_per_s(client)}
    for tab in tabs:
        tab.goto(f"{client.url}/#{view}")
        tab.wait_for_selector(f"#{view}-view")
    time.sleep(SETTLE_S)
    chromium = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
    cpu_s = _cpu_s(chromium)
    result["open"] = _ticks_per_s(client)
    result["browser_cores"] = (_cpu_s(chromium) - cpu_s) / BLOCK_S
    with _suspended(chromium):
        result["stalled"] = _ticks_per_s(client)
    for tab in tabs:
        tab.goto("about:blank")
    time.sleep(SETTLE_S)
    return result | ({"none": _ticks_per_s(client)} if page_first else {})


def _ticks_per_s(client):
    # A control answers with the exact tick, where the status may be a moment old.
    first, started_s = client.pace(0), time.monotonic()
    time.sleep(BLOCK_S)
    return (client.pace(0) - first) / (time.monotonic() - started_s)


def _each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # Chromium's helpers come and go
            yield action(process)


def _cpu_s(processes):
    return sum(_each(processes, lambda process: sum(process.cpu_times()[:2])))


@contextmanager
def _suspended(processes):
    try:
        list(_each(processes, psutil.Process.suspend))
        yield
    finally:
        list(_each(processes, psutil.Process.resume))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faps", type=int, default=3)
    parser.add_argument("--pages", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="Each takes about 14 s.")
    parser.add_argument("--view", default="overview")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
