"""Copy the files that compiling the kernels reads: `python kernel_sources.py FOLDER`.

The Dockerfile compiles from this copy, so that an edit to any other file keeps the compiled layer.
"""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

os.environ["NUMBA_DISABLE_JIT"] = "1"  # some kernels would compile on import
import_module("fogran.problems.warm")
for kind in ("problem", "policy", "reward", "observation", "cache"):  # imported when looked up
    import_module("fogran.plugins").names(kind)

package = Path(sys.modules["fogran"].__file__).parent
modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == "fogran"]
for source in [*(Path(module.__file__) for module in modules), *package.glob("scenario/presets/*")]:
    target = Path(sys.argv[1], source.relative_to(package.parent))
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)  # without its mode, which is the checkout's umask
