"""What the fork server imports once, so that every node shares it and starts at once."""

import gc
import os
from importlib import import_module

# A forked child must not inherit a pool of BLAS threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

for module in (
    *(
        "emulator.app",
        "problems.association.world",
        "emulator.metrics",
        "problems.subchannels.world",
    ),
    *("fap.agent", "fap.app", "station.agent", "station.app", "ue.agent", "ue.app"),
    *("testbed.child", "testbed.services"),
):
    import_module(f"fogran.{module}")

gc.freeze()  # or the first collection in each child would copy every page
