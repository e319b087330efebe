"""The association problem's own values of `train.algorithm`."""

from fogran.arrays import Array
from fogran.problems.association.agents.distil import Distil
from fogran.problems.association.agents.dqn import DoubleDQN, IndependentDQN
from fogran.problems.association.agents.fedavg import FedAvg
from fogran.problems.association.agents.ippo import Ippo
from fogran.problems.association.agents.mappo import Mappo
from fogran.problems.association.agents.qmix import Qmix
from fogran.problems.association.agents.shared_csi import SharedCsi
from fogran.problems.association.agents.sparse_gossip import SparseGossip
from fogran.problems.association.agents.vdn import Vdn
from fogran.problems.association.game.view import View
from fogran.problems.association.policies.planner import planner_votes
from fogran.runtime.agent import Agent


class Planner(Agent):
    """The hand-written `planner`, run in the FAP. It learns nothing."""

    plays_alone = True

    def act(self, view: View) -> Array:
        return planner_votes(view)


AGENTS: dict[str, type[Agent]] = {
    "ma-ddqn": DoubleDQN,
    "iddqn": IndependentDQN,
    "fedavg": FedAvg,
    "sparse-gossip": SparseGossip,
    "distil": Distil,
    "ippo": Ippo,
    "mappo": Mappo,
    "vdn": Vdn,
    "qmix": Qmix,
    "planner": Planner,
    "shared-csi": SharedCsi,
}
