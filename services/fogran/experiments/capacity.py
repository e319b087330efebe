"""How much more memory this process and its children may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# By controller, which version 2 of control groups leaves unnamed: the files of the limit and the
# usage, and the part of the usage that the kernel can drop.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_bytes(root: Path = Path("/")) -> int:
    """The machine's free memory and swap, or less under a container's or a batch job's limit."""
    machine = psutil.virtual_memory().available + psutil.swap_memory().free
    return max(min([machine, *_room_in_groups(root)]), 0)


def _room_in_groups(root: Path) -> Iterator[int]:
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _FILES:
            continue
        limit, usage, droppable = _FILES[controller]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            # A container sees only some of the levels, and one without a limit says "max".
            with suppress(OSError, ValueError):
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                used = int((folder / usage).read_text()) - int(counts.get(droppable, 0))
                yield int((folder / limit).read_text()) - used
