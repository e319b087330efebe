"""A FAP's agent written from proto/ alone, as one in any other language would be.

It learns by REINFORCE whether to vote for a UE, from four numbers. To play it beside two of
fogran's own FAPs:

    python proto/generate.py messages
    fogran serve cloud --port 8002 &
    fogran serve emulator --cloud http://127.0.0.1:8002 \
        --set 'train.algorithm=["ma-ddqn", "ma-ddqn", "external"]' &
    fogran serve fap --name fap-0 --emulator tcp://127.0.0.1:5555 &
    fogran serve fap --name fap-1 --emulator tcp://127.0.0.1:5555 &
    PYTHONPATH=messages python examples/outside_agent.py fap-2 tcp://127.0.0.1:5555
"""

import argparse
import json
import math
import os
import random
import secrets
import struct
import sys
from pathlib import Path

import zmq
from agent_pb2 import Arrays, Move, NamedArray, Turn
from wire_pb2 import PROTOCOL_VERSION, Command, Frame, Hello, Reply, SetUp

FEATURES = ("bias", "margin", "load", "trial gain")
LEARNING_RATE, DISCOUNT = 1.0, 0.8
STRUCT_CODES = {"f8": "d", "f4": "f", "i8": "q", "i2": "h", "i1": "b"}


def values(array):
    """A real or boolean NamedArray as a flat sequence, the last axis changing fastest."""
    count = math.prod(array.shape)
    if array.type == "b1":
        return [array.values[at // 8] >> (7 - at % 8) & 1 for at in range(count)]
    return struct.unpack(f"<{count}{STRUCT_CODES[array.type]}", array.values)


def unpacked(arrays, names):
    return {each.name: values(each) for each in arrays if each.name in names}


def as_bits(votes):
    packed = bytearray((len(votes) + 7) // 8)
    for at, vote in enumerate(votes):
        packed[at // 8] |= vote << (7 - at % 8)
    return NamedArray(type="b1", shape=[len(votes)], values=bytes(packed))


def features(lasting, view, lanes):
    """One row of FEATURES for the UE that each lane presents."""
    (fap,), (step,) = lasting["fap"], view["t"]
    faps, ues = len(lasting["antennas"]), len(lasting["order"]) // lanes
    rows = []
    for lane in range(lanes):
        ue = lasting["order"][lane * ues + step]
        strength = [lasting["strength"][(lane * faps + each) * ues + ue] for each in range(faps)]
        own = strength.pop(fap)
        rival = max(strength, default=0)
        margin = (own - rival) / (own + rival or 1)
        load = view["loads"][lane * faps + fap] / lasting["antennas"][fap]
        row = slice(lane * ues, (lane + 1) * ues)
        gain = sum(view.get("trial.served", view["served"])[row]) - sum(view["served"][row])
        rows.append((1, margin, load, gain))
    return rows


class Voter:
    """Votes yes with the chance sigmoid(weights · features)."""

    def __init__(self, name, set_up):
        self.rng = random.Random(f"{json.loads(set_up.scenario_json)['seed']} {name}")
        self.weights, self.updates = [0.0] * len(FEATURES), 0
        if set_up.state:
            self.weights, self.updates, (version, words, gauss) = json.loads(set_up.state)
            self.rng.setstate((version, tuple(words), gauss))
        self.lasting = {}  # for training and for scoring, apart
        # For each step of this episode and each lane: the slope of the vote's log-probability.
        self.slopes, self.rewards = [], []

    def state(self):
        """Checkpoints fall between episodes, so no step is pending."""
        return json.dumps([self.weights, self.updates, self.rng.getstate()]).encode()

    def policy(self):
        packed = struct.pack(f"<{len(FEATURES)}d", *self.weights)
        weights = NamedArray(name="weights", type="f8", shape=[len(FEATURES)], values=packed)
        return Arrays(arrays=[weights]).SerializeToString()

    def move(self, turn, scored):
        move = Move()
        if turn.lasting:
            self.lasting[scored] = unpacked(turn.lasting, ("fap", "antennas", "order", "strength"))
        if turn.HasField("reward") and self.slopes:  # after rejoining, it is for no vote of ours
            self.rewards.append(values(turn.reward))
            if not turn.view:
                self.learn()
                move.logged["margin_weight"] = self.weights[FEATURES.index("margin")]
        if turn.view:
            view = unpacked(turn.view, ("t", "loads", "served", "trial.served"))
            rows = features(self.lasting[scored], view, turn.lanes)
            move.action.CopyFrom(as_bits(self.votes(rows, scored)))
        move.updates = self.updates
        return move

    def votes(self, rows, scored):
        scores = [sum(w * x for w, x in zip(self.weights, row, strict=True)) for row in rows]
        if scored:
            return [score > 0 for score in scores]
        chances = [(1 + math.tanh(score / 2)) / 2 for score in scores]
        votes = [self.rng.random() < chance for chance in chances]
        steps = zip(rows, votes, chances, strict=True)
        self.slopes.append([[(vote - chance) * x for x in row] for row, vote, chance in steps])
        return votes

    def learn(self):
        """One step up the return, with its mean over the lanes as the baseline."""
        lanes = len(self.rewards[0])
        returns = [0.0] * lanes
        while self.rewards:
            rewards, slopes = self.rewards.pop(), self.slopes.pop()
            returns = [now + DISCOUNT * later for now, later in zip(rewards, returns, strict=True)]
            baseline = sum(returns) / lanes
            for earned, slope in zip(returns, slopes, strict=True):
                for index, part in enumerate(slope):
                    self.weights[index] += LEARNING_RATE * (earned - baseline) * part / lanes
        self.updates += 1


class Node:
    """Joins the emulator, and answers each of its commands once."""

    def __init__(self, name, testbed):
        self.name, self.testbed, self.incarnation = name, testbed, secrets.randbits(63)
        self.session, self.reply, self.voter = 0, Reply(), None

    def hello(self, probed=0):
        hello = Hello(testbed=self.testbed, incarnation=self.incarnation, pid=os.getpid())
        hello.probed, hello.no_inbox, hello.program = probed, True, "outside_agent.py"
        return self.framed(hello=hello)

    def answer(self, frame):
        """The bytes to send back, or None."""
        content, command = frame.WhichOneof("content"), frame.command
        if content == "refusal":
            sys.exit(f"the emulator refused {self.name}: {frame.refusal}")
        if content == "probe":
            return self.hello(frame.probe)
        if content != "command":
            return None
        if frame.session != self.session:
            if command.order != Command.SET_UP:
                return None
            self.session, self.reply = frame.session, Reply()  # a new emulator counts anew
        if command.serial > self.reply.serial:
            self.reply = self.obey(command)
        return self.framed(reply=self.reply) if command.serial == self.reply.serial else None

    def obey(self, command):
        reply = Reply(serial=command.serial)
        if command.order == Command.SET_UP:
            self.voter = Voter(self.name, SetUp.FromString(command.body))
        elif command.order == Command.PHASE:
            move = self.voter.move(Turn.FromString(command.body), scored=command.evaluation > 0)
            reply.body = move.SerializeToString()
        elif command.order == Command.SAVE:
            reply.body, reply.weights = self.voter.state(), self.voter.policy()
        elif command.order == Command.WEIGHTS:
            reply.weights = self.voter.policy()
        return reply

    def framed(self, **content):
        frame = Frame(version=PROTOCOL_VERSION, session=self.session, sender=self.name, **content)
        return frame.SerializeToString()


def main():
    parser = argparse.ArgumentParser(description="Play one FAP, until stopped with Ctrl-C.")
    parser.add_argument("name", help="such as fap-2")
    parser.add_argument("emulator", help="its control port, such as tcp://127.0.0.1:5555")
    parser.add_argument("--testbed", default="fogran")
    parser.add_argument("--keys", type=Path, help="a folder from `fogran keys`")
    options = parser.parse_args()

    node = Node(options.name, options.testbed)
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.routing_id, dealer.linger = f"{node.name}/{node.incarnation}".encode(), 0
        if options.keys:
            secret = dealer.curve_secretkey = (options.keys / "curve-secret").read_bytes().strip()
            dealer.curve_publickey = dealer.curve_serverkey = zmq.curve_public(secret)
        dealer.connect(options.emulator)
        outgoing = node.hello()
        while True:
            if outgoing:
                dealer.send(outgoing)
            heard = dealer.poll(1000)
            outgoing = node.answer(Frame.FromString(dealer.recv())) if heard else node.hello()


if __name__ == "__main__":
    main()
