"""What a FAP can expect of the rest of an episode, from what all FAPs know.

That is the strengths that UEs report, the cache directory, the requests and who is served.
No channel vector is read here. These are estimates for features and votes, never for the physics.
"""

from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.model.radio.precoding import inner, kernel
from fogran.problems.association.game.view import View

# Both were fitted on training snapshots of the reference network.
EVEN_ODDS_RATIO = 0.7  # ρ in `link_estimates`
SPENT_SHARE = 0.55  # of the likely UEs' fetch power: many of them will not be admitted
PRICE_HALVINGS = 6


class LinkEstimates(NamedTuple):
    """One FAP's link to each UE. Every array is [N, K]."""

    received_w: Array
    needed_sinr: Array
    quality: Array
    fetch_power_w: Array


class Estimates(NamedTuple):
    """Tables that hold for an episode, unless the backhaul changes."""

    own: LinkEstimates  # from this FAP
    best: LinkEstimates  # from each UE's `best_fap`
    best_fap: Array  # int [N, K]: the FAP from which the UE receives the most power
    top_quality: Array  # [N, K]: the highest quality of any FAP's link to the UE
    step: Array  # int [N, K]: when the UE is presented


class Outlook(NamedTuple):
    """The *likely* UEs: those still to come, this one included, that fit the antennas and power."""

    free: Array  # int [N, J]: antennas, less the served UEs whose best FAP this is
    budget_w: Array  # [N]: power left for fetches once every FAP transmits
    price_per_w: Array  # [N]: in UEs, at which the likely UEs fit the budget
    likely: Array  # bool [N, K]
    likely_per_fap: Array  # int [N, J]
    expected_ues: Array  # [N]: the sum of their links' qualities


def link_estimates(view: View) -> Estimates:
    """For FAP j and UE k, with a file of b bits and a bandwidth of B:

        received_w   R = P_j |h_jk|² / M_j, the mean power of a beam that is aimed elsewhere
        needed_sinr  γ = 2^(r / B) − 1, for r = max(minimum rate, b / (delay limit − fetch delay))
        quality      q = R / (R + ρ γ (noise + the other FAPs' R))

    The quality runs from 0 to 1, and is a rough chance that the pair would be admitted.
    """
    if "link_estimates" not in view.memo:
        received_w = view.strength * (view.transmit_w / view.antennas)[:, None]
        total_w = received_w.sum(axis=1) + view.noise_w
        air_s = np.maximum(view.delay_limit_s[:, None] - view.fog_fetch_delay_s, 1e-12)
        rate_bps = np.maximum(view.size_bits[:, None] / air_s, view.min_rate_bps)
        needed_sinr = np.exp2((rate_bps / view.bandwidth_hz).clip(1e-3, 60)) - 1
        others_w = np.maximum(total_w[:, None] - received_w, view.noise_w)
        quality = received_w / (received_w + EVEN_ODDS_RATIO * others_w * needed_sinr)
        tables = received_w, needed_sinr, quality, view.fog_fetch_power_w
        best_fap = received_w.argmax(axis=1)
        best = np.arange(view.lanes)[:, None], best_fap, np.arange(view.ues)
        view.memo["link_estimates"] = Estimates(
            LinkEstimates._make(table[:, view.fap].copy() for table in tables),
            LinkEstimates._make(table[best] for table in tables),
            best_fap,
            quality.max(axis=1),
            np.argsort(view.order, axis=1),
        )
    return view.memo["link_estimates"]


def outlook(view: View, wanted: Array) -> Outlook:
    """The likely UEs are worked out only in the lanes that are `wanted`, bool [N]."""
    lanes, faps, links = view.lanes, view.faps, link_estimates(view)
    cell = (np.arange(lanes)[:, None] * faps + links.best_fap)[view.served]
    taken = np.bincount(cell, minlength=lanes * faps).reshape(lanes, faps)
    idle_w = ((taken == 0) * view.transmit_w * view.up).sum(axis=1)
    ahead = Outlook(
        view.antennas - taken,
        view.power_limit_w - view.power_w - idle_w,
        np.zeros(lanes),
        np.zeros((lanes, view.ues), bool),
        np.zeros((lanes, faps), np.int64),
        np.zeros(lanes),
    )
    _set_prices(links, view.t, wanted, ahead, np.zeros(view.ues))
    return ahead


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
def _set_prices(links: Estimates, t: int, wanted: Array, ahead: Outlook, worth: Array) -> None:
    """Bisect for the lowest price of power at which the likely UEs fit the budget.

    At a given price, each UE's best FAP takes it in the order of quality − price · fetch power,
    while that is positive and the FAP has a free antenna.
    """
    free, budget_w, price_per_w, likely, likely_per_fap, expected_ues = ahead
    quality, fetch_power_w = links.best.quality, links.best.fetch_power_w
    for lane in range(len(wanted)):
        low, high = 0.0, 0.0
        for attempt in range(PRICE_HALVINGS + 2 if wanted[lane] else 0):
            price_per_w[lane] = (low + high) / 2 if attempt <= PRICE_HALVINGS else high
            cheapest_w = np.inf
            for ue in range(len(worth)):
                cost_w = fetch_power_w[lane, ue]
                net = quality[lane, ue] - price_per_w[lane] * cost_w
                worth[ue] = net if links.step[lane, ue] >= t else 0.0
                likely[lane, ue] = False
                if 0 < cost_w < cheapest_w:
                    cheapest_w = cost_w
            for fap in range(free.shape[1]):
                likely_per_fap[lane, fap] = 0
            spent_w = expected_ues[lane] = 0.0
            for _ in range(len(worth)):
                ue = take_best(worth)
                if ue < 0:
                    break
                fap = links.best_fap[lane, ue]
                if likely_per_fap[lane, fap] < free[lane, fap]:
                    likely[lane, ue] = True
                    likely_per_fap[lane, fap] += 1
                    spent_w += fetch_power_w[lane, ue]
                    expected_ues[lane] += quality[lane, ue]
            fits = SPENT_SHARE * spent_w <= max(budget_w[lane], 0.0)
            if attempt == 0:
                if fits:
                    break
                high = 1 / cheapest_w  # no fetch is worth this price
            elif fits:
                high = price_per_w[lane]
            else:
                low = price_per_w[lane]
