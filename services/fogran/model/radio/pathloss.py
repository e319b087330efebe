"""Large-scale loss in dB, and the channels drawn from it."""

import numpy as np

from fogran.arrays import Array
from fogran.model.draws import Draws
from fogran.scenario.world import Radio

LIGHT_MPS = 3e8  # as TR 38.901 rounds it
UMI_SHADOWING_DB = {"los": 4.0, "nlos": 7.82}


def abg_db(distance_m: Array, carrier_hz: float, abg: tuple[float, float, float]) -> Array:
    """The alpha-beta-gamma model at a 3-D distance."""
    alpha, beta, gamma = abg
    return 10 * alpha * np.log10(distance_m) + beta + 10 * gamma * np.log10(carrier_hz / 1e9)


def umi_db(
    ground_m: Array, carrier_hz: float, fap_height_m: float, ue_height_m: float
) -> tuple[Array, Array]:
    """Loss with and without line of sight: 3GPP TR 38.901, Table 7.4.1-1, UMi street canyon.

    The table covers 10 m to 5 km on the ground; outside that its formulas are used as they are.
    """
    rise_m = fap_height_m - ue_height_m
    log_distance = np.log10(np.hypot(ground_m, rise_m))
    log_carrier = np.log10(carrier_hz / 1e9)
    breakpoint_m = 4 * (fap_height_m - 1) * (ue_height_m - 1) * carrier_hz / LIGHT_MPS
    far = 40 * log_distance - 9.5 * np.log10(breakpoint_m**2 + rise_m**2)
    los = 32.4 + 20 * log_carrier + np.where(ground_m <= breakpoint_m, 21 * log_distance, far)
    nlos = 22.4 + 35.3 * log_distance + 21.3 * log_carrier - 0.3 * (ue_height_m - 1.5)
    return los, np.maximum(los, nlos)


def umi_los_chance(ground_m: Array) -> Array:
    """TR 38.901, Table 7.4.2-1, for outdoor UEs."""
    near = 18 / np.maximum(ground_m, 18)
    return near + np.exp(-ground_m / 36) * (1 - near)


def loss_db(ground_m: Array, height_m: float, radio: Radio, draws: Draws) -> Array:
    """Path loss plus shadowing, independent for each entry of `ground_m`."""
    shadowing = draws["shadowing"].standard_normal(ground_m.shape)
    if radio.path_loss == "abg":
        mean = abg_db(np.hypot(ground_m, height_m), radio.carrier_hz, radio.abg)
        return mean + radio.shadowing_db * shadowing
    los, nlos = umi_db(ground_m, radio.carrier_hz, height_m + radio.ue_height_m, radio.ue_height_m)
    chance = umi_los_chance(ground_m) if radio.path_loss == "umi" else radio.path_loss == "umi-los"
    return np.where(
        draws["sight"].random(ground_m.shape) < chance,
        los + UMI_SHADOWING_DB["los"] * shadowing,
        nlos + UMI_SHADOWING_DB["nlos"] * shadowing,
    )


def rayleigh(loss: Array, antennas: int, draws: Draws) -> Array:
    """Amplitude gains, complex [..., M]: 10^(-loss/20) CN(0, I)."""
    fading = draws["fading"].standard_normal((*loss.shape, 2 * antennas)).view(np.complex128)
    return fading * (10 ** (-loss / 20) / np.sqrt(2))[..., None]
