"""Real ZeroMQ and HTTP sockets, with a counting relay in the middle of every connection."""

import threading
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
import zmq

from fogran.cloud.app import cloud_app
from fogran.errors import NodeError
from fogran.rest.access import LOOPBACK, Access
from fogran.rest.app import serving
from fogran.runtime.conditions import Address
from fogran.runtime.mesh import NodeLoop, SocketTransport
from fogran.runtime.problem import team_of
from fogran.runtime.roster import Roster
from fogran.runtime.schedule import Schedule
from fogran.testbed.roles import hosted_node
from fogran.wire.frames import decode_frame, encode_frame
from fogran.wire.generated.wire_pb2 import Frame, Hello
from fogran.wire.keys import Keys, make_keys
from fogran.wire.overhead import figures, total
from fogran.wire.sockets import Sockets
from relay import Relay
from support import ONE_STEP, Rig, assert_balanced, tiny

SHAPED = {"content.cache_size": 1, "backhaul.loss": 0.2, "backhaul.delay_s": 0.002}
# What the connecting and the listening side send before the first frame, for a node named fap-N.
HANDSHAKE_BYTES = {False: (129, 107), True: (589, 301)}


def new_keys(folder):
    make_keys(folder)
    return Keys.read(folder)


@contextmanager
def relayed(scenario, keys=None):
    access, stopping = Access(keys=keys), threading.Event()
    with ExitStack() as stack:
        sockets = stack.enter_context(closing(Sockets(keys)))
        listeners = {
            name: stack.enter_context(access.listen())
            for name in ["cloud", "emulator", *scenario.agent_names]
        }
        relays = {
            name: stack.enter_context(closing(Relay(each.getsockname()[1])))
            for name, each in listeners.items()
        }
        stack.enter_context(serving(cloud_app(access), listeners["cloud"]))
        hub = SocketTransport(sockets, listeners["emulator"], keys is not None)
        nodes = {}
        for name in scenario.agent_names:
            nodes[name] = hosted_node(name, access, LOOPBACK, relays[name].port)
            loop = NodeLoop(
                nodes[name], sockets, access, listeners[name], (LOOPBACK, relays["emulator"].port)
            )
            thread = threading.Thread(target=loop.run, args=(stopping,), daemon=True)
            thread.start()
            stack.callback(thread.join, 20)
        stack.callback(stopping.set)
        cloud = Address(host=LOOPBACK, port=relays["cloud"].port)
        team = team_of(scenario)
        schedule = Schedule(team, hub, access.testbed, cloud)
        schedule.start({})
        yield SimpleNamespace(
            schedule=schedule, world=team.problem.world(scenario), relays=relays, nodes=nodes
        )


@pytest.mark.parametrize("encrypted", [False, True])
def test_wire_bytes_are_what_a_relay_sees(encrypted, tmp_path):
    scenario = tiny(ONE_STEP, SHAPED, {"exchange.codec": "int8", "train.lanes": 2})
    with relayed(scenario, new_keys(tmp_path) if encrypted else None) as net:
        for _ in range(60):
            net.schedule.advance(net.world)
        net.schedule.weights()  # a last barrier, at which every parcel has arrived
        accounts = net.schedule.transit.accounts()
        seen = {
            name: (each.towards_bytes, each.back_bytes, each.connections)
            for name, each in net.relays.items()
        }

    def booked(wanted):
        return sum(
            figures(table)["socket_bytes"] for (a, b, _), table in accounts.items() if wanted(a, b)
        )

    opening, answering = HANDSHAKE_BYTES[encrypted]
    for name in scenario.agent_names:
        from_peers = booked(lambda a, b, name=name: a.startswith("fap") and b == name)
        assert seen[name] == (from_peers + 2 * opening, 2 * answering, 2)
    assert sum(seen["cloud"][:2]) == booked(lambda a, b: a == "cloud") > 0
    assert seen["emulator"][1] == booked(lambda a, b: a == "emulator") + 3 * answering
    # Hellos sent before a node is a member belong to its handshake; each is under 90 bytes.
    hellos = seen["emulator"][0] - booked(lambda a, b: b == "emulator") - 3 * opening
    assert 0 < hellos < 3 * 90 * 20


