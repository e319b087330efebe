"""The measurements and set features of the `sets` network, against plain loops and the game."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch

from fogran.model.backhaul import Backhaul
from fogran.problems.association.agents.set_network import SOFTNESS, SetNetwork
from fogran.problems.association.features import rows as at
from fogran.problems.association.features.measurements import has_choice, measure
from fogran.problems.association.features.sets import AMPLE, OF_SET, REACH, sets_of
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.topology import backhaul_links

# Loud enough that no level meets the end of its span.
NOISY = {"noise_figure_db": 30}
UNEQUAL = {
    "network": {"ues": 12, "antennas": (2, 4, 3), "delay_limit_s": 0.02, "power_limit_w": 400},
    "radio": NOISY | {"power_w": (30, 10, 20)},
    "content": {"cache_size": 1},
}


def episode_of(lanes, **settings):
    scenario = AssociationScenario(**settings)
    faps = scenario.network.faps
    backhaul = Backhaul(faps, backhaul_links(scenario.backhaul, faps))
    return Episode(scenario, SnapshotSource(scenario).checks(lanes), backhaul)


def decisions(episode):
    """(view, lanes with a choice) all through an episode in which FAPs take what they can."""
    while not episode.done:
        views = episode.views()
        for view in views:
            yield view, np.flatnonzero(has_choice(view))
        episode.step(np.stack([has_choice(view) & (view.margin > 1) for view in views], axis=1))


def some_rows(lanes=4):
    return np.concatenate([measure(*decision) for decision in decisions(episode_of(lanes))])


def received(view, lane, members):
    """[K, members]: the power in W that each UE gets of each beam."""
    h = view.channel[lane].conj()
    if not members:
        return np.zeros((len(h), 0))
    beams = np.linalg.pinv(h[members]) if view.zero_forcing else h[members].conj().T
    gains = np.abs(h @ (beams / np.linalg.norm(beams, axis=0))) ** 2
    floors = view.noise_w / gains[members, range(len(members))]
    lowest = np.sort(floors)
    level = min((view.transmit_w[view.fap] + np.cumsum(lowest)) / np.arange(1, len(floors) + 1))
    return gains * np.maximum(level - floors, 0)


def plain_sets(view, lane, association):
    """Each set's features by name. What rivals receive is taken from the true association."""
    j, places, ue = view.fap, view.antennas, view.ue[lane]
    loads, step = view.loads[lane], np.argsort(view.order[lane])
    heard = view.strength[lane] * view.transmit_w[:, None]
    spread = heard / places[:, None] * (np.arange(view.faps) != j)[:, None]
    mean = spread.sum(axis=0) + view.noise_w
    home, other = heard.argmax(axis=0), (spread * places[:, None]).argmax(axis=0)
    left_s = view.delay_limit_s[lane] - view.fog_fetch_delay_s[lane]
    need = (
        2 ** (np.maximum(view.size_bits[lane] / left_s, view.min_rate_bps) / view.bandwidth_hz) - 1
    )
    every = np.arange(view.ues)
    settled, waits = (loads / places)[other], step >= view.t
    queue = np.bincount(home[waits], minlength=view.faps)
    wanted = np.minimum((places - loads) / np.maximum(queue, 1), 1)[home] * (waits & (home != j))
    members = list(view.members[lane, : loads[j]])
    kept, full = members[: places[j] - 1], loads[j] == places[j]
    later = [k for k in every if step[k] > view.t and 2 * heard[j, k] > heard[other[k], k]]
    later = sorted(later, key=lambda k: -heard[j, k] / mean[k] / need[j, k])[
        : at.LATER * (not full)
    ]
    later.sort(key=step.__getitem__)

    today, idle = mean.copy(), spread[loads == 0].sum(axis=0)
    for those, sinr in ((members, view.sinr), ([*kept, ue], view.trial.sinr)):
        for slot, k in enumerate(those):
            if k == ue or those is members:
                got = received(view, lane, those)[k]
                today[k] = got[slot] / sinr[lane, k] - (got.sum() - got[slot]) + idle[k]
    rivals = [k for k in every if view.served[lane, k] and k not in members]
    their_w = {k: association[k] for k in rivals}
    before = received(view, lane, members).sum(axis=1)
    spare_w = view.power_limit_w - view.power_w[lane] - view.transmit_w[loads == 0].sum()
    fillable = np.minimum(places - loads, queue).sum()
    own_share = min(max(places[j] - loads[j], 1) / max(fillable, 1), 1)

    def harm(weights, signal, rest, leak, c):
        return sum(weights * (signal / (signal + c * rest) - signal / (signal + c * (rest + leak))))

    optional, found = [ue, *(members[-1:] if full else later)], {}
    for size in range(int(full), places[j] - len(kept) + 1):
        for added in combinations(optional, size):
            those, coming = [*kept, *added], [k for k in added if k in later]
            got = received(view, lane, those)
            signal = got[those, range(len(those))]
            own = got[those].sum(axis=1) - signal
            mixed = (settled * today + (1 - settled) * mean)[those]
            expected = dict(zip(those, signal / need[j, those] / (own + mixed), strict=True))
            measured = [*sorted(signal / need[j, those] / (own + today[those])), *[AMPLE] * 3]
            later_slack = min([expected[k] for k in coming], default=AMPLE)
            smaller = [less for less in combinations(added, max(size - 1, 0)) if less]
            if later_slack < REACH or not all(less in found for less in smaller):
                continue
            leak = got.sum(axis=1) * ~np.isin(every, those)
            signal_w = np.array([their_w[k] for k in rivals])
            rest_w = signal_w / view.sinr[lane, rivals] - before[rivals]
            bearable_w = signal_w / need[other[rivals], rivals]
            rooms = [*sorted((bearable_w - rest_w) / np.maximum(leak[rivals], 1e-40)), AMPLE, AMPLE]
            rooms = np.minimum(rooms, AMPLE)
            parent = found.get(added[:-1], {"slack_on_the_way": np.inf, "room_on_the_way": np.inf})
            parent = parent if size > 1 else dict.fromkeys(parent, np.inf)
            at_mean = spread[other, every] / need[other, every], mean - spread[other, every], leak
            fetch_w = view.fetch_power_w[lane, list(added)].sum()
            waited = [2 * (step[k] - view.t) / view.ues for k in coming] or [0]
            lowest = [*sorted(expected.values()), *[AMPLE] * 3]
            found[added] = {
                **{f"expected_slack_{rank + 1}": lowest[rank] for rank in range(3)},
                **{f"measured_slack_{rank + 1}": measured[rank] for rank in range(3)},
                "later_slack": later_slack,
                "slack_on_the_way": min(measured[0], parent["slack_on_the_way"]),
                "room_1": rooms[0],
                "room_2": rooms[1],
                "room_on_the_way": min(rooms[0], parent["room_on_the_way"]),
                "own_risk": 2 * sum(1 / (1 + slack) for slack in expected.values()) - 1,
                "blocking": sum(
                    2 * (1 - settled[k]) / (1 + expected[k]) for k in those if k not in coming
                ),
                "served_harm": 2 * harm(1, bearable_w, rest_w, leak[rivals], 1),
                "crowded_harm": 2 * harm(np.isin(every, rivals) * (1 - settled), *at_mean, 4),
                **{
                    f"waiting_harm_{db}": 2 * harm(wanted, *at_mean, c) - 1
                    for db, c in ((0, 1), (6, 4), (12, 16))
                },
                "has_presented": ue in added,
                "later_ues": len(coming) - 1,
                "free_places": places[j] - len(those) - 1,
                "full": len(those) == places[j],
                "contested": wanted[those].sum(),
                "first_wait": waited[0],
                "last_wait": waited[-1],
                "power_share": 2 * fetch_w / (fetch_w + max(spare_w, 0) * own_share + 1e-9),
                "over_power": fetch_w > max(spare_w, 0),
            }
    order = sorted(found, key=lambda added: sum(1 << optional.index(k) for k in added))
    table = np.array([[found[added][name] for name in OF_SET] for added in order], float)
    ratios = OF_SET.index("own_risk")
    table[:, :ratios] = 2 * np.tanh(np.log(np.clip(table[:, :ratios], 1e-30, AMPLE)) / 4)
    return table


