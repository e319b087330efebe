import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogran.wire.ledger import PEER_CONTENT
from fogran.wire.overhead import figures, overhead, total
from fogran.wire.shaping import HEADER_BYTES
from support import ONE_STEP, Rig, assert_balanced
from support import tiny as tiny_default


def tiny(*overrides):
    return tiny_default({"train.network": "mlp"}, *overrides)


ticks = st.integers(0, 30)
faults = st.lists(
    st.one_of(
        st.builds(
            lambda fap, tick, span, phase: {
                "kind": "down",
                "node": f"fap-{fap}",
                "tick": tick,
                "until": tick + span,
                "phase": phase,
            },
            *(st.integers(0, 3), ticks, st.integers(1, 14), st.integers(0, 1)),
        ),
        st.builds(
            lambda tick, up: {"kind": "link", "source": 0, "target": 1, "tick": tick, "up": up},
            ticks,
            st.booleans(),
        ),
        st.builds(
            lambda tick: {"kind": "partition", "faps": [0, 3], "tick": tick, "until": tick + 9},
            ticks,
        ),
        st.builds(lambda tick: {"kind": "cloud-outage", "tick": tick, "until": tick + 9}, ticks),
    ),
    max_size=4,
)
networks = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 99),
        "network.faps": st.just(4),
        "content.cache_size": st.just(1),
        "backhaul.topology": st.sampled_from(["mesh", "ring", "line", "star"]),
        "backhaul.rate_bps": st.sampled_from([2e5, 1e7, 1e8]),
        "backhaul.delay_s": st.sampled_from([0, 0.004]),
        "backhaul.jitter_s": st.sampled_from([0, 0.005]),
        "backhaul.loss": st.sampled_from([0, 0.3]),
        "backhaul.burst": st.sampled_from([1, 3]),
        "backhaul.queue_bytes": st.sampled_from([700, 20_000, 10**6]),
        "exchange.strategy": st.sampled_from(["all", "random", "td-error", "budget", "weights"]),
        "exchange.weights_ticks": st.just(3),
        "train.returns": st.sampled_from(["episode", "one-step"]),
        "events": faults,
    }
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(networks)
def test_every_link_balances_at_every_tick(network):
    rig = Rig(tiny(network))
    for _ in range(42):
        for table in rig.play(1).accounts().values():
            assert_balanced(figures(table))


def test_the_papers_cost_is_met_exactly_and_the_receivers_agree():
    rig = Rig(tiny({"network.faps": 4, "train.shortlist": False})).play()
    traffic = total(rig.accounts())
    assert traffic["tuples_sent"] == 4 * 3 * 240
    buffers = [rig.agent(fap).replay_summary(0)["by_source"] for fap in range(4)]
    received = sum(
        count for fap, each in enumerate(buffers) for source, count in each.items() if source != fap
    )
    assert traffic["tuples_delivered"] == received == 4 * 3 * 216
    assert traffic["tuples_in_flight"] == 4 * 3 * 24


def link_figures(rig):
    links = overhead(rig.accounts(), rig.schedule.tick * 1e-3, 1)["links"]
    return {(each["source"], each["target"], each["kind"]): each for each in links}


def test_shaped_links_measure_as_they_are_set():
    slow_bps = 1e5
    changes = [
        {"source": 0, "target": 1, "both_ways": False, "delay_s": 0.02, "jitter_s": 0.01},
        {"source": 1, "target": 2, "both_ways": False, "loss": 0.25},
        {"source": 2, "target": 0, "both_ways": False, "rate_bps": slow_bps, "queue_bytes": 400},
    ]
    quiet = {"content.cache_size": 4, "train.warmup_steps": 10**6, "train.observation": "paper"}
    rig = Rig(tiny(ONE_STEP, quiet, {"backhaul.links": changes})).play(1200)
    links = link_figures(rig)
    late, lossy, slow, back = (
        links[f"fap-{a}", f"fap-{b}", "experience"] for a, b in ("01", "12", "20", "10")
    )
    assert late["transit_s"] == pytest.approx(0.025, abs=3e-4)
    assert late["age_s"] == pytest.approx(
        0.025 + 0.0015, abs=6e-4
    )  # a tick to end the step, half a tick to round
    assert lossy["messages_dropped_by_cause"]["loss"] / lossy["messages_sent"] == pytest.approx(
        0.25, abs=0.035
    )
    assert lossy["tuples_dropped"] == lossy["tuples_dropped_by_cause"]["loss"]
    assert lossy["delivered_bytes"] < lossy["payload_bytes"] == lossy["offered_bytes"]
    lane_bytes = (slow["delivered_bytes"] + HEADER_BYTES * slow["messages_delivered"]) / 4
    assert 8 * lane_bytes / 1.2 == pytest.approx(slow_bps, rel=0.04)
    assert slow["utilisation"] > 0.98 and slow["tuples_dropped_by_cause"]["queue_full"] > 0
    assert back["tuples_dropped"] == 0 and back["transit_s"] < 1e-4
    assert back["encode_cpu_s"] > 0 and back["decode_cpu_s"] > 0


def test_a_scheduled_cut_stops_a_link_and_moves_its_files_to_a_longer_route():
    cut = {"kind": "link", "source": 0, "target": 1}
    events = [cut | {"tick": 12, "up": False}, cut | {"tick": 36, "up": True}]
    rig = Rig(tiny({"events": events, "train.shortlist": False}))
    carried = [
        link_figures(rig.play(12))["fap-0", "fap-1", "experience"]["payload_bytes"]
        for _ in range(3)
    ]
    assert carried[0] == carried[1] == carried[2] > 0
    assert rig.world._episode.backhaul.path(0, 1) == [0, 2, 1]
    link = link_figures(rig.play(12))["fap-0", "fap-1", "experience"]
    assert link["payload_bytes"] > carried[0] and link["tuples_dropped_by_cause"]["link_down"] == 96


