import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fogran
from fogran.learning.batch import Batch
from fogran.learning.sharing import Offer, SendSurprising, SendWithinBudget
from fogran.plugins import registry
from fogran.scenario.backhaul import Exchange
from fogran.wire.generated.wire_pb2 import Parcel
from fogran.wire.overhead import total
from fogran.wire.port import Arrival
from support import ONE_STEP, Rig
from support import tiny as tiny_default

LEARNERS = pytest.mark.parametrize("learner", [{}, ONE_STEP], ids=["episode", "one-step"])
SHARING = ["all", "random", "td-error", "budget"]


def tiny(*overrides):
    return tiny_default({"train.network": "mlp"}, *overrides)


def tuples(rig, holder, source):
    samples = rig.agent(holder).replay_summary(10**4)["samples"]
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
        .replay_summary(99)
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
    assert shared.agent(0).updates == alone.agent(0).updates > 0


@pytest.mark.parametrize(("learner", "observations"), [({}, 1), (ONE_STEP, 2 - 1 / 6)])
def test_a_tuple_costs_its_observations_and_little_else(learner, observations):
    rig = Rig(tiny(learner, {"train.lanes": 32, "train.warmup_steps": 10**6})).play(13)
    traffic, observation_bytes = total(rig.accounts()), observations * 4 * rig.agent(0).inputs
    assert 0 < traffic["payload_bytes"] / traffic["tuples_sent"] - observation_bytes < 8


def test_all_and_a_fraction_of_one_send_the_same_usable_tuples():
    whole = {"exchange.fraction": 1.0, "network.ues": 16, "train.steps": 640}
    rigs = [Rig(tiny(whole, {"exchange.strategy": name})).play() for name in SHARING[:3]]
    sent = {total(rig.accounts())["tuples_sent"] for rig in rigs}
    assert len({rig.digest() for rig in rigs}) == 1
    assert sent == {rig.schedule.logbook.usable_tuples for rig in rigs}
    assert 0 < sent.pop() < 0.8 * 3 * 2 * 640  # the rest had no choice
    learner = rigs[0].agent(1)
    received = [each for each in learner.replay_summary(10**4)["samples"] if each["source"] != 1]
    assert learner.has_choice(np.array([each["observation"] for each in received])).all()


def test_the_summary_counts_usable_tuples_over_the_links_that_exist(tmp_path):
    line = {"backhaul.topology": "line", "train.shortlist": False, "exchange.strategy": "random"}
    exchange = fogran.run(tiny(line), out=tmp_path / "run").summary["exchange"]
    assert exchange["usable_tuples_sent_if_all"] == 4 * 240 > exchange["tuples_sent"] > 0
    assert exchange["paper"]["tuples_per_step"] == 6


@pytest.mark.parametrize("strategy", ["all", "weights"])
def test_nothing_goes_to_a_neighbour_that_cannot_use_it(strategy):
    mixed = {"train.algorithm": ["ma-ddqn", "ma-ddqn", "iddqn"], "exchange.strategy": strategy}
    rig = Rig(tiny(mixed, {"train.shortlist": False})).play()
    used = {key[:2] for key in rig.accounts() if key[2] in ("experience", "weights")}
    assert used == {("fap-0", "fap-1"), ("fap-1", "fap-0")}
    assert rig.schedule.logbook.usable_tuples == 2 * 240


def test_int8_keeps_a_plug_ins_small_features_beside_a_large_one(monkeypatch):
    fogran.plugins.names("observation")
    monkeypatch.setitem(
        registry._registered, "observation", {**registry._registered["observation"]}
    )
    monkeypatch.setattr(registry, "_origins", {**registry._origins})

    @fogran.register("observation", "lopsided")
    class Lopsided:
        features = ("one", "minus one", "small", "large")

        def __call__(self, episode):
            return np.tile(np.float32([1, -1, 0.7, 200]), (3, len(episode.snapshots), 1))

    rig = Rig(tiny({"train.observation": "lopsided", "exchange.codec": "int8"})).play(8)
    samples = rig.agent(1).replay_summary(99)["samples"]
    received = np.array([each["observation"] for each in samples if each["source"] == 0])
    assert len(received) == 24
    np.testing.assert_allclose(received, np.tile([1, -1, 0.7, 200], (24, 1)), rtol=0.005)


@LEARNERS
@pytest.mark.parametrize("strategy", ["random", "td-error"])
def test_a_fraction_is_sent(learner, strategy):
    frozen = {"train.warmup_steps": 10**6, "exchange.strategy": strategy, "exchange.fraction": 0.3}
    rig = Rig(tiny(learner, frozen)).play(180)
    share = total(rig.accounts())["tuples_sent"] / rig.schedule.logbook.usable_tuples
    assert share == pytest.approx(0.3, abs=0.04)


@LEARNERS
@pytest.mark.parametrize("codec", ["float32", "int8+zstd"])
def test_a_budget_is_kept_and_mostly_used(learner, codec):
    budget = {"exchange.strategy": "budget", "exchange.budget_bps": 1e5, "exchange.codec": codec}
    used = total(Rig(tiny(learner, budget, {"train.shortlist": False})).play(120).accounts())[
        "offered_bytes"
    ]
    allowed = 1e5 / 8 * 0.12 * 4 * 6  # seconds, lanes, links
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
        own = rig.agent(fap)
        own.load_weights({name: np.full_like(each, fap**2) for name, each in own.weights().items()})
    for weights in rig.play(4).schedule.weights().values():
        assert all(np.allclose(each, 5 / 3) for each in weights.values())
    assert total(rig.accounts(), "weights")["messages_delivered"] == 6
    assert total(rig.accounts())["tuples_sent"] == 0


def test_tuples_older_than_the_reward_memory_are_counted_as_stale(monkeypatch):
    monkeypatch.setattr("fogran.problems.association.agents.trajectory.HORIZON_TICKS", 1)
    traffic = total(Rig(tiny({"backhaul.delay_s": 0.04})).play().accounts())
    assert traffic["tuples_dropped_by_cause"]["stale"] > 0 == traffic["tuples_delivered"]


@pytest.fixture(
    scope="module",
    params=[{"exchange.codec": "int8+zstd"}, ONE_STEP, {"exchange.strategy": "weights"}],
)
def real_parcels(request):
    more = {"content.cache_size": 1, "content.file_bits": 64, "exchange.weights_ticks": 6}
    rig = Rig(tiny(request.param, more, {"backhaul.delay_s": 1})).play(24)
    port = rig.nodes["fap-1"].node.seats[0].port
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
    booked = len(port._bookings)
    damaged = Arrival("fap-0", Parcel(topic=original.topic, payload=bytes(payload)))
    rig.nodes["fap-1"].node.seats[0]._take(damaged)
    assert len(port._bookings) > booked


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.binary(max_size=60))
def test_a_node_ignores_bytes_that_are_not_its_runs(real_parcels, data):
    node = real_parcels[0].nodes["fap-0"].node
    assert all(each.target == "emulator" for each in node.handle(b"\x08\x02" + data))
    assert node.tick == 23
