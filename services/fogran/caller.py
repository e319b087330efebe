"""The process of a program that calls fogran, which each call leaves as it found it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

Keeper = Callable[[], AbstractContextManager[object]]  # notes a setting, and on exit puts it back

_lock = threading.RLock()
_calls = 0  # under way: they may nest, or overlap in threads
_kept: set[Keeper] = set()
_restoring = ExitStack()


@contextmanager
def borrowed() -> Iterator[None]:
    """A library call. When the last one ends, all that was given to `keep` is put back."""
    global _calls
    with _lock:
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if not _calls:
                _kept.clear()
                _restoring.close()


def keep(keeper: Keeper) -> None:
    """Call before changing a setting of the whole process. In our own processes it does nothing."""
    with _lock:
        if _calls and keeper not in _kept:
            _restoring.enter_context(keeper())
            _kept.add(keeper)
