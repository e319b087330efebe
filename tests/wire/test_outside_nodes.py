"""Any program can be a node. What it gets wrong is dropped, or is an error that names it."""

import math

import numpy as np
import pytest

from fogran.errors import NodeError
from fogran.plugins import lookup
from fogran.runtime.node import Send
from fogran.runtime.roster import Incoming
from fogran.wire.arrays import encode, to_payload
from fogran.wire.frames import encode_frame
from fogran.wire.generated.agent_pb2 import Move
from fogran.wire.generated.association_pb2 import Receipt, Receipts
from fogran.wire.generated.wire_pb2 import Booking, Frame, Hello
from fogran.wire.ledger import UNNAMED
from fogran.wire.overhead import total
from support import Rig, assert_balanced, tiny

LINE = {"backhaul.topology": "line", "train.warmup_steps": 10**6, "train.network": "mlp"}
INPUTS = len(lookup("observation", "extended").features)


def tampered(part, change, settings=None):
    """A rig in which `change` is applied to that part of each frame from fap-0."""
    rig = Rig(tiny(LINE, settings or {})).play(1)
    node = rig.nodes["fap-0"].node
    handle = node.handle

    def changed(data):
        for output in handle(data):
            frame = Frame.FromString(output.frame) if isinstance(output, Send) else Frame()
            if frame.HasField(part):
                change(getattr(frame, part))
                output = Send(output.target, frame.SerializeToString())
            yield output

    node.handle = changed
    return rig


def setting(**fields):
    def change(message):
        for name, value in fields.items():
            setattr(message, name, value)

    return change


def tuples(**changes):
    """A message of one tuple with the default features, unless it is changed."""
    sent = np.arange(4)[None] == 0
    arrays = {"tick": 0, "sent": sent, "o": np.zeros((1, INPUTS), "f4"), "a": np.zeros(1, "u1")}
    return to_payload(arrays | changes)


@pytest.mark.parametrize(
    "fields",
    [
        {"payload": b"\xff\xff"},
        {"payload": b""},
        {"payload": tuples(o=np.full((1, INPUTS), np.nan, "f4"))},
        {"payload": tuples(o=np.zeros((1, INPUTS + 1), "f4"))},
        {"payload": tuples(o=np.zeros((1, INPUTS), "i8"))},
        {"payload": tuples(a=np.full(1, 9, "u1"))},
        {"payload": tuples(sent=np.ones((1, 5), bool))},
        {"payload": tuples(sent=np.arange(28).reshape(7, 4) == 0)},
        {"payload": tuples(tick=[0, 1])},
        {"topic": "weights"},
        {"topic": "peer_content", "payload": b"\xff"},
        {"topic": "control"},
        {"topic": ""},
        {"topic": "=1+1"},
        {"topic": "x" * 65},
    ],
)
def test_a_malformed_parcel_is_counted_and_dropped(fields):
    rig = tampered("parcel", setting(**fields), {"content.cache_size": 4}).play(14)
    accounts = rig.accounts()
    received = {key: table for key, table in accounts.items() if key[:2] == ("fap-0", "fap-1")}
    assert {topic for *_, topic in received} <= {"experience", "weights", "peer_content", UNNAMED}
    kind = "peer_content" if fields.get("topic") == "peer_content" else None
    assert total(received, kind)["messages_dropped_by_cause"]["malformed"] == 2
    assert total(received)["messages_delivered"] == 0
    assert 0 not in rig.agent(1).replay_summary(0)["by_source"]
    if not kind:
        assert_balanced(total(accounts))


@pytest.mark.parametrize(
    "fields",
    [
        {"payload": tuples()},
        {"transit_s": math.nan, "age_s": math.inf, "sent_tick": 2**64 - 1},
        {"transit_s": 9e8, "queueing_s": -1},
    ],
)
def test_a_sound_parcel_is_delivered_whatever_its_stamps(fields):
    rig = tampered("parcel", setting(**fields), {"content.cache_size": 4}).play(80)
    assert total(rig.accounts())["messages_dropped"] == 0
    assert rig.agent(1).replay_summary(0)["by_source"][0] > 0


