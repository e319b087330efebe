"""The classes whose objects a checkpoint may hold member by member, and their saved names."""

import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace
from typing import Any

ClassName = tuple[int | str, str]  # the module, and the qualified name within it
_OPEN_PACKAGES = ("fogran.", "torch.nn.", "torch.optim.")
_LIBRARIES = [Path(sysconfig.get_path(part)) for part in ("stdlib", "purelib", "platlib")]


class Classes:
    """Ours, torch's layers and optimisers, and the user's: those of the agent's package, or from
    any file that is not installed. Nothing is imported to find one."""

    def __init__(self, agent: object) -> None:
        modules = dict.fromkeys(each.__module__ for each in type(agent).__mro__)
        # These are saved by position, since a plug-in file's module name follows its content.
        self._homes = [name for name in modules if name not in ("builtins", "abc", "typing")]
        self._packages = {name.partition(".")[0] for name in self._homes} - {"torch"}
        self._open: dict[str, bool] = {}

    def is_open(self, kind: type) -> bool:
        return kind is SimpleNamespace or self._is_open(kind.__module__)

    def name_of(self, kind: type) -> ClassName:
        module = kind.__module__
        return self._homes.index(module) if module in self._homes else module, kind.__qualname__

    def find(self, name: ClassName) -> Any:
        """None if there is no such open class."""
        home, qualified = name
        found: Any = sys.modules.get(self._homes[home] if isinstance(home, int) else home)
        for part in qualified.split("."):
            found = getattr(found, part, None)
        return found if isinstance(found, type) and self.is_open(found) else None

    def _is_open(self, module: str) -> bool:
        if module not in self._open:
            file = getattr(sys.modules.get(module), "__file__", None)
            self._open[module] = (
                module.startswith(_OPEN_PACKAGES)
                or module.partition(".")[0] in self._packages
                or (file is not None and not _is_installed(Path(file)))
            )
        return self._open[module]


def _is_installed(file: Path) -> bool:
    in_packages = {"site-packages", "dist-packages"} & {*file.parts}
    return bool(in_packages) or any(map(file.is_relative_to, _LIBRARIES))
