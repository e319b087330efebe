"""Hand-written voting rules. Each gives bool [N, J] for the UE now presented."""

import numpy as np
from numpy.random import Generator

from fogran.arrays import Array
from fogran.model.radio.precoding import kernel, radiate
from fogran.plugins import register
from fogran.problems.association.game.episode import Episode

BASELINES = (
    *("random", "sumrate-greedy", "cache-greedy", "max-snr", "strongest-fap", "lookahead"),
    *("matching", "planner"),
)


@register("policy", "random")
def random(episode: Episode, rng: Generator) -> Array:
    """A fair coin."""
    return rng.random((episode.lanes, episode.faps)) < 0.5


@register("policy", "max-snr")
def max_snr(episode: Episode, rng: Generator) -> Array:
    """The UE is among the FAP's M strongest of all K."""
    stronger = episode.strength > episode.presented(episode.strength)[..., None]
    return stronger.sum(axis=2) < episode.antennas


@register("policy", "cache-greedy")
def cache_greedy(episode: Episode, rng: Generator) -> Array:
    """Algorithm 2: the FAP has room and caches the file."""
    return (episode.load < episode.antennas) & episode.presented(episode.snapshots.holds)


@register("policy", "sumrate-greedy")
def sumrate_greedy(episode: Episode, rng: Generator) -> Array:
    """Algorithm 3: with room, and alone in the fog, the UE beats the minimum and the sum rises."""
    radio, channel = episode.scenario.radio, episode.snapshots.channel
    (lanes, faps, slots), room = episode.members.shape, episode.load < episode.antennas
    # Each FAP's own UEs, then the presented one in the first free slot.
    members = np.where(
        np.arange(slots) < episode.load[..., None], episode.members, episode.ue[:, None, None]
    )
    own = np.take_along_axis(channel, members[..., None], axis=2).astype(np.complex128, order="C")

    def rates_bps(load: Array) -> Array:
        sinr = np.zeros((lanes, faps, slots))
        beams, work = np.zeros_like(own[0, 0]), np.zeros(slots, np.complex128)
        settings = episode.transmit_w, float(radio.noise_w), radio.precoder == "zf"
        _sinr_alone(own, load, *settings, np.arange(slots), beams, work, np.zeros(slots), sinr)
        return radio.bandwidth_hz * np.log2(1 + sinr)

    before, after = rates_bps(episode.load * room), rates_bps((episode.load + 1) * room)
    newcomer = np.take_along_axis(after, (episode.load * room)[..., None], axis=2)[..., 0]
    fast_enough = newcomer > episode.scenario.network.min_rate_bps
    return room & fast_enough & (after.sum(axis=2) > before.sum(axis=2))


@kernel
def _sinr_alone(
    channel: Array,
    load: Array,
    transmit_w: Array,
    noise_w: float,
    zero_forcing: bool,
    members: Array,
    beams: Array,
    work: Array,
    leakage_w: Array,
    sinr: Array,
) -> None:
    """The SINR of each FAP's first `load` rows of `channel`, as if no other FAP existed."""
    for lane in range(load.shape[0]):
        for fap in range(load.shape[1]):
            own, count, signal_w = channel[lane, fap], load[lane, fap], sinr[lane, fap]
            radiate(
                own,
                members,
                count,
                transmit_w[fap],
                noise_w,
                zero_forcing,
                beams,
                work,
                signal_w,
                leakage_w,
            )
            for slot in range(count):
                signal_w[slot] /= leakage_w[slot] + noise_w


@register("policy", "strongest-fap")
def strongest_fap(episode: Episode, rng: Generator) -> Array:
    """The FAP has room and is the UE's strongest."""
    return (episode.load < episode.antennas) & (episode.presented(episode.margin) > 1)


@register("policy", "lookahead")
def lookahead(episode: Episode, rng: Generator) -> Array:
    """As `strongest-fap`, and fewer later UEs have a larger margin than there are free antennas."""
    margin = episode.presented(episode.margin)
    later = np.take_along_axis(episode.margin, episode.order[:, None, episode.t + 1 :], axis=2)
    better = (later > margin[..., None]).sum(axis=2)
    return (margin > 1) & (better < episode.antennas - episode.load)


@register("policy", "matching")
def matching(episode: Episode, rng: Generator) -> Array:
    """The FAP has room, and deferred acceptance on the reported strengths gives it this UE."""
    if "matching" not in episode.memo:
        places = episode.antennas * episode.backhaul.up
        choices = np.argsort(-episode.strength, axis=1, kind="stable")
        episode.memo["matching"] = _deferred_acceptance(episode.strength, choices, places)
    return (episode.load < episode.antennas) & episode.presented(episode.memo["matching"])


@kernel
def _deferred_acceptance(strength: Array, choices: Array, places: Array) -> Array:
    """bool [N, J, K]. Gale and Shapley's algorithm, in which both sides prefer a stronger link.

    A UE asks the FAPs in the order `choices[n, :, k]`. A FAP holds its `places[j]` strongest
    askers, and the UE that it turns away asks its next choice.
    """
    lanes, faps, ues = strength.shape
    held = np.zeros(strength.shape, np.bool_)
    for lane in range(lanes):
        asked = np.zeros(ues, np.int64)
        for ue in range(ues):
            while asked[ue] < faps:
                fap = choices[lane, asked[ue], ue]
                asked[ue] += 1
                held[lane, fap, ue] = True
                count, weakest = 0, ue
                for other in range(ues):
                    if held[lane, fap, other]:
                        count += 1
                        if strength[lane, fap, other] < strength[lane, fap, weakest]:
                            weakest = other
                if count <= places[fap]:
                    break
                held[lane, fap, weakest], ue = False, weakest
    return held
