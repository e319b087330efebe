"""`fedavg`, `sparse-gossip` and `distil`, each against an answer that is known."""

import numpy as np
import pytest

from fogran.problems.association.agents.rounds import as_vector, shift
from fogran.wire.overhead import total
from support import Rig, tiny

LEARNING_TICKS = 20
TOPICS = "model", "sparse_weights", "q_values", "experience"
NETWORKS = {"sets": {}, "mlp": {"train.network": "mlp", "train.fit_steps": 0}}
EXACT = {"algorithm.codec": "float32", "algorithm.every_ticks": 10, "train.lanes": 8}


def trained(algorithm, *settings, ticks=LEARNING_TICKS):
    """A rig whose FAPs have learned, and from now on only share."""
    rig = Rig(tiny(EXACT, {"train.algorithm": algorithm, "train.steps": 10**5}, *settings))
    rig.play(ticks)
    agents = [rig.agent(fap) for fap in range(rig.scenario.network.faps)]
    for agent in agents:
        agent.update = lambda batch, learning_rate: 0.0
    return rig, agents


def vectors(agents):
    return np.array([as_vector(agent.online) for agent in agents])


@pytest.mark.parametrize("network", NETWORKS)
def test_fedavg_gives_every_fap_the_mean_weighted_by_experience(network):
    rig, agents = trained("fedavg", NETWORKS[network])
    before, tuples = vectors(agents), [agent.tuples for agent in agents]
    mean = sum(count * weights for count, weights in zip(tuples, before, strict=True)) / sum(tuples)
    assert abs(mean - before.mean(axis=0)).max() > 1e-4
    rig.play(4)
    assert abs(vectors(agents) - mean).max() < 1e-6


def test_fedavg_keeps_what_a_fap_learned_meanwhile_and_counts_no_late_round_twice():
    rig, agents = trained("fedavg", {"backhaul.delay_s": 0.012}, ticks=10)
    for agent in agents:
        agent.remember, agent.tuples = lambda *_, **__: None, agents[0].tuples
    rig.play(1)
    shift(agents[0].online, np.full_like(as_vector(agents[0].online), 3))
    assert len({agent.reported[1].tobytes() for agent in agents}) == 3
    rig.play(90)  # an answer takes over two rounds
    settled = vectors(agents)
    assert np.ptp(settled, axis=0).max() < 1e-5
    first = vectors([Rig(rig.scenario).agent(0)])
    assert (settled - first).mean() == pytest.approx(1, abs=0.05)


def test_fedavg_leaves_out_a_fap_whose_link_to_the_hub_is_cut():
    cut = {"kind": "link", "source": 2, "target": "hub", "up": False, "tick": 0}
    rig, agents = trained("fedavg", {"events": [cut], "algorithm.every_ticks": 20})
    before = vectors(agents)
    mean = np.average(before[:2], axis=0, weights=[agent.tuples for agent in agents[:2]])
    rig.play(14)
    after = vectors(agents)
    assert abs(after[:2] - mean).max() < 1e-6 and np.array_equal(after[2], before[2])


@pytest.mark.parametrize("topology", ["ring", "star"])
def test_error_feedback_loses_nothing_so_gossip_ends_at_the_plain_mean(topology):
    settings = {"network.faps": 4, "backhaul.topology": topology, "algorithm.every_ticks": 2}
    settings |= {"algorithm.fraction": 0.25, "backhaul.rate_bps": 1e12}  # no file delays a round
    rig, agents = trained("sparse-gossip", settings, ticks=8)
    rig.play(2)
    rng = np.random.default_rng(0)
    for agent in agents:
        shift(agent.online, rng.standard_normal(len(agent.public)).astype(np.float32))
    mean = vectors(agents).mean(axis=0)
    rig.play(2)
    assert abs(vectors(agents) - mean).max() > 1
    rig.play(130)
    assert abs(vectors(agents).mean(axis=0) - mean).max() < 1e-5
    assert abs(vectors(agents) - mean).max() < 0.01


def test_gossip_sends_the_largest_changes_and_feeds_rounding_back():
    rig, (agent, peer, _) = trained("sparse-gossip", {"algorithm.codec": "int8"}, ticks=19)
    public, weights = agent.public.copy(), as_vector(agent.online)
    rig.play(1)
    sent = agent.public != public
    assert 0.05 < sent.mean() < 0.11
    assert abs(weights - public)[sent].min() >= np.quantile(abs(weights - public), 0.88)
    assert not np.array_equal(agent.public[sent], weights[sent])
    rig.play(3)
    assert np.array_equal(peer.copies["fap-0"], agent.public)


@pytest.mark.parametrize("network", NETWORKS)
def test_distillation_moves_q_values_together(network):
    def spread(weight):
        settings = NETWORKS[network] | {"algorithm.weight": weight}
        settings |= {"algorithm.every_ticks": 3, "algorithm.codec": "int8+zstd"}
        _, agents = trained("distil", settings, ticks=60)
        views = agents[0].replay.distinct(100, np.random.default_rng(0)).observation
        return np.std([agent.q_values(views) for agent in agents], axis=0).mean()

    assert spread(10) < 0.5 * spread(0)


def test_a_lesson_pairs_each_view_with_its_own_values_when_messages_are_lost():
    settings = {"backhaul.loss": 0.4, "algorithm.every_ticks": 2, "algorithm.new_views": 3}
    rig, (teacher, pupil, _) = trained("distil", settings, ticks=12)
    rig.play(40)
    lesson = pupil.lessons["fap-0"]
    assert 3 < len(lesson.q) < 3 * 16 and total(rig.accounts())["messages_dropped"]
    assert np.allclose(lesson.q, teacher.q_values(lesson.views), atol=1e-4)


@pytest.mark.parametrize("algorithm", ["fedavg", "sparse-gossip", "distil"])
def test_it_makes_the_updates_of_iddqn_and_sends_nothing_to_one(algorithm):
    rig, agents = trained([algorithm, algorithm, "iddqn"])
    assert agents[0].updates == agents[2].updates > 0
    ends = {end for *link, topic in rig.accounts() for end in link if topic in TOPICS}
    assert ends - {"hub"} == {"fap-0", "fap-1"}