def test_a_parcel_under_another_topic_than_its_booking_still_balances():
    rig = tampered("parcel", setting(topic="other", due_tick=99), {"content.cache_size": 4})
    assert total(rig.play(8).accounts(), "other")["messages_in_flight"] == 1
    assert_balanced(total(rig.accounts()))


@pytest.mark.parametrize(
    ("part", "fields", "says"),
    [
        ("bookings", {"fate": 99}, "cannot have the fate 99"),
        ("bookings", {"fate": -1}, "cannot have the fate -1"),
        ("bookings", {"fate": Booking.DELIVERED}, "cannot have the fate"),
        ("bookings", {"source": "fap-2"}, "not its own"),
        ("bookings", {"topic": "=1+1"}, "not a topic's name"),
        ("bookings", {"span_ns": -5}, "negative time"),
        ("posted", {"fate": Booking.SENT}, "cannot have the fate"),
        ("posted", {"fate": Booking.CARRIED, "topic": "management"}, "testbed's own topic"),
        ("posted", {"fate": Booking.CARRIED, "target": "fap-2"}, "crosses no link"),
        ("posted", {"fate": Booking.CARRIED, "target": "nobody"}, "crosses no link"),
        ("held", {"source": "nobody", "target": "fap-0"}, "crosses no link"),
    ],
)
def test_a_nonsense_booking_names_its_node(part, fields, says):
    booking = Booking(**{"source": "fap-0", "target": "fap-1", "topic": "mine"} | fields)
    rig = tampered("reply", lambda reply: getattr(reply, part).append(booking))
    with pytest.raises(NodeError, match=f"fap-0 booked .* in Reply.{part}, which .*{says}"):
        rig.play(1)


def move(**fields):
    return Move(**{"action": encode("", np.zeros(4, bool))} | fields).SerializeToString()


def receipt(**fields):
    return Receipts(receipts=[Receipt(**fields)]).SerializeToString()


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (b"\xff", "no Move"),
        (b"", "no readable action"),
        (move(action=encode("", np.zeros(5, bool))), r"shape \(5,\), not \(4,\)"),
        (move(action=encode("", [0, 1, 2, 0])), "outside 0 to 1"),
        (move(action=encode("", [0, 1, math.nan, 0])), "outside 0 to 1"),
        (move(logged={"=1+1": 1}), "named by a letter"),
        (move(logged={f"curve{index}": 1 for index in range(65)}), "up to 64 curves"),
        (move(logged={"served": 1}), "already a column"),
        (move(extra=b"\xff"), "no Receipts"),
        (move(extra=receipt(result=9)), "unknown result"),
    ],
)
def test_a_nonsense_move_names_its_node(body, says):
    with pytest.raises(NodeError, match=f"fap-0.*{says}"):
        tampered("reply", setting(body=body)).play(6)


def test_numbers_that_are_not_finite_are_left_out_of_the_records():
    body = move(logged={"loss": math.inf}, extra=receipt(origin=Receipt.PEER, transit_s=math.nan))
    rig = tampered("reply", setting(body=body)).play(4)
    assert math.isnan(rig.schedule.advance(rig.world)["loss"])
    assert rig.world.view()["deliveries"]["peer_transit_s"] == 0


@pytest.mark.parametrize(
    ("weights", "says"), [(b"\xff", "no Arrays"), (to_payload({"w": [1j]}), "complex128")]
)
def test_weights_that_cannot_be_kept_name_their_node(weights, says):
    with pytest.raises(NodeError, match=f"fap-0.*{says}"):
        tampered("reply", setting(weights=weights)).schedule.save()


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"program": "mine"}, "'fogran' plays it in this run, not 'mine'"),
        ({"inbox_port": 70_000}, "70000 is not a TCP port"),
    ],
)
def test_a_claimant_that_could_not_take_over_is_refused(fields, says):
    rig = Rig(tiny(LINE))
    del rig.schedule.roster.members["fap-0"]
    hello = encode_frame("fap-0", 0, hello=Hello(testbed="fogran", **fields))
    with pytest.raises(NodeError, match=says):
        rig.schedule.roster.screen(Incoming(b"fap-0", "127.0.0.1", hello))
    assert not rig.schedule.roster.applicants
