import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogran.learning.batch import Batch
from fogran.learning.sharing import Offer, SendSurprising, SendWithinBudget
from fogran.scenario.backhaul import Exchange
from fogran.wire.generated.wire_pb2 import Parcel
from fogran.wire.ledger import Kind
from fogran.wire.overhead import total
from fogran.wire.port import Arrival
from support import ONE_STEP, Rig, assert_balanced, tiny

LEARNERS = pytest.mark.parametrize("learner", [{}, ONE_STEP], ids=["episode", "one-step"])
SHARING = ["all", "random", "td-error", "budget"]


def tuples(rig, holder, source):
    samples = rig.agent(holder).learner.replay_summary(10**4)["samples"]
    return [repr(each) for each in samples if each["source"] == source]


@LEARNERS
@pytest.mark.parametrize("strategy", SHARING)
@pytest.mark.parametrize(
    "link", [{}, {"backhaul.delay_s": 0.013}, {"backhaul.jitter_s": 0.01, "backhaul.loss": 0.3}]
)
def test_a_received_tuple_is_the_senders_own_with_its_reward(learner, strategy, link):
    rig = Rig(tiny(learner, link, {"exchange.strategy": strategy})).play()
    received = tuples(rig, holder=1, source=0)
    assert received and set(received) <= set(tuples(rig, holder=0, source=0))
    causes = total(rig.accounts())["tuples_dropped_by_cause"]
    assert causes["malformed"] == causes["stale"] == 0


def test_returns_are_the_discounted_sum_of_the_rewards_to_come():
    random_play = {"train.lanes": 1, "train.epsilon": [1, 1], "train.discount": 0.5}
    by_episode, by_step = (
        Rig(tiny(learner, random_play, {"train.warmup_steps": 99}))
        .play(6)
        .agent(0)
        .learner.replay_summary(99)
        for learner in ({}, ONE_STEP)
    )
    returns, rewards = (
        [each["reward"] for each in summary["samples"] if each["source"] == 0]
        for summary in (by_episode, by_step)
    )
    expected, running = [], 0.0
    for reward in rewards:  # newest first
        running = reward + 0.5 * running
        expected.append(running)
    assert any(rewards) and returns == pytest.approx(expected)


@LEARNERS
@pytest.mark.parametrize("strategy", SHARING)
def test_tuples_that_never_arrive_leave_an_independent_learner(learner, strategy):
    def digest(more):
        return Rig(tiny(learner, {"backhaul.loss": 1}, more)).play(24).digest()

    assert digest({"exchange.strategy": strategy}) == digest({"train.algorithm": "iddqn"})


def test_iddqn_is_ma_ddqn_without_exchange_and_with_as_many_updates():
    shared, none, alone = (
        Rig(tiny(more)).play()
        for more in ({}, {"exchange.strategy": "none"}, {"train.algorithm": "iddqn"})
    )
    assert none.digest() == alone.digest() != shared.digest()
    assert total(alone.accounts())["messages_sent"] == 0
    assert shared.agent(0).learner.updates == alone.agent(0).learner.updates > 0


def test_an_observation_crosses_a_sound_link_once():
    rig = Rig(tiny(ONE_STEP)).play()
    observation_bytes = 4 * len(rig.agent(0).features)
    traffic = total(rig.accounts())
    assert (
        observation_bytes
        < traffic["payload_bytes"] / traffic["tuples_sent"]
        < observation_bytes + 8
    )


@LEARNERS
@pytest.mark.parametrize("strategy", ["random", "td-error"])
def test_a_fraction_is_sent(learner, strategy):
    frozen = {"train.warmup_steps": 10**6, "exchange.strategy": strategy, "exchange.fraction": 0.3}
    sent = total(Rig(tiny(learner, frozen)).play(180).accounts())["tuples_sent"]
    assert sent / (6 * 4 * 180) == pytest.approx(0.3, abs=0.04)


