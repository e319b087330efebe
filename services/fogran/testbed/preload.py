"""What the fork server imports once, so that every node shares it and starts at once."""

import gc
import os
from importlib import import_module

# A forked child must not inherit a pool of BLAS threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

for module in (
    *("emulator.app", "emulator.metrics", "fap.app", "testbed.child", "testbed.services"),
):
    import_module(f"fogran.{module}")
import_module("torch._dynamo")  # which the first optimiser would load, in a second or more
_plugins = import_module("fogran.plugins")
for name in _plugins.names("problem"):
    _plugins.lookup("problem", name).agents()

gc.freeze()  # or the first collection in each child would copy every page
