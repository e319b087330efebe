"""The `paper` observation: the F-RAN paper's five values, each within ±1."""

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.game.view import View
from fogran.problems.association.settings.training import Training


class PaperObservation:
    features = ("hops", "t", "channel", "trial_rate", "trial_delay")

    def from_view(self, view: View, train: Training) -> Array:
        """float32 [N, 5]. Without a trial, the last two are 0."""
        hops = view.presented(view.fetch_hops)
        snr = view.presented(view.strength[:, view.fap]) * view.transmit_w[view.fap] / view.noise_w
        values = np.zeros((view.lanes, len(self.features)), np.float32)
        values[:, 0] = np.where(hops < 0, 1, (hops - 1) / (abs(hops) + 1))
        values[:, 1] = 2 * view.t / view.ues - 1
        values[:, 2] = np.log10(1 + snr) / 4 - 1  # 0 to 80 dB
        if view.trial:
            values[:, 3] = np.log2(1 + view.presented(view.trial.sinr)) / 5 - 1  # 0 to 10 bit/s/Hz
            values[:, 4] = 2 * np.minimum(view.trial.delay_share, 1) - 1
        return np.minimum(values, 1)


register("observation", "paper")(PaperObservation())
