"""The two halves of the learner that a scenario asks for."""

from collections.abc import Callable

from torch import nn

from fogran.arrays import Array
from fogran.learning.devices import prepare_torch
from fogran.learning.mixing.counterfactual import DenseCounterfactual, PooledCounterfactual
from fogran.learning.mixing.joint import DenseJoint, PooledJoint, StateValue
from fogran.learning.mixing.mixers import Qmix, Qtran, QtranAlt, Vdn
from fogran.problems.subchannels.agents.heads import RankedHead, TableHead, all_actions
from fogran.problems.subchannels.agents.station import Trainer
from fogran.problems.subchannels.agents.ue import UeLearner, Wanted
from fogran.problems.subchannels.settings import FactorisedTraining, SubchannelScenario
from fogran.streams import stream


def wanted(algorithm: str, actions: Callable[[], Array]) -> Wanted:
    """`actions` lists all of one UE's actions, and is called only if they are needed."""
    return Wanted(
        observation=algorithm not in ("iql", "vdn"),
        greedy=algorithm in ("qtran", "qtran-alt"),
        actions=actions() if algorithm == "qtran-alt" else None,
    )


def wanted_in(scenario: SubchannelScenario) -> Wanted:
    return wanted(scenario.train.algorithm, lambda: all_actions(scenario.network.subchannels))


def ue_learner(scenario: SubchannelScenario, ue: int, device: str = "cpu") -> UeLearner:
    prepare_torch(scenario.train.model_copy(update={"device": device}))
    subchannels = scenario.network.subchannels
    is_table = scenario.head_name == "table"
    head = TableHead(all_actions(subchannels)) if is_table else RankedHead(subchannels)
    rng = stream(scenario.seed, "ue weights", ue)
    return UeLearner(
        scenario.features, scenario.train.hidden, head, wanted_in(scenario), rng, device
    )


def trainer(scenario: SubchannelScenario) -> Trainer:
    cell, train = scenario.network, scenario.train
    prepare_torch(train)
    central = mixer(
        train, cell.ues, cell.subchannels, scenario.features, wanted_in(scenario).actions
    )
    return Trainer(central, stream(scenario.seed, "station weights"), train.device)


def mixer(
    train: FactorisedTraining, ues: int, subchannels: int, features: int, actions: Array | None
) -> nn.Module:
    hidden = train.station_hidden
    if train.algorithm == "vdn":
        return Vdn()
    if train.algorithm == "qmix":
        return Qmix(ues, features, hidden)
    sizes, pooled = (ues, subchannels, features, hidden), train.joint == "pooled"
    rest = StateValue(features, hidden), train.lambda_opt, train.lambda_nopt
    if train.algorithm == "qtran":
        return Qtran((PooledJoint if pooled else DenseJoint)(*sizes), *rest)
    assert actions is not None
    return QtranAlt(
        (PooledCounterfactual if pooled else DenseCounterfactual)(*sizes), *rest, actions
    )
