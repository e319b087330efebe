"""When a FAP's learner makes its first update, as `train` schedules it."""

import math

from fogran.errors import InputError
from fogran.problems.association.settings.training import Training


def first_update_tick(train: Training, episode_ticks: int, training_ticks: int) -> int:
    """Raises InputError, saying what to change, if training ends before it."""
    lanes, steps = train.lanes, training_ticks * train.lanes
    # A tuple is complete once its return is known, and is learned from in the next tick.
    tuples_tick = episode_ticks if train.returns == "episode" else 1
    ready_tick = max(tuples_tick, -(-train.warmup_steps // lanes) - 1)
    periods = math.floor(ready_tick * lanes / train.update_steps)
    first_tick = max(ready_tick, math.ceil((periods + 1) * train.update_steps / lanes) - 1)
    if first_tick < training_ticks:
        return first_tick
    if tuples_tick >= training_ticks:
        cause = (
            f"one episode of {lanes:,} lanes × {episode_ticks:,} UEs uses up all {steps:,} steps "
            "before there is anything to learn from; lower train.lanes"
        )
    elif ready_tick >= training_ticks:
        cause = f"its {steps:,} steps end during the warm-up; lower train.warmup_steps"
    else:
        cause = f"its {steps:,} steps end before an update is due; lower train.update_steps"
    raise InputError(
        f"this run would make no update: {cause}, "
        f"or raise train.steps well above {first_tick * lanes:,}"
    )
