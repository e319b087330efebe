"""Tuples a second from one FAP to another over loopback TCP, counting the CPU of both ends."""

import pickle
from contextlib import ExitStack, closing

import httpx
import numpy as np
import zmq
from fastapi import FastAPI, Request

import fogran
from benchmarks.harness import interleaved
from benchmarks.tables import ratios, spread, target
from fogran.plugins import lookup
from fogran.rest.access import LOOPBACK, Access, url_of
from fogran.rest.app import serving
from fogran.scenario.backhaul import Link
from fogran.wire.arrays import from_payload, to_payload
from fogran.wire.frames import MAX_PARCEL_BYTES, decode_frame
from fogran.wire.generated.wire_pb2 import Expected, Reply
from fogran.wire.port import Outgoing, Port
from fogran.wire.sockets import Sockets

ROUNDS, DEADLINE_MS = 12, 60_000


def tuples(scenario, ticks):
    rng, count = np.random.default_rng(0), ticks * scenario.train.lanes
    features = lookup("observation", scenario.train.observation).features
    seen = rng.uniform(-1, 1, (count, len(features))).astype(np.float32)
    return fogran.Batch(seen, rng.integers(2, size=count, dtype=np.uint8), seen[:, 0].copy())


def ours(scenario, ticks, codec, dealer, router, messages):
    """Codec, link shaping, bookings and frames, as a FAP's exchange uses them."""
    batch = tuples(scenario, ticks)
    lanes, names = scenario.train.lanes, ("fap-0", "fap-1")
    sent = np.ones((ticks, lanes), bool)
    arrays = {"tick": 0, "sent": sent, "o": batch.observation, "a": batch.action}
    sender, receiver = (Port(scenario, name, names) for name in names)
    sender.configure(0, {"fap-1": Link()}, ())

    def send():
        for _ in range(messages):
            tick, round_ = sender.tick + 1000, sender.round + 1
            sender.begin(tick, round_, ())
            payload = to_payload(arrays, codec)
            sender.post(Outgoing("fap-1", "experience", payload, len(batch), lanes))
            ((_, frame),) = sender.end(Reply())
            dealer.send(frame)
            receiver.receive("fap-0", decode_frame(router.recv_multipart()[1]).parcel)
            receiver.begin(tick + 999, round_, [Expected(sender="fap-0", round=round_, count=1)])
            (arrival,) = receiver.due()
            got = from_payload(arrival.parcel.payload)
            receiver.settle(arrival)
            receiver.end(Reply())
        assert got["o"].shape == batch.observation.shape

    return send, messages * len(batch)


def pickled(batch, push, pull):
    """Sent in bursts, which lets libzmq pack many messages into one system call."""
    rows = list(zip(batch.observation, batch.action.tolist(), batch.reward.tolist(), strict=True))

    def send():
        for row in rows:
            push.send(pickle.dumps(row, pickle.HIGHEST_PROTOCOL))
        for _ in rows:
            pickle.loads(pull.recv())

    return send, len(rows)


def posted(batch, client, size, messages):
    def send():
        for _ in range(messages):
            body = {name: getattr(batch, name)[:size].tolist() for name in COLUMNS}
            assert client.post("/tuples", json=body).json() == size

    return send, messages * size


COLUMNS = ("observation", "action", "reward")
app = FastAPI()


@app.post("/tuples")
async def take(request: Request):
    body = await request.json()
    return len(fogran.Batch(*(np.array(body[name], np.float32) for name in COLUMNS)))


def measure():
    scenario = fogran.load_scenario()
    single, ticks = fogran.load_scenario("default", {"train.lanes": 1}), scenario.episode_ticks
    batch = tuples(scenario, ticks)
    with ExitStack() as stack:
        sockets = stack.enter_context(closing(Sockets(None)))
        inbox, rest = (stack.enter_context(Access().listen()) for _ in range(2))
        router = sockets.router(inbox, MAX_PARCEL_BYTES)
        mesh = sockets.dealer(*inbox.getsockname(), b"fap-0", immediate=False), router
        context = stack.enter_context(zmq.Context())
        push, pull = (stack.enter_context(context.socket(kind)) for kind in (zmq.PUSH, zmq.PULL))
        push.hwm = pull.hwm = push.linger = 0
        router.rcvtimeo = pull.rcvtimeo = DEADLINE_MS
        push.connect(f"tcp://{LOOPBACK}:{pull.bind_to_random_port(f'tcp://{LOOPBACK}')}")
        stack.enter_context(serving(app, rest))
        client = stack.enter_context(httpx.Client(base_url=url_of(rest), trust_env=False))
        whole = f"{len(batch):,} a message"
        sides = {
            f"fogran, float32, {whole}": ours(scenario, ticks, "float32", *mesh, 20),
            f"fogran, int8+zstd, {whole}": ours(scenario, ticks, "int8+zstd", *mesh, 20),
            "fogran, float32, one a message": ours(single, 1, "float32", *mesh, 100),
            "ZeroMQ, one pickled tuple a message": pickled(batch, push, pull),
            f"JSON over HTTP, {whole}": posted(batch, client, len(batch), 1),
            "JSON over HTTP, one a message": posted(batch, client, 1, 20),
        }
        seconds = interleaved({name: send for name, (send, _) in sides.items()}, ROUNDS)
    rates = {name: [sides[name][1] / each for each in seconds[name]] for name in sides}
    batched, _, _, peer, *_ = rates.values()
    work = "Tuples a second over the mesh, against one pickled tuple a ZeroMQ message"
    rows = [{"Sent as": name, "Tuples a CPU second": spread(each)} for name, each in rates.items()]
    return {"targets": [target(work, ratios(batched, peer), "×", 10, 50)], "tables": {"mesh": rows}}
