"""How much memory an association run takes. It loads neither torch nor the compiled physics."""

from statistics import fmean

from fogran.learning.replay import MOST_PER_STEP
from fogran.problems.association.agents.trajectory import HORIZON_TICKS
from fogran.problems.association.features.rows import row_length
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.runtime.footprint import Footprint, network_bytes
from fogran.scenario.topology import load_topology

_FEATURES = 32  # `extended` has a few less; a plug-in's number is unknown until it is loaded
_EPISODE_TABLES = 24  # float64 [N, J, K], with a step's temporaries
_VIEW_TABLES = 3
_FITTED_ROWS = 4096
_SETS = 32  # of a decision, on average at most
_KEPT = 1.0  # under `sets`: tuples for each step, over the whole fog
_SCORES = 100  # policies × measures, for each evaluation snapshot

_WORLD = "episodes (train.lanes × network.faps × network.ues × network.antennas)"
_NETWORKS = "networks (train.hidden)"
_REPLAY = "replay (train.replay_steps, or train.lanes × network.ues if that is more)"


def footprint(scenario: AssociationScenario) -> Footprint:
    train, network, evaluation = scenario.train, scenario.network, scenario.evaluation
    faps, pairs = network.faps, network.faps * network.ues
    channel_bytes = 16 * network.most_antennas
    episode_bytes = pairs * (2 * channel_bytes + 8 * _EPISODE_TABLES)  # of one lane
    view_bytes = 8 * _VIEW_TABLES * pairs + channel_bytes * network.ues
    weights = network_bytes([_FEATURES, *train.hidden, 1 + train.actions])
    rows = max(train.batch, train.lanes, _FITTED_ROWS if train.fit_steps else 0)
    rows *= _SETS if train.network == "sets" else 1
    replay, unsent = _tuple_bytes(scenario)
    checked = evaluation.check_snapshots if evaluation.every_steps else 0
    content = scenario.content
    file_bytes = fmean(content.sizes_bits or (content.file_bits,)) / 8
    return Footprint(
        held={
            # The dashboard keeps the last episode while the next is played.
            _WORLD: train.lanes * (1.5 * episode_bytes + faps * view_bytes),
            # Online, target, gradient and Adam's two moments; the emulator scores a copy of all.
            _NETWORKS: faps * 2 * 5 * weights,
            "batches (train.batch × train.hidden)": faps * rows * 4 * 2 * sum(train.hidden),
            _REPLAY: faps * (replay + unsent),
            "caches (content.cache_size × file size)": faps * content.cache_size * file_bytes,
            "checks (evaluation.check_snapshots)": checked * episode_bytes,
            "scores (evaluation.snapshots)": 2 * 8 * _SCORES * evaluation.snapshots,
        },
        node_state={_NETWORKS: 5 * weights, _REPLAY: replay},
    )


def _peers_tuples_per_step(scenario: AssociationScenario) -> float:
    exchange, faps = scenario.exchange, scenario.network.faps
    if scenario.train.algorithm == "iddqn" or exchange.strategy in ("none", "weights"):
        return 0
    neighbours = 2 * len(load_topology(scenario.backhaul, faps).rates_bps) / faps
    return neighbours * (exchange.fraction if exchange.strategy in ("random", "td-error") else 1)


def _tuple_bytes(scenario: AssociationScenario) -> tuple[float, float]:
    """What one FAP keeps of its own and its peers' steps, and what is on the way there."""
    train, ticks = scenario.train, scenario.training_ticks
    one_step = train.returns == "one-step"
    row_bytes = 4 * (3 + _FEATURES) * (1 + one_step)
    at_once = train.lanes * (1 if one_step else scenario.episode_ticks)
    sources = min(1 + _peers_tuples_per_step(scenario), MOST_PER_STEP)
    window = min(max(train.replay_steps, at_once), ticks * train.lanes)
    returns = 4 * train.lanes * min(max(HORIZON_TICKS, 4 * scenario.episode_ticks), ticks)
    if train.network == "sets":
        row_bytes = 4 * (3 + row_length(scenario.network.most_antennas))
        sources *= _KEPT / scenario.network.faps if train.shortlist else 1
    return sources * window * row_bytes + returns, (1 + sources) * at_once * row_bytes
