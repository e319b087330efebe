"""A user's file of whole snapshots, as `fogran eval --snapshots FILE.npz` takes it."""

from dataclasses import dataclass
from pathlib import Path

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.problems.association.settings.resolution import check, with_values
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.placement import holds_of
from fogran.problems.association.snapshots.sampler import assemble, fit_antennas
from fogran.scenario.catalogue import load_catalogue
from fogran.scenario.readers.arrays import read_arrays


@dataclass(frozen=True)
class SnapshotFile:
    scenario: AssociationScenario  # with the file's J, K, M and F
    snapshots: Snapshots
    association: Array | None  # bool [N, J, K]


def read_snapshot_file(path: str | Path, scenario: AssociationScenario) -> SnapshotFile:
    arrays = read_arrays(path, ("channel", "cached", "request"))
    channel, cached, request = arrays["channel"], arrays["cached"], arrays["request"]
    _, faps, ues, antennas = channel.shape
    files = cached.shape[2]

    # Events belong to training, and may name FAPs that this file lacks.
    scenario = scenario.model_copy(update={"events": ()})
    scenario = with_values(scenario, path, "network", faps=faps, ues=ues)
    if not isinstance(scenario.network.antennas, tuple):
        scenario = with_values(scenario, path, "network", antennas=antennas)
    elif scenario.network.most_antennas != antennas:
        raise InputError(
            f"the most in network.antennas is {scenario.network.most_antennas}, "
            f"but {path} has {antennas} antennas"
        )
    cache_size = int(cached.sum(axis=2).max())
    scenario = with_values(scenario, path, "content", files=files, cache_size=cache_size)
    check(scenario)
    catalogue = load_catalogue(scenario.content, scenario.network.delay_limit_s)
    if len(catalogue) < files:
        source = scenario.content.catalogue or scenario.content.trace
        raise InputError(f"{path} has {files:,} files, but {source} has only {len(catalogue):,}")
    channel = fit_antennas(channel, scenario.network)
    snapshots = assemble(channel, holds_of(cached, request), request, catalogue)
    return SnapshotFile(scenario, snapshots, arrays.get("association"))