@LEARNERS
@pytest.mark.parametrize("codec", ["float32", "int8+zstd"])
def test_a_budget_is_kept_and_mostly_used(learner, codec):
    budget = {"exchange.strategy": "budget", "exchange.budget_bps": 4e4, "exchange.codec": codec}
    used = total(Rig(tiny(learner, budget)).play(120).accounts())["offered_bytes"]
    allowed = 4e4 / 8 * 0.12 * 4 * 6  # seconds, lanes, links
    assert 0.75 * allowed < used <= allowed


@pytest.mark.parametrize("strategy", [SendSurprising, SendWithinBudget])
def test_the_most_surprising_tuples_are_chosen(strategy):
    surprise = np.array([0.1, 3, 0.2, 0.5, 2, 0.3, 0.0, 0.4], np.float32)
    offer = Offer(
        Batch(np.zeros((8, 1)), np.zeros(8), np.zeros(8)),
        1,
        1.0,
        lambda: surprise,
        lambda mask: 10 * mask.sum(),
    )
    chosen = strategy(Exchange(fraction=0.25, budget_bps=8 * 25), np.random.default_rng(0)).choose(
        offer
    )
    assert np.flatnonzero(chosen).tolist() == [1, 4]


@LEARNERS
def test_gossip_averages_the_models(learner):
    gossip = {
        "exchange.strategy": "weights",
        "exchange.weights_ticks": 3,
        "train.warmup_steps": 10**6,
    }
    rig = Rig(tiny(learner, gossip))
    for fap in range(3):
        own = rig.agent(fap).learner
        own.load_weights({name: np.full_like(each, fap**2) for name, each in own.weights().items()})
    for weights in rig.play(4).schedule.weights().values():
        assert all(np.allclose(each, 5 / 3) for each in weights.values())
    assert total(rig.accounts(), [Kind.WEIGHTS])["messages_delivered"] == 6
    assert total(rig.accounts())["tuples_sent"] == 0


def test_tuples_older_than_the_reward_memory_are_counted_as_stale(monkeypatch):
    monkeypatch.setattr("fogran.problems.association.agents.trajectory.HORIZON_TICKS", 1)
    traffic = total(Rig(tiny({"backhaul.delay_s": 0.04})).play().accounts())
    assert traffic["tuples_dropped_by_cause"]["stale"] > 0 == traffic["tuples_delivered"]


def test_a_tuple_that_is_not_finite_is_dropped_and_counted():
    rig = Rig(tiny({"train.warmup_steps": 10**6})).play(2)
    steps = rig.agent(0)._trajectory._steps
    steps[0] = np.full_like(steps[0][0], np.nan), steps[0][1]
    traffic = total(rig.play(6).accounts())
    assert traffic["tuples_dropped_by_cause"]["malformed"] == 2 * 24
    assert not tuples(rig, holder=1, source=0)
    assert_balanced(traffic)


@pytest.fixture(
    scope="module",
    params=[{"exchange.codec": "int8+zstd"}, ONE_STEP, {"exchange.strategy": "weights"}],
)
def real_parcels(request):
    more = {"content.cache_size": 1, "content.file_bits": 64, "exchange.weights_ticks": 6}
    rig = Rig(tiny(request.param, more, {"backhaul.delay_s": 1})).play(24)
    port = rig.agent(1)._port
    return rig, port, [arrival.parcel for arrival in port._held]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.integers(0, 99),
    st.lists(st.tuples(st.integers(0, 10**4), st.binary(max_size=3)), max_size=4),
)
def test_no_damage_to_a_parcel_crashes_a_fap(real_parcels, which, edits):
    rig, port, parcels = real_parcels
    original = parcels[which % len(parcels)]
    payload = bytearray(original.payload)
    for place, new in edits:
        start = place % (len(payload) if place % 2 else 24)
        payload[start : start + 1] = new
    port._held = [Arrival("fap-0", Parcel(kind=original.kind, payload=bytes(payload)))]
    booked = len(port._rows)
    rig.agent(1)._take_parcels()
    assert len(port._rows) > booked


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.binary(max_size=60))
def test_a_node_ignores_bytes_that_are_not_its_runs(real_parcels, data):
    node = real_parcels[0].nodes["fap-0"].node
    assert all(each.target == "emulator" for each in node.handle(b"\x08\x01" + data))
    assert node.tick == 23
