"""Runs that are stopped at a chosen tick, and compared with unbroken ones."""

from fogran.emulator.run import Run
from fogran.rest.access import Access
from fogran.runtime.problem import team_of
from fogran.storage.folder import RunFolder
from fogran.testbed.inproc import DirectTransport
from fogran.testbed.roles import hosted_node
from support import modelled


def stopped(path, scenario, *ticks):
    """Stops at the end of each of these ticks' episodes, and resumes in between."""
    folder = RunFolder.create(path, scenario)
    for tick in ticks:
        _play_until(folder, tick)
    assert not folder.finished
    return path


def _play_until(folder, tick):
    nodes = {name: hosted_node(name, Access()) for name in team_of(folder.scenario).names}
    run = Run(folder, DirectTransport(nodes), Access().testbed)
    advance = run.schedule.advance

    def watched(world):
        if run.schedule.tick == tick:
            run.stop()
        return advance(world)

    run.schedule.advance = watched
    run.play(stay=False)


def assert_same_run(resumed, unbroken):
    assert resumed.summary["resumed_from_step"]
    assert modelled(resumed.summary) | {"resumed_from_step": None} == modelled(unbroken.summary)
    assert (resumed.path / "metrics.csv").read_text() == (unbroken.path / "metrics.csv").read_text()