@pytest.mark.parametrize(
    "settings",
    [
        {"network": {"ues": 11}, "radio": NOISY},
        UNEQUAL | {"network": UNEQUAL["network"] | {"ues": 11}},
        {"network": {"ues": 11, "min_rate_bps": 2e6}, "radio": NOISY | {"precoder": "mrt"}},
    ],
)
def test_every_feature_of_every_set_matches_a_plain_loop(settings):
    episode, checked, swaps = episode_of(5, **settings), 0, 0  # 11 UEs: every rival has a slot
    for view, lanes in decisions(episode):
        sets = sets_of(measure(view, lanes))
        for index, lane in enumerate(lanes):
            signal_w = {}
            for peer in episode.views():
                members = list(peer.members[lane, : peer.load[lane]])
                got = received(peer, lane, members)
                signal_w |= {ue: got[ue, slot] for slot, ue in enumerate(members)}
            expected, mine = plain_sets(view, lane, signal_w), sets.side // 2 == index
            np.testing.assert_allclose(sets.features[mine, : len(OF_SET)], expected, atol=2e-3)
            assert (sets.side[mine] % 2 == expected[:, OF_SET.index("has_presented")]).all()
            checked, swaps = checked + len(expected), swaps + sets.decisions[index, -3]
    assert checked > 150
    assert swaps or settings.get("content") is None


