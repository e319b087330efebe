"""What every FAP can expect of the rest of an episode, from what they all know.

That is the strengths that UEs report, the cache directory, the requests and who is served.
No channel vector is read here. These are estimates that feed observations, never the physics.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.model.radio.precoding import inner, kernel

if TYPE_CHECKING:
    from fogran.problems.association.game.episode import Episode

RIVALRY = 0.7  # a UE's promise is ½ when its FAP is heard at this share of the others' power
SPENT_SHARE = 0.55  # of the likely UEs' fetch power: many of them will not be admitted
PRICE_HALVINGS = 6


class Reports(NamedTuple):
    """Tables that hold for as long as the backhaul does."""

    heard_w: Array  # [N, J, K]: the mean power at UE k of FAP j's beams to others, P |h|² / M
    needed_sinr: Array  # [N, J, K]: to meet both the minimum rate and the delay limit
    promise: Array  # [N, J, K]: a rough chance, from 0 to 1, that the pair would be admitted
    fetch_w: Array  # [N, J, K]
    owner: Array  # [N, K]: the FAP that the UE hears best
    step: Array  # [N, K]: when the UE is presented


class Outlook(NamedTuple):
    """If each FAP took its most promising UEs among those still to come, this one included."""

    free: Array  # [N, J]: antennas less the served UEs that hear this FAP best
    budget_w: Array  # [N]: power left for fetches once every FAP transmits
    price: Array  # [N]: in UEs per watt, at which the likely UEs fit the budget
    likely: Array  # bool [N, K]
    more: Array  # [N, J]: how many likely UEs each FAP has
    expected: Array  # [N]: the sum of their promise


def reports(episode: "Episode") -> Reports:
    radio, snapshots = episode.scenario.radio, episode.snapshots
    heard_w = episode.strength * (episode.transmit_w / episode.antennas)[:, None]
    total_w = heard_w.sum(axis=1) + radio.noise_w
    air_s = np.maximum(snapshots.delay_limit_s[:, None] - episode.fetch.delay_s, 1e-12)
    rate_bps = np.maximum(
        snapshots.size_bits[:, None] / air_s, episode.scenario.network.min_rate_bps
    )
    needed_sinr = np.exp2((rate_bps / radio.bandwidth_hz).clip(1e-3, 60)) - 1
    others_w = np.maximum(total_w[:, None] - heard_w, radio.noise_w)
    promise = heard_w / (heard_w + RIVALRY * others_w * needed_sinr)
    owner, step = heard_w.argmax(axis=1), np.argsort(episode.order, axis=1)
    tables = heard_w, needed_sinr, promise, episode.fetch.power_w, owner, step
    return Reports._make(map(np.ascontiguousarray, tables))


def outlook(episode: "Episode", known: Reports) -> Outlook:
    lanes, faps = episode.lanes, episode.faps
    cell = (np.arange(lanes)[:, None] * faps + known.owner)[episode.served]
    taken = np.bincount(cell, minlength=lanes * faps).reshape(lanes, faps)
    idle_w = ((taken == 0) * episode.transmit_w * episode.backhaul.up).sum(axis=1)
    budget_w = episode.scenario.network.power_limit_w - episode.totals.power_w - idle_w
    view = Outlook(
        episode.antennas - taken,
        budget_w,
        np.zeros(lanes),
        np.zeros((lanes, episode.ues), bool),
        np.zeros((lanes, faps), np.int64),
        np.zeros(lanes),
    )
    _set_prices(known, episode.t, view, np.zeros(episode.ues))
    return view


@inner
def take_best(worth: Array) -> int:
    """The index of the largest positive value, which is then zeroed; −1 if there is none."""
    best, most = -1, 0.0
    for index in range(len(worth)):
        if worth[index] > most:
            best, most = index, worth[index]
    if best >= 0:
        worth[best] = 0.0
    return best


@kernel
def _set_prices(known: Reports, t: int, view: Outlook, worth: Array) -> None:
    """Bisect for the lowest price of power at which the likely UEs fit the budget."""
    free, budget_w, price, likely, more, expected = view
    for lane in range(len(price)):
        low, high = 0.0, 0.0
        for attempt in range(PRICE_HALVINGS + 2):
            price[lane] = (low + high) / 2 if attempt <= PRICE_HALVINGS else high
            cheapest_w = np.inf
            for ue in range(len(worth)):
                owner = known.owner[lane, ue]
                cost_w = known.fetch_w[lane, owner, ue]
                net = known.promise[lane, owner, ue] - price[lane] * cost_w
                worth[ue] = net if known.step[lane, ue] >= t else 0.0
                likely[lane, ue] = False
                if 0 < cost_w < cheapest_w:
                    cheapest_w = cost_w
            for fap in range(more.shape[1]):
                more[lane, fap] = 0
            spent_w = expected[lane] = 0.0
            for _ in range(len(worth)):
                ue = take_best(worth)
                if ue < 0:
                    break
                owner = known.owner[lane, ue]
                if more[lane, owner] < free[lane, owner]:
                    likely[lane, ue] = True
                    more[lane, owner] += 1
                    spent_w += known.fetch_w[lane, owner, ue]
                    expected[lane] += known.promise[lane, owner, ue]
            fits = SPENT_SHARE * spent_w <= max(budget_w[lane], 0.0)
            if attempt == 0:
                if fits:
                    break
                high = 1 / cheapest_w  # no fetch is worth this price
            elif fits:
                high = price[lane]
            else:
                low = price[lane]