def test_learning_traffic_delays_files_that_share_its_queue():
    def queueing_s(strategy):
        settings = {
            "exchange.strategy": strategy,
            "content.cache_size": 2,
            "backhaul.rate_bps": 5e7,
        }
        first = {"network.ues": 2, "network.faps": 2, "runtime.tick_s": 0.1, "train.steps": 400}
        return total(Rig(tiny(settings, first)).play().accounts(), PEER_CONTENT)["queueing_s"]

    assert queueing_s("all") > queueing_s("none")


def test_files_cross_several_hops_intact():
    line = {"network.faps": 5, "backhaul.topology": "line", "content.cache_size": 1}
    rig = Rig(tiny(line)).play(125)
    files = rig.world.view()["deliveries"]
    assert min(files["local"], files["peer"], files["cloud"]) > 0
    assert files["local"] + files["peer"] + files["cloud"] == files["ordered"]
    assert total(rig.accounts(), PEER_CONTENT)["messages_delivered"] > files["peer"]


def test_damaged_bytes_in_a_cache_are_caught_by_their_hash():
    rig = Rig(tiny({"content.cache_size": 4})).play(1)
    for fap in range(3):
        contents = rig.nodes[f"fap-{fap}"].node.seats[0].store._contents
        contents.update({file: content[::-1] for file, content in contents.items()})
    files = rig.play(29).world.view()["deliveries"]
    assert files["corrupt"] == files["ordered"] > 0


def test_a_lost_message_costs_its_sender_as_much_as_one_that_arrives():
    frozen = {"train.warmup_steps": 10**6, "content.cache_size": 4}  # and no file needs a link
    sound, lossy, dead = (
        total(Rig(tiny(frozen, {"backhaul.loss": loss})).play().accounts()) for loss in (0, 0.5, 1)
    )
    for cost in ("wire_bytes", "payload_bytes", "busy_s"):
        assert sound[cost] == lossy[cost] == dead[cost] > 0
    assert sound["wire_bytes"] == sound["socket_bytes"] > lossy["socket_bytes"]
    assert lossy["socket_bytes"] > dead["socket_bytes"] == 0


def test_a_lost_file_is_sent_again_until_it_arrives_and_each_try_is_billed():
    lossy = {"content.cache_size": 1, "backhaul.loss": 0.4, "exchange.strategy": "none"}
    eager = {"train.warmup_steps": 10**6, "train.shortlist": False, "content.file_bits": 8000}
    rig = Rig(tiny(lossy, eager)).play(365)
    files, traffic = rig.world.view()["deliveries"], total(rig.accounts(), PEER_CONTENT)
    assert files["local"] + files["peer"] + files["cloud"] == files["ordered"]
    assert traffic["messages_delivered"] == files["peer"] > 50
    tries, lost = traffic["messages_sent"], traffic["messages_dropped_by_cause"]["loss"]
    assert tries == files["peer"] + lost and lost / tries == pytest.approx(0.4, abs=0.1)
    assert tries * 1000 < traffic["payload_bytes"] < tries * 1100
    assert traffic["wire_bytes"] > traffic["socket_bytes"] + lost * 1000


def shares_and_delays(settings):
    """Each link's busy share of the second episode, and the third's fetches from a peer."""
    pair = {"network.faps": 2, "content.cache_size": 2, "train.warmup_steps": 10**6}
    rig = Rig(tiny(pair, {"backhaul.delay_s": 0.001, "train.shortlist": False}, settings))
    before, after = (link_figures(rig.play(6)) for _ in range(2))
    shares = np.zeros(2)
    for target in range(2):
        if (link := (f"fap-{1 - target}", f"fap-{target}", "experience")) in after:
            sent_bytes = after[link]["payload_bytes"] - before[link]["payload_bytes"] + HEADER_BYTES
            shares[target] = 8 * sent_bytes / 4 / rig.scenario.backhaul.rate_bps / 0.006
    view = rig.play(1).nodes["fap-0"].node.seats[0].view
    lanes, ues = np.nonzero(view.fetch_hops == 1)
    assert len(lanes)
    bits = view.size_bits[lanes, ues]
    on_link_s = (
        view.fog_fetch_delay_s[lanes, 0, ues] - bits / rig.scenario.content.fap_processing_bps
    )
    return shares[0], bits, on_link_s


@pytest.mark.parametrize(
    ("strategy", "rate_bps", "low", "high"),
    [("none", 2e6, 0, 0), ("all", 2e6, 0.2, 0.8), ("all", 1e5, 1, 99)],
)
def test_exchange_slows_files_by_its_share_of_the_link(strategy, rate_bps, low, high):
    settings = {"exchange.strategy": strategy, "backhaul.rate_bps": rate_bps}
    share, bits, on_link_s = shares_and_delays(settings)
    assert low <= share <= high
    assert on_link_s == pytest.approx(bits / (rate_bps * (1 - min(share, 0.99))) + 0.001, rel=1e-5)


def test_heavy_exchange_costs_ues():
    def served(strategy):
        slow = {"content.cache_size": 1, "train.warmup_steps": 10**6, "runtime.tick_s": 1e-6}
        rig = Rig(tiny(slow, {"exchange.strategy": strategy, "train.shortlist": False}))
        rows = [rig.schedule.advance(rig.world) for _ in range(60)]
        return [row["served"] for row in rows if row]

    quiet, heavy = served("none"), served("all")
    assert quiet[0] == heavy[0] and sum(heavy) < sum(quiet)
