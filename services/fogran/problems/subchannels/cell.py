"""Where the UEs are, what they observe, and the rates that their choices give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.problems.subchannels.settings import SubchannelScenario, Uplink

_OBSERVED_FADING_DB = (-30.0, 10.0)  # holds 99.9% of Rayleigh gains


class Placements(NamedTuple):
    xy_m: Array  # [B, N, 2], the base station at the origin
    fading: Array  # [B, N, C], power gain with mean 1
    gain: Array  # [B, N, C], power gain with path loss


@dataclass(frozen=True)
class UeView:
    """What one UE knows in B lanes."""

    observation: Array  # float32 [B, features], as `feature_names` lists them
    t: int = 0  # an episode is one step

    @property
    def lanes(self) -> int:
        return len(self.observation)


def place(scenario: SubchannelScenario, rng: np.random.Generator, count: int) -> Placements:
    cell, radio = scenario.network, scenario.radio
    shape = count, cell.ues
    if cell.placement == "fixed":
        steps_m = np.linspace(cell.fixed_nearest_m, cell.fixed_farthest_m, cell.ues)
        distance_m = rng.permuted(np.broadcast_to(steps_m, shape), axis=1)
    else:
        distance_m = np.sqrt(rng.uniform(cell.inner_radius_m**2, cell.radius_m**2, shape))
    angle = rng.uniform(0, 2 * np.pi, shape)
    xy_m = distance_m[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    grid = *shape, cell.subchannels
    fading = rng.exponential(size=grid) if cell.fading else np.ones(grid)
    path_gain = 10 ** (-radio.loss_at_1m_db / 10) / distance_m**radio.loss_exponent
    return Placements(xy_m, fading, path_gain[..., None] * fading)


def feature_names(scenario: SubchannelScenario) -> list[str]:
    planes = ["previous_power", "fading"][: 1 + scenario.sees_fading]
    subchannels = range(scenario.network.subchannels)
    return ["x", "y", *(f"{plane}_{index}" for plane in planes for index in subchannels)]


def observe(scenario: SubchannelScenario, placements: Placements, previous: Array) -> Array:
    """float32 [B, N, features] within ±1: x, y, the previous powers, then any fading in dB."""
    parts = [placements.xy_m / scenario.network.radius_m, np.where(previous, 1.0, -1.0)]
    if scenario.sees_fading:
        parts.append(np.interp(10 * np.log10(placements.fading), _OBSERVED_FADING_DB, (-1, 1)))
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def subchannel_rates_bps(radio: Uplink, gain: Array, on: Array) -> Array:
    """Shannon rate [..., N, C] of each UE on each subchannel, with the others as interference."""
    received_mw = gain * np.where(on, 10 ** (radio.on_dbm / 10), 10 ** (radio.off_dbm / 10))
    noise_mw = 10 ** (radio.noise_dbm_per_hz / 10) * radio.bandwidth_hz
    # Not the total less its own, which would lose the interference under a far stronger signal.
    others_mw = (1 - np.eye(received_mw.shape[-2])) @ received_mw
    return radio.bandwidth_hz * np.log2(1 + received_mw / (others_mw + noise_mw))


def rates_bps(radio: Uplink, gain: Array, on: Array) -> Array:
    """[B, N], from gains and choices [B, N, C]."""
    return subchannel_rates_bps(radio, gain, on).sum(axis=-1)
