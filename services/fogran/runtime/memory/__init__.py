"""All that an agent holds, as checkpoint state, and back into a new agent. Nothing is pickled.

Values go back in place where the new agent has their like, and what shared memory before still
does. What cannot be saved, such as a function or a file, is left as `__init__` makes it. If that
differs from what the old agent held, restoring fails and says so.
"""

from fogran.arrays import State
from fogran.runtime.agent import FROM_CONTEXT, Participant
from fogran.runtime.memory.restoring import Restorer
from fogran.runtime.memory.saving import Saver, members_of


def capture(agent: Participant) -> State:
    members = {
        name: value
        for name, value in members_of(agent).items()
        if not (name in FROM_CONTEXT and value is getattr(agent._context, name, None))
        and name != "_fogran_arguments"
    }
    return {"own": agent.state(), "held": Saver(agent).members(members)}


def recall(agent: Participant, saved: State, scoring: bool = False) -> None:
    """For `scoring`, torch modules are put in evaluation mode."""
    agent.restore(saved["own"])
    # An agent that saves state of its own answers for what cannot be restored here.
    Restorer(agent, strict=not saved["own"], scoring=scoring).members(agent, saved["held"], "self")
