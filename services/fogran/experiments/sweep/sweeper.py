"""Makes the runs that a plan lacks, and keeps them in a folder that many plans can share."""

import hashlib
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Self

import filelock

from fogran import __version__
from fogran.errors import FogranError, InputError
from fogran.experiments.memory import runs_at_once
from fogran.experiments.sweep.local import LocalWorkers
from fogran.experiments.sweep.plan import Plan
from fogran.experiments.sweep.results import Group, Results
from fogran.experiments.sweep.workers import WorkerDied, Workers
from fogran.runtime.problem import team_of
from fogran.scenario.base import Scenario
from fogran.storage.files import writing
from fogran.storage.folder import RunFolder, fingerprint

log = logging.getLogger(__name__)

ATTEMPTS = 3  # of a run whose worker dies
DEADLINE_S = 86_400.0
Progress = Callable[[str, int, int], None]  # (the plan's name, runs finished, runs in all)


class SweepFailed(FogranError):
    """Some runs failed. The others are kept, and are in `results`."""

    def __init__(self, results: Results, failures: Sequence[str]) -> None:
        super().__init__(
            f"{len(failures)} run(s) failed and are left out of {results.table_path}; "
            f"the same command tries them again. The first was {failures[0]}"
        )
        self.results = results


class Sweeper:
    """Use it in a `with` block. Workers start when first needed, and serve every plan."""

    def __init__(
        self,
        out: str | Path,
        workers: int | None = None,
        plugins: Sequence[str | Path] = (),
        ray: str | None = None,
        deadline_s: float = DEADLINE_S,
        progress: Progress | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"a sweep needs at least one worker, not {workers}")
        self.out = Path(out)
        self._count, self._ray, self._deadline_s = workers, ray, deadline_s
        self._progress = progress or (lambda *_: None)
        self._plugins = [Path(path).absolute() for path in plugins]
        try:
            code = [hashlib.sha256(path.read_bytes()).hexdigest() for path in self._plugins]
        except OSError as error:
            raise InputError(
                f"cannot read the plug-in {error.filename}: {error.strerror}"
            ) from None
        self._code = [__version__, *code]
        self._workers: Workers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def with_plugins(self, plugins: Sequence[str | Path]) -> "Sweeper":
        """Another for the same folder, with workers of its own."""
        return Sweeper(self.out, self._count, plugins, self._ray, self._deadline_s, self._progress)

    def close(self) -> None:
        if self._workers:
            self._workers.close()
            self._workers = None

    def run(self, plan: Plan) -> Results:
        """Every scenario is checked before any run starts."""
        variants, seeds = plan.rows(), plan.seed_list
        paths: dict[tuple[int, int], Path] = {}
        wanted: dict[Path, tuple[str, Scenario]] = {}
        for seed in seeds:  # seed by seed, so that an early stop leaves every row with some
            for row, variant in enumerate(variants):
                scenario = variant.scenario(seed)
                path = paths[row, seed] = self._path_of(scenario)
                wanted[path] = f"{variant.label}, seed {seed}", scenario
                try:
                    team_of(scenario).prepared()
                except InputError as error:
                    raise InputError(f"{variant.label}: {error}") from error
        if len({scenario.problem for _, scenario in wanted.values()}) > 1:
            raise InputError("the rows of one sweep must all be of the same problem")
        with writing(self.out):
            (self.out / "runs").mkdir(parents=True, exist_ok=True)
        failures = self._make(plan.name, wanted)
        groups = [
            Group(
                variant.label,
                [RunFolder(paths[row, seed]) for seed in seeds if _finished(paths[row, seed])],
                variant.name,
                variant.point,
            )
            for row, variant in enumerate(variants)
        ]
        results = Results(self.out, plan.name, groups)
        results.save()
        if failures:
            raise SweepFailed(results, failures)
        return results

    def _path_of(self, scenario: Scenario) -> Path:
        """A run is used again only for the same settings, input files, plug-ins and release."""
        key = hashlib.sha256(" ".join([fingerprint(scenario), *self._code]).encode())
        return self.out / "runs" / key.hexdigest()[:16]

    def _make(self, name: str, wanted: Mapping[Path, tuple[str, Scenario]]) -> list[str]:
        missing = {path: each for path, each in wanted.items() if not _finished(path)}
        done = len(wanted) - len(missing)
        self._progress(name, done, len(wanted))
        if not missing:
            return []
        workers = self._workers = self._workers or self._start_workers()
        at_once = self._at_once(workers, [scenario for _, scenario in missing.values()])
        with ThreadPoolExecutor(at_once) as threads:
            try:
                futures = {
                    threads.submit(self._make_one, workers, path, scenario): label
                    for path, (label, scenario) in missing.items()
                }
                for future in as_completed(futures):
                    done += not future.exception()
                    self._progress(name, done, len(wanted))
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                self.close()
                raise
        return [
            f"{label}: {error if isinstance(error, FogranError) else repr(error)}"
            for future, label in futures.items()
            if (error := future.exception())
        ]

    def _at_once(self, workers: Workers, scenarios: Sequence[Scenario]) -> int:
        if self._ray is not None:  # each run there is checked against its own machine
            return workers.count
        room = runs_at_once(scenarios, workers.count)
        if room < workers.count and self._count:
            raise InputError(
                f"the free memory holds {room} of these runs at a time, not {self._count}; "
                f"use --workers {room}"
            )
        return room

    def _make_one(self, workers: Workers, path: Path, scenario: Scenario) -> None:
        # Another sweep of this folder may want the same run: then one makes it and one waits.
        with filelock.FileLock(path.with_name(f".{path.name}.lock"), self._deadline_s):
            if _finished(path):
                return None
            if path.exists() and (damage := _damage(path)):
                self._set_aside(path, damage)
            if not path.exists():
                RunFolder.create(path, scenario)
            for _ in range(ATTEMPTS):
                try:
                    return workers.train(path.absolute(), self._deadline_s)
                except WorkerDied:
                    continue
                except TimeoutError:
                    raise FogranError(f"it passed the deadline of {self._deadline_s:g} s") from None
        raise FogranError(f"its worker died {ATTEMPTS} times, perhaps for lack of memory")

    def _set_aside(self, path: Path, damage: InputError) -> None:
        places = (self.out / "damaged" / f"{path.name}-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        with writing(place):
            place.parent.mkdir(exist_ok=True)
            path.rename(place)
        log.warning("a damaged run is made again, and kept in %s: %s", place, damage)

    def _start_workers(self) -> Workers:
        if self._ray is None:
            return LocalWorkers(self._count, self._plugins)
        from fogran.experiments.sweep.cluster import RayWorkers

        return RayWorkers(self._ray, self._count, self._plugins)


def _finished(path: Path) -> bool:
    return (path / "summary.json").exists() and not _damage(path)


def _damage(path: Path) -> InputError | None:
    try:
        RunFolder(path).verify()
    except InputError as error:
        return error
    return None
