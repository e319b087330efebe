"""The `extended` observation. docs/learning.md explains each feature."""

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.game.view import OwnTrial, View
from fogran.problems.association.policies.outlook import Outlook, link_estimates, outlook
from fogran.problems.association.policies.plan import (
    CHANCE,
    HARM,
    RISK,
    SCORE,
    SIZE,
    VALUE,
    plan,
    within_reach,
)
from fogran.problems.association.settings.training import Training

Features = dict[str, Array | float]  # each broadcasts to [N]

GROUPS = {
    "shortlist": ("candidate",),  # first, where learners look for it
    "state": ("t", "load", "served", "fetch_power"),
    "margins": ("margin", "contest", "next_1", "next_2", "next_3", "next_4", "last_own"),
    "outlook": ("budget", "power_price", "likely", "more_own", "more_all"),
    "trial": ("feasible", "slack", "worst_own_slack", "worst_other_slack", "tightness"),
    "plan": (
        "plan_gain",
        "gain_now",
        "size_gain",
        "harm",
        "plan_value",
        "size_without",
        "chance",
        "risk",
    ),
}
AMPLE = 100.0  # a slack of 20 dB: where the scale of slacks and margins ends


class ExtendedObservation:
    features = tuple(name for group in GROUPS.values() for name in group)

    def from_view(self, view: View, train: Training) -> Array:
        """float32 [N, D], within ±1. Without a trial, the groups `trial` and `plan` are 0."""
        ahead = outlook(view, np.ones(view.lanes, bool))
        values, candidate = _state(view), within_reach(view)
        if "margins" not in train.without:
            values |= _margins(view)
        if "outlook" not in train.without:
            values |= _outlook(view, ahead)
        if view.trial and "trial" not in train.without:
            values |= _trial(view, view.trial)
            candidate &= view.trial.feasible
            if "plan" not in train.without:
                values |= _plan(view, plan(view, ahead, candidate))
        values["candidate"] = 2 * candidate - 1
        observation = np.empty((view.lanes, len(self.features)), np.float32)
        for column, name in zip(observation.T, self.features, strict=True):
            column[...] = values.get(name, 0)
        return observation.clip(-1, 1)


register("observation", "extended")(ExtendedObservation())


def _state(view: View) -> Features:
    return {
        "t": 2 * view.t / view.ues - 1,
        "load": 2 * view.load / view.antennas[view.fap] - 1,
        "served": 2 * view.served.sum(axis=1) / _room(view) - 1,
        "fetch_power": 4 * view.presented(view.fetch_power_w) / view.power_limit_w,
    }


def _margins(view: View) -> Features:
    links, antennas = link_estimates(view), view.antennas[view.fap]
    if "quality_by_step" not in view.memo:  # with four empty steps after the end
        by_step = np.take_along_axis(links.own.quality, view.order, axis=1)
        view.memo["quality_by_step"] = np.pad(by_step.astype(np.float32), [(0, 0), (0, 4)])
    later = 2 * np.sort(view.memo["quality_by_step"][:, view.t + 1 :], axis=1)[:, -4:] - 1
    would_drop = links.own.quality[np.arange(view.lanes), view.members[:, antennas - 1]]
    return {
        "margin": _decibels(view.margin),
        "contest": 2 * view.presented(links.top_quality) - 1,
        **{f"next_{rank}": later[:, -rank] for rank in range(1, 5)},
        "last_own": np.where(view.load == antennas, would_drop, -1),
    }


def _outlook(view: View, ahead: Outlook) -> Features:
    ours = view.presented(link_estimates(view).best_fap) == view.fap
    return {
        "budget": 2 * ahead.budget_w / view.power_limit_w - 1,
        "power_price": 0.15 * view.power_limit_w * ahead.price_per_w,
        "likely": view.presented(ahead.likely) * (2 * ours - 1),
        "more_own": 2 * ahead.likely_per_fap[:, view.fap] / view.antennas[view.fap] - 1,
        "more_all": 2 * ahead.expected_ues / _room(view) - 1,
    }


def _trial(view: View, trial: OwnTrial) -> Features:
    slack = np.where(trial.served, trial.sinr / link_estimates(view).own.needed_sinr, AMPLE)
    presented = view.presented(slack)
    slack[np.arange(view.lanes), view.ue] = AMPLE
    own = view.own
    return {
        "feasible": 2 * trial.feasible - 1,
        "slack": _decibels(presented),
        "worst_own_slack": _decibels(np.where(own, slack, AMPLE).min(axis=1)),
        "worst_other_slack": _decibels(np.where(own, AMPLE, slack).min(axis=1)),
        "tightness": 6 * (trial.served / (1 + slack)).sum(axis=1) / _room(view) - 1,
    }


def _plan(view: View, planned: Array) -> Features:
    no, yes, antennas = planned[:, 0], planned[:, 1], view.antennas[view.fap]
    gain = yes - no
    return {
        "plan_gain": np.tanh(3 * gain[:, VALUE]),
        "gain_now": gain[:, SCORE],
        "size_gain": gain[:, SIZE],
        "harm": 4 * gain[:, HARM],
        "plan_value": yes[:, VALUE] / antennas,
        "size_without": no[:, SIZE] / antennas,
        "chance": yes[:, CHANCE],
        "risk": yes[:, RISK],
    }


def _room(view: View) -> int:
    """The most UEs that the fog could serve."""
    return min(int(view.antennas.sum()), view.ues)


def _decibels(ratio: Array) -> Array:
    return np.log10(np.maximum(ratio, 1 / AMPLE)) / np.log10(AMPLE)