def test_room_and_slack_foretell_what_admission_refuses():
    slack, room, told = OF_SET.index("measured_slack_1"), OF_SET.index("room_1"), []
    for view, _ in decisions(episode_of(32, network={"ues": 11}, radio=NOISY)):
        lanes = np.flatnonzero((view.loads > 0).all(axis=1) & (view.margin > 0.1))
        sets = sets_of(measure(view, lanes))
        for index, lane in enumerate(lanes):
            alone = sets.features[sets.side == 2 * index + 1][0]
            told.append((min(alone[slack], alone[room]) > 0, view.trial.feasible[lane]))
    told = np.array(told)
    assert 20 < told[:, 1].sum() < len(told) - 20
    assert (told[:, 0] == told[:, 1]).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"network": {"faps": 1, "ues": 1, "antennas": 1}},
        {"network": {"faps": 2, "ues": 30, "antennas": 9, "min_rate_bps": 0, "trial": False}},
        {"network": {"faps": 7, "order": "margin"}, "backhaul": {"topology": "line"}},
        {"network": {"antennas": (1, 2, 4), "delay_limit_s": 1e-3, "power_limit_w": 50}},
        {"radio": {"precoder": "mrt", "coherent": True}, "content": {"cache_size": 0}},
    ],
)
def test_any_network_gives_rows_within_one_and_finite_values(settings):
    episode = episode_of(10, **settings)
    channel, backhaul = episode.snapshots.channel.copy(), episode.backhaul
    channel[0] = channel[1:8, 0, ::2] = 0
    channel[8] = channel[8, :, :1]
    episode = Episode(episode.scenario, replace(episode.snapshots, channel=channel), backhaul)
    network, rng = SetNetwork([4]), np.random.default_rng(0)
    while not episode.done:
        if episode.t == 12:
            episode.set_backhaul(Backhaul(backhaul.faps, backhaul.links, frozenset({1})))
        for view in episode.views():
            if view.fap == 0:
                view = replace(view, fog_fetch_delay_s=view.fog_fetch_delay_s.copy(), memo={})
                view.fog_fetch_delay_s[9] = np.inf
                assert not has_choice(view)[[0, 9]].any()
            assert view.up[view.fap] or not has_choice(view).any()
            rows = measure(view, np.arange(10))
            assert (np.abs(rows) <= 1).all()
            assert network(torch.from_numpy(rows)).isfinite().all()
        episode.step(rng.random((10, episode.faps)) < 0.4)


def test_rows_that_no_view_could_give_are_safe():
    rows = np.random.default_rng(0).choice([-9, -1, -0.3, 0, 0.7, 1], (300, at.row_length(3)))
    network = SetNetwork([4])
    assert network(torch.from_numpy(rows).float()).isfinite().all()
    assert network(torch.zeros(0, at.row_length(3))).shape == (0, 2)


def test_a_vote_is_worth_the_soft_maximum_of_its_sets():
    rows, network = some_rows(), SetNetwork([8])
    sets, q = sets_of(rows), network(torch.from_numpy(rows))
    scores = network.score(torch.from_numpy(sets.features))[:, 0] / SOFTNESS
    best = torch.stack([scores[sets.side == side].logsumexp(0) for side in range(2 * len(rows))])
    bias = network.overall(torch.from_numpy(sets.decisions))[:, 1]
    torch.testing.assert_close(q.diff()[:, 0], SOFTNESS * best.view(-1, 2).diff()[:, 0] + bias)


def test_a_message_carries_each_ue_once():
    rows = some_rows(lanes=4)
    arrays = at.pack(rows)
    assert (at.unpack(arrays, 4) == rows).all()
    assert len(arrays["ues"]) <= 4 * 3 * 20 < len(arrays["passing"]) / 2
    assert len(at.column_names(4)) == rows.shape[1]


@pytest.mark.parametrize("name", ["fog", "filled", "back", "passing", "ues"])
def test_a_damaged_message_is_refused(name):
    arrays = at.pack(some_rows())
    for damaged in (arrays | {name: arrays[name][:-2]}, arrays | {name: arrays[name][:1]}):
        with pytest.raises(ValueError, match="not rows of measurements"):
            at.unpack(damaged, 4)
    del arrays[name]
    with pytest.raises(ValueError, match="not rows of measurements"):
        at.unpack(arrays, 4)
