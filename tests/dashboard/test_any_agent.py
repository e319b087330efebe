"""Users' agents and their hub, through the client and on the page."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from playwright.sync_api import expect

from dashboard.reading import card, datasets, rows, shown, tile, visit_all
from fogran.client import ApiError, Client
from fogran.testbed import inproc
from fogran.testbed.roles import hosted_node
from support import kept_plugins, online, tiny

SETTINGS = {
    "train.algorithm": ["reporter", "gossip", "gossip"],
    "train.lanes": 3,  # as many as FAPs, so that no array's shape says whether it has lanes
    "train.steps": 180,
    "evaluation.beam_snapshots": 2,
    "events": [
        {"kind": "partition", "faps": [0], "tick": 50},
        {"kind": "cloud-outage", "tick": 50},
    ],
}


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    """fap-2 joins as an outside agent does, with no REST port."""
    nodes = {}

    def host(name, access, rest_port):
        nodes[name] = hosted_node(name, access, rest_port=0 if name == "fap-2" else rest_port)
        return nodes[name]

    with (
        kept_plugins([Path(__file__).with_name("agents.py")]),
        patch.object(inproc, "hosted_node", host),
        online(tmp_path_factory.mktemp("agents"), tiny(SETTINGS), "inproc") as testbed,
    ):
        testbed.until(lambda: testbed.get("status")["state"] == "serving")
        testbed.until(lambda: testbed.get("history")["references"])
        testbed.post("pause")
        testbed.nodes = nodes
        yield testbed


@pytest.fixture
def client(testbed):
    with Client(testbed.testbed.url) as client:
        yield client


def test_the_view_is_lane_0_of_what_the_agent_was_given(client, testbed):
    given, view = testbed.nodes["fap-0"].node.seats[0].agent.seen, client.view(0)
    assert np.isinf(view["fog_fetch_delay_s"]).any() and view["channel"].imag.any()
    for name in ("channel", "strength", "fog_fetch_delay_s", "served", "ue", "margin", "load"):
        np.testing.assert_array_equal(view[name], getattr(given, name)[0], strict=True)
    for name in ("antennas", "transmit_w", "up", "t", "noise_w"):
        np.testing.assert_array_equal(view[name], getattr(given, name), strict=True)
    assert view["trial.feasible"] == given.trial.feasible[0]
    assert not any(name.startswith("memo") for name in view)
    assert client.view("hub") == {}


def test_every_module_that_an_agent_holds_is_listed_once(client):
    body, head = client.modules(0)
    assert (body.name, body.kind, body.parameters) == ("body", "Sequential", 33 + 6)
    assert [tuple(layer.model_dump().values()) for layer in body.layers] == [
        ("0", "Conv1d", {"weight": [3, 2, 5], "bias": [3]}, 33),
        ("1", "ReLU", {}, 0),
        ("2", "LayerNorm", {"weight": [3], "bias": [3]}, 6),
    ]
    assert (head.name, head.parameters) == ("parts.heads['left'][0]", 3 * 4 * (3 + 4))
    assert [each.name for each in client.modules("hub")] == ["critic"] and not client.modules(1)


def test_topics_and_curves_are_each_nodes_own(client):
    ticks = client.status().step
    topics = {each.name: each for each in client.topics(0) if each.learning}
    assert list(topics) == ["constructor", "loads", "my_big.topic"]
    assert topics["constructor"].sent.messages_sent == ticks
    assert topics["constructor"].received.messages_sent == topics["loads"].sent.messages_sent == 0
    heard = topics["loads"].received  # from two peers, until the partition
    assert (heard.messages_delivered, heard.messages_dropped) == (2 * 50, 2 * (ticks - 50))
    assert client.topics("hub")[0].received == topics["constructor"].sent
    curves = client.curves(0)
    assert curves.pop("tick")[:10] == list(range(6, 61, 6))
    assert {name: set(values) for name, values in curves.items()} == {
        "toString": {0},
        "refused_by_me": {2},
        "__proto__": {3},
    }
    assert set(client.curves(2)) == {"tick", "mean_load"}


def test_what_a_node_lacks_is_refused_by_name(client):
    assert [(node.name, node.alive) for node in client.nodes()] == [
        (name, True) for name in ("fap-0", "fap-1", "fap-2", "hub")
    ]
    for call, message in (
        (lambda: client.view(2), "fap-2 serves no REST API"),
        (lambda: client.replay(1), "'gossip', which has no replay buffer"),
        (lambda: client.q_values(1, [0]), "'gossip', which has no flat observation"),
        (lambda: client.cache("hub"), "hub has no cache"),
        (lambda: client.topics("emulator"), "no emulator among its agents"),
    ):
        with pytest.raises(ApiError, match=message) as raised:
            call()
        assert raised.value.status_code == 404


def test_each_kind_of_node_has_a_panel(page, client):
    page.goto("/#agents/fap-0")
    expect(card(page, "Layers")).to_contain_text("0Conv1dweight 3×2×5, bias 333")
    assert [row[0] for row in rows(card(page, "Topics"))] == [t.name for t in client.topics(0)]
    for name, value in (("toString", 0), ("refused_by_me", 2), ("__proto__", 3)):
        assert set(datasets(page, name)[0]["values"]) == {value}
    view = {name: (shape, values) for name, shape, values in rows(card(page, "View"))}
    assert view["channel"][0] == "6×4" and "∞" in view["fog_fetch_delay_s"][1]
    first = complex(view["channel"][1].split()[0])
    assert first == pytest.approx(client.view(0)["channel"][0, 0], rel=0.01)
    for absent in ("Replay", "Q-values"):
        expect(card(page, absent)).to_have_count(0)

    page.get_by_role("link", name="fap-2").click()
    expect(card(page, "Model")).to_contain_text("fap-2 serves no REST API")
    name, sent, *_ = rows(card(page, "Topics"))[0]
    assert (name, sent) == ("loads", f"{2 * client.status().step:,}")
    assert datasets(page, "mean_load")[0]["values"][0] == client.curves(2)["mean_load"][0]

    page.goto("/#network")
    page.get_by_role("link", name="hub", exact=True).click()
    expect(card(page, "View")).to_contain_text("A hub is given no view.")
    expect(card(page, "heard").locator("canvas")).to_be_visible()
    visit_all(page)


def test_byte_charts_have_a_log_scale_and_scoring_is_counted_apart(page, testbed):
    summary = testbed.folder.summary
    page.goto("/#overhead")
    for title in ("Bytes a second", "Bytes a step"):
        canvas = card(page, title).locator("canvas")
        assert canvas.evaluate("canvas => Chart.getChart(canvas).scales.y.type") == "logarithmic"
    lines = {each["label"]: each["values"] for each in datasets(page, "Bytes a step")}
    sent = testbed.get("history")["overhead"]["constructor_wire_bytes_per_step"]
    np.testing.assert_array_equal(lines["constructor"], [each or np.nan for each in sent])
    last = re.search(r"constructor (.*?);", canvas.get_attribute("aria-label"))[1]
    assert sent[-1] == shown(last)  # which is 0 since the partition, and so not on the line
    assert list(lines) == ["constructor", "loads", "my_big.topic"]
    table = {name: cells for name, *cells in rows(card(page, "Training and scoring"))}
    assert table["my_big.topic"][2:] == ["0 B", "0 B"]
    training, scored = summary["exchange"], summary["evaluation"]
    assert [
        part[key] for part in (training, scored) for key in ("wire_bytes", "wire_bytes_per_step")
    ] == [shown(cell) for cell in table["All topics"]]
    cost = tile(page, "Cost of a training step").inner_text()
    assert training["wire_bytes_per_step"] == shown(cost)


def test_the_comparison_says_what_each_row_and_line_is(page, testbed):
    page.goto("/#learning")
    final = card(page, "Final evaluation")
    expect(final.locator(".name", has_text="central")).to_have_text("beam-search (central)")
    expect(final).to_contain_text("beam-search is a search over votes: a lower bound")
    lines = {each["label"]: each["values"][0] for each in datasets(page, "UEs served")}
    assert lines["planner at start"] == testbed.get("history")["references"]["planner"]
    expect(card(page, "UEs served")).to_contain_text("An event changed the network at tick 50.")
    expect(card(page, "refused_by_me")).to_be_visible()


def test_a_link_to_the_hub_can_be_cut(page, client):
    page.goto("/#controls/1-hub")
    expect(page.get_by_role("combobox", name="Link")).to_contain_text("fap-1 – hub")
    page.get_by_role("button", name="Cut link").click()
    expect(page.locator('[data-link="1-hub"] .cut')).to_have_count(1)
    cut = {(each.source, each.target) for each in client.status().links if not each.up}
    assert {(1, "hub"), ("hub", 1)} <= cut and (2, "hub") not in cut
    client.change_link("hub", 1, up=True)
    expect(page.get_by_role("button", name="Cut link")).to_be_visible()