def test_a_tuple_in_fap_1_came_from_fap_0_over_a_socket_and_files_arrive_intact():
    with relayed(
        tiny(
            {"content.cache_size": 1, "backhaul.topology": "line", "train.shortlist": False},
            {"train.network": "mlp"},
        )
    ) as net:
        for _ in range(65):
            net.schedule.advance(net.world)
        net.schedule.weights()
        own, received = (
            [
                each
                for each in net.nodes[name].node.seats[0].agent.replay_summary(999)["samples"]
                if each["source"] == 0
            ]
            for name in ("fap-0", "fap-1")
        )
        assert len(received) == 240 and received == own
        assert net.relays["fap-1"].towards_bytes > 240 * 4 * len(own[0]["observation"])
        assert 0 not in net.nodes["fap-2"].node.seats[0].agent.replay_summary(0)["by_source"]
        files = net.world.view()["deliveries"]
    assert min(files["local"], files["peer"], files["cloud"]) > 0
    assert files["local"] + files["peer"] + files["cloud"] == files["ordered"]


def test_broken_connections_lose_and_double_nothing():
    scenario = tiny(ONE_STEP, SHAPED)
    with relayed(scenario) as net:
        for tick in range(60):
            if tick % 10 == 5:
                net.relays[["fap-0", "emulator", "fap-2"][tick % 3]].sever()
            net.schedule.advance(net.world)
        digest, traffic = (
            net.schedule.digest(net.schedule.weights()),
            total(net.schedule.transit.accounts()),
        )
        assert net.relays["fap-0"].connections > 2 and not net.schedule.timeline.happenings
    unbroken = Rig(scenario).play()
    assert digest == unbroken.digest()
    assert traffic["tuples_delivered"] == total(unbroken.accounts())["tuples_delivered"]
    assert_balanced(traffic)


@contextmanager
def hub_and_caller(keys=None):
    with closing(Sockets(keys)) as sockets, Access().listen() as listener, zmq.Context() as context:
        hub = SocketTransport(sockets, listener, keys is not None)
        with context.socket(zmq.DEALER) as caller:
            caller.linger, caller.rcvtimeo = 0, 20_000
            yield hub, caller, f"tcp://{LOOPBACK}:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (encode_frame("fap-0", 0, hello=Hello(testbed="theirs")), "testbed 'theirs'"),
        (encode_frame("fap-7", 0, hello=Hello(testbed="ours")), "fap-0 to fap-1"),
        (Frame(version=99, sender="fap-0").SerializeToString(), "protocol version 99"),
    ],
)
def test_a_node_of_another_run_is_refused_by_name(frame, reason, caplog):
    with hub_and_caller() as (hub, caller, address):
        roster = Roster(hub, ["fap-0", "fap-1"], "ours", 1)
        caller.connect(address)
        caller.send(frame)
        assert roster.screen(hub.receive(20)) is None and not roster.applicants
        refusal = caller.recv()
    assert decode_frame(frame).sender in caplog.text
    with pytest.raises(NodeError, match=f"refused fap-0: .*{reason}"):
        list(hosted_node("fap-0", Access()).node.handle(refusal))


@pytest.mark.parametrize("holds", ["the key", "another key", "no key"])
def test_only_the_testbeds_key_gets_in(holds, tmp_path):
    ours, theirs = new_keys(tmp_path / "ours"), new_keys(tmp_path / "theirs")
    with hub_and_caller(ours) as (hub, caller, address):
        if holds != "no key":
            keys = ours if holds == "the key" else theirs
            caller.curve_secretkey, caller.curve_publickey = keys.curve_secret, keys.curve_public
            caller.curve_serverkey = ours.curve_public
        caller.connect(address)
        caller.send(b"knock")
        assert (hub.receive(20 if holds == "the key" else 0.7) is not None) == (holds == "the key")
