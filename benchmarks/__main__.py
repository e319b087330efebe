"""Run the benchmarks, print their tables, and keep the figures as JSON."""

import argparse
import json
import os
import platform
import sys
import time
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.tables import rendered, rewritten

# Timed by the CPU clock, in one process. The others go by the wall, and need a quiet machine.
SINGLE = ("training", "world", "mesh", "ledger", "growth", "profile")
QUIET = ("modes", "scale", "startup", "features")
GROUPS = {"all": SINGLE + QUIET, "single": SINGLE, "quiet": QUIET, "none": ()}
HERE = Path(__file__).parent
PUBLISHED, MANUAL = HERE / "results.json", HERE.parent / "docs/performance.md"
PACKAGES = {"fogran", "torch", "numpy", "numba", "pyzmq", "stable_baselines3", "mobile-env"}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    known = [*GROUPS, *SINGLE, *QUIET]
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--json", type=Path, help="also save this run's figures here")
    parser.add_argument(
        "--docs", action="store_true", help=f"update {PUBLISHED.name} and {MANUAL.name}"
    )
    given = parser.parse_args()
    if unknown := [part for part in given.parts if part not in known]:
        parser.error(f"unknown part {unknown[0]!r}; choose from {', '.join(known)}")
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"  # for us and for the peers

    results = {}
    for part in (part for name in given.parts or ["all"] for part in GROUPS.get(name, [name])):
        print(f"{part} ...", file=sys.stderr, flush=True)
        try:
            module = import_module(f"benchmarks.{part}")
        except ModuleNotFoundError as error:
            sys.exit(f"{part} needs {error.name}: pip install 'fogran[benchmarks]'")
        started_s, load = time.monotonic(), os.getloadavg()[0]
        results[part] = module.measure()
        results[part]["about"] = about(load, time.monotonic() - started_s)
        print(*rendered({part: results[part]}).values(), sep="\n\n", end="\n\n", flush=True)
        if given.json:
            save(given.json, results)
        if given.docs:
            publish({part: results[part]})
    if given.docs:
        publish({})


def about(load, took_s):
    versions = {each.name: each.version for each in distributions() if each.name in PACKAGES}
    machine = {"cores": os.cpu_count(), "load_before": round(load, 1), "took_s": round(took_s)}
    # Speeds differ by up to two times with the kernels that BLAS picks, or is told to.
    machine["blas"] = sorted(
        {each["architecture"] for each in threadpool_info() if "architecture" in each}
    )
    return machine | {"python": platform.python_version()} | dict(sorted(versions.items()))


def publish(new):
    results = (json.loads(PUBLISHED.read_text()) if PUBLISHED.exists() else {}) | new
    results = {part: results[part] for part in GROUPS["all"] if part in results}
    save(PUBLISHED, results)
    MANUAL.write_text(rewritten(MANUAL.read_text(), rendered(results)))


def save(path, results):
    path.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
