"""Which agent runs on each node of a scenario, and how the nodes are linked."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from fogran.errors import InputError, suggestion
from fogran.plugins import Kind, lookup, origins
from fogran.runtime.agent import Agent, Hub
from fogran.scenario.backhaul import HUB, Link, Links
from fogran.scenario.base import Scenario
from fogran.scenario.events import LinkEvent, NodeDown

if TYPE_CHECKING:
    from fogran.runtime.problem import Problem

EXTERNAL = "external"
_KINDS: tuple[Kind, ...] = ("agent", "learner")


class External(Agent):
    """Stands for an agent that the user runs, written against proto/."""

    def __init__(self) -> None:
        raise cannot_run([self.name])


def cannot_run(names: list[str]) -> InputError:
    return InputError(
        f"train.algorithm is {EXTERNAL!r} for {', '.join(names)}, which fogran cannot run itself: "
        "start the emulator and the other nodes with `fogran serve`, and let your own program join"
    )


class Team:
    def __init__(self, problem: "Problem", scenario: Scenario) -> None:
        self.problem, self.scenario = problem, scenario
        self.agent_names = scenario.agent_names
        self.algorithms = {
            name: scenario.train.algorithm_of(index) for index, name in enumerate(self.agent_names)
        }
        self.classes = {name: self._class(name) for name in scenario.train.algorithms}
        self.plays_alone = all(each.plays_alone for each in self.classes.values())
        self.hub = scenario.hub_name if self._hubs else None
        self.names = [*self.agent_names, self.hub] if self.hub else self.agent_names
        if self.hub:
            self.algorithms[self.hub] = next(iter(self._hubs))

    @cached_property
    def links(self) -> Links:
        """Every shaped link before any event, by the agents' numbers and HUB."""
        links, usual = self.problem.links(self.scenario), self.problem.hub_link(self.scenario)
        changes = self.scenario.hub.model_dump(exclude_none=True)
        if not self.hub or not (usual or changes):
            return links
        link = (usual or Link()).model_copy(update=changes)
        spokes = range(len(self.agent_names))
        return links | {ends: link for each in spokes for ends in ((each, HUB), (HUB, each))}

    def name_of(self, end: int | str) -> str:
        return self.agent_names[end] if isinstance(end, int) else self.scenario.hub_name

    def neighbours(self, name: str) -> list[str]:
        if name == self.hub:
            return self.agent_names
        index = self.agent_names.index(name)
        return [self.name_of(to) for at, to in self.links if at == index and to != HUB]

    def class_of(self, name: str) -> type[Agent] | type[Hub]:
        algorithm = self.algorithms[name]
        return self._hubs[algorithm] if name == self.hub else self.classes[algorithm]

    def require_own(self) -> None:
        """For a launcher that starts every node."""
        if names := [name for name, each in self.algorithms.items() if each == EXTERNAL]:
            raise cannot_run(names)

    def label(self, outsiders: Collection[str]) -> str:
        """`train.label`, given the nodes that other programs have played."""
        played = (EXTERNAL if name in outsiders else self.algorithms[name] for name in self.names)
        return "+".join(dict.fromkeys(played))

    def who(self, name: str) -> str:
        """How an error names the code on this node."""
        algorithm = self.algorithms[name]
        return getattr(self.classes[algorithm], "_fogran_who", f"the agent {algorithm!r}")

    def settings_of(self, name: str) -> Any:
        model = self.classes[self.algorithms[name]].Settings
        chosen = self.scenario.algorithm.items()
        try:
            return model(**{key: value for key, value in chosen if key in model.model_fields})
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(["algorithm", *map(str, fault["loc"][:1])])
            reason = fault["msg"].removeprefix("Value error, ")
            stated = "" if isinstance(fault["input"], dict) else f" = {fault['input']!r:.80}"
            raise InputError(
                f"{key}{stated}: {reason[0].lower()}{reason[1:]}, for {self.who(name)}"
            ) from None

    def prepared(self) -> Scenario:
        scenario = self.scenario
        listed, count = scenario.train.algorithm, len(self.agent_names)
        if not isinstance(listed, str) and len(listed) != count:
            raise InputError(f"train.algorithm lists {len(listed)} agents for {count} nodes")
        if len(self._hubs) > 1:
            raise InputError(f"{' and '.join(self._hubs)} each need the hub, and a run has one")
        self.check_settings()
        self._check_events()
        filled: dict[str, Any] = {}
        clashing = set()
        for name in {algorithm: name for name, algorithm in self.algorithms.items()}.values():
            values = self.settings_of(name).model_dump(mode="json", exclude_none=True)
            clashing |= {
                key for key in values if filled.setdefault(key, values[key]) != values[key]
            }
        # Two agents may give one key different defaults. It then stays unset, and each has its own.
        stored = {key: value for key, value in filled.items() if key not in clashing}
        scenario = scenario.model_copy(update={"algorithm": stored})
        for agent in self.classes.values():
            agent.check(scenario)
        return scenario

    @cached_property
    def _hubs(self) -> dict[str, type[Hub]]:
        return {name: agent.Hub for name, agent in self.classes.items() if agent.Hub}

    def _class(self, algorithm: str) -> type[Agent]:
        problem = self.scenario.problem
        built_in = {**self.problem.agents(), EXTERNAL: External}
        plugins = {name: kind for kind in _KINDS for name in origins(kind)}
        if algorithm in built_in:
            return built_in[algorithm]
        if algorithm not in plugins:
            raise InputError(
                f"unknown algorithm {algorithm!r}; {suggestion(algorithm, [*built_in, *plugins])} "
                "(a plug-in must be loaded: --plugin FILE.py)"
            )
        agent = lookup(plugins[algorithm], algorithm)
        if agent.problem not in (None, problem):
            raise InputError(f"{agent._fogran_who} is for {agent.problem}, not {problem}")
        return agent

    def check_settings(self) -> None:
        """Raise InputError for an `algorithm.*` key or value that no agent takes."""
        known = [key for each in self.classes.values() for key in each.Settings.model_fields]
        for key in self.scenario.algorithm:
            if key not in known:
                hint = suggestion(key, known) if known else "it has no settings"
                who = " or ".join(dict.fromkeys(map(self.who, self.agent_names)))
                raise InputError(f"unknown key {'algorithm.' + key!r} for {who}; {hint}")
        for name in self.agent_names:
            self.settings_of(name)

    def _check_events(self) -> None:
        for event in self.scenario.events:
            if isinstance(event, NodeDown) and event.node not in self.names:
                lacking = f"names {event.node!r}, but this algorithm has no hub"
            elif isinstance(event, LinkEvent) and (event.source, event.target) not in self.links:
                lacking = "changes a link to a hub, but this run has no such shaped link"
            else:
                continue
            raise InputError(f"the event at tick {event.tick} {lacking}")
