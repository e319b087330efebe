"""What a FAP sees before it votes. An observation gives [J, N, D], each value within ±1."""

from typing import TYPE_CHECKING

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.features.extended import ExtendedObservation

if TYPE_CHECKING:
    from fogran.problems.association.game.episode import Episode


class PaperObservation:
    """The F-RAN paper's five values."""

    features = ("hops", "t", "channel", "trial_rate", "trial_delay")

    def __call__(self, episode: "Episode") -> Array:
        if "paper" not in episode.memo:
            episode.memo["paper"] = _known_in_advance(episode)
        trial, bandwidth_hz = episode.trial(), episode.scenario.radio.bandwidth_hz
        delay_share = (trial.delay_s / episode.snapshots.delay_limit_s[:, None]).max(axis=2)
        observation = episode.presented(episode.memo["paper"])
        observation[..., 1] = 2 * episode.t / episode.ues - 1
        observation[..., 3] = episode.presented(trial.rate_bps) / bandwidth_hz / 5 - 1
        observation[..., 4] = 2 * delay_share - 1
        return np.minimum(observation, 1).transpose(1, 0, 2)


def _known_in_advance(episode: "Episode") -> Array:
    """[N, J, K, 5], with the values that no vote changes filled in."""
    hops, cloud = episode.fetch.hops, episode.fetch.source < 0
    snr = episode.strength * episode.transmit_w[:, None] / episode.scenario.radio.noise_w
    values = np.zeros((*snr.shape, 5), np.float32)
    values[..., 0] = np.where(cloud, 1, (hops - 1) / (hops + 1))
    values[..., 2] = np.log10(1 + snr) / 4 - 1  # 0 to 80 dB
    return values


register("observation", "paper")(PaperObservation())
register("observation", "extended")(ExtendedObservation())
