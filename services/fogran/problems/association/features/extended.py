"""The `extended` observation. docs/learning.md explains each feature.

FAP j's features come from its own channels and UEs, its trial, the strengths that UEs report, the
cache directory and the fog's totals: never from another FAP's vote or channel vectors.
"""

from typing import TYPE_CHECKING

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.game.physics import NONE
from fogran.problems.association.policies.outlook import Outlook, Reports, outlook, reports
from fogran.problems.association.policies.planner import (
    CHANCE,
    HARM,
    RISK,
    SCORE,
    SIZE,
    VALUE,
    audible,
    plan,
)

if TYPE_CHECKING:
    from fogran.problems.association.game.episode import Episode, Trial

Features = dict[str, Array | float]  # each broadcasts to [N, J]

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
WORTH_A_VOTE = 0.04  # in UEs; fitted with the plan's weights


class ExtendedObservation:
    features = tuple(name for group in GROUPS.values() for name in group)

    def __call__(self, episode: "Episode") -> Array:
        known, without = _known(episode), episode.scenario.train.without
        view = outlook(episode, known)
        values, candidate = _state(episode), audible(episode, known)
        if "margins" not in without:
            values |= _margins(episode, known)
        if "outlook" not in without:
            values |= _outlook(episode, known, view)
        if "trial" not in without:
            trial = episode.trial()
            values |= _trial(episode, trial, known)
            candidate &= trial.refusal == NONE
            if "plan" not in without:  # a plan starts from the trial
                values |= _plan(episode, plan(episode, trial, known, view, candidate))
        values["candidate"] = 2 * candidate - 1
        observation = np.empty((len(self.features), episode.lanes, episode.faps), np.float32)
        for row, name in zip(observation, self.features, strict=True):
            row[...] = values.get(name, 0)
        return observation.clip(-1, 1).transpose(2, 1, 0)


@register("policy", "planner")
def planner(episode: "Episode", rng: np.random.Generator) -> Array:
    """Vote as the plan advises, with no learning: it shows what the features alone are worth."""
    known, trial = _known(episode), episode.trial()
    candidate = audible(episode, known) & (trial.refusal == NONE)
    report = plan(episode, trial, known, outlook(episode, known), candidate)
    return report[:, :, 1, VALUE] - report[:, :, 0, VALUE] > WORTH_A_VOTE


def _known(episode: "Episode") -> Reports:
    if "reports" not in episode.memo:
        episode.memo["reports"] = reports(episode)
    return episode.memo["reports"]


def _state(episode: "Episode") -> Features:
    fetch_w = episode.presented(episode.fetch.power_w)
    return {
        "t": 2 * episode.t / episode.ues - 1,
        "load": 2 * episode.load / episode.antennas - 1,
        "served": _share_of_room(episode, episode.totals.served),
        "fetch_power": 4 * fetch_w / episode.scenario.network.power_limit_w,
    }


def _margins(episode: "Episode", known: Reports) -> Features:
    if "promise_by_step" not in episode.memo:  # with four empty steps after the end
        by_step = np.take_along_axis(known.promise, episode.order[:, None], axis=2)
        episode.memo["promise_by_step"] = np.pad(
            by_step.astype(np.float32), [(0, 0), (0, 0), (0, 4)]
        )
    later = np.sort(episode.memo["promise_by_step"][:, :, episode.t + 1 :], axis=2)
    newest = np.take_along_axis(episode.members, episode.load[..., None] - 1, axis=2)
    last = np.take_along_axis(known.promise, newest, axis=2)
    promise = episode.presented(known.promise)
    return {
        "margin": _decibels(episode.presented(episode.margin)),
        "contest": 2 * promise.max(axis=1, keepdims=True) - 1,
        **{f"next_{rank}": 2 * later[:, :, -rank] - 1 for rank in range(1, 5)},
        "last_own": np.where(episode.load == episode.antennas, last[..., 0], -1),
    }


def _outlook(episode: "Episode", known: Reports, view: Outlook) -> Features:
    limit_w, ue = episode.scenario.network.power_limit_w, episode.ue[:, None]
    ours = np.take_along_axis(known.owner, ue, axis=1) == np.arange(episode.faps)
    return {
        "budget": 2 * view.budget_w[:, None] / limit_w - 1,
        "power_price": 0.15 * limit_w * view.price[:, None],
        "likely": np.take_along_axis(view.likely, ue, axis=1) * (2 * ours - 1),
        "more_own": 2 * view.more / episode.antennas - 1,
        "more_all": _share_of_room(episode, view.expected),
    }


def _trial(episode: "Episode", trial: "Trial", known: Reports) -> Features:
    slack = np.where(trial.served, trial.sinr / known.needed_sinr, AMPLE)
    presented = episode.presented(slack)
    slack[np.arange(episode.lanes), :, episode.ue] = AMPLE
    own = episode.association
    return {
        "feasible": 2 * (trial.refusal == NONE) - 1,
        "slack": _decibels(presented),
        "worst_own_slack": _decibels(np.where(own, slack, AMPLE).min(axis=2)),
        "worst_other_slack": _decibels(np.where(own, AMPLE, slack).min(axis=2)),
        "tightness": 6 * (trial.served / (1 + slack)).sum(axis=2) / _room(episode) - 1,
    }


def _plan(episode: "Episode", report: Array) -> Features:
    no, yes = report[:, :, 0], report[:, :, 1]
    gain = yes - no
    return {
        "plan_gain": np.tanh(3 * gain[..., VALUE]),
        "gain_now": gain[..., SCORE],
        "size_gain": gain[..., SIZE],
        "harm": 4 * gain[..., HARM],
        "plan_value": yes[..., VALUE] / episode.antennas,
        "size_without": no[..., SIZE] / episode.antennas,
        "chance": yes[..., CHANCE],
        "risk": yes[..., RISK],
    }


def _room(episode: "Episode") -> int:
    return min(int(episode.antennas.sum()), episode.ues)


def _share_of_room(episode: "Episode", ues: Array) -> Array:
    return 2 * ues[:, None] / _room(episode) - 1


def _decibels(ratio: Array) -> Array:
    return np.log10(np.maximum(ratio, 1 / AMPLE)) / np.log10(AMPLE)
