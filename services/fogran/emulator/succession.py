"""What a running emulator leaves for its successor. Only one that is killed leaves it behind."""

import json
from contextlib import suppress

from fogran.emulator.controls import Controls
from fogran.storage.files import json_bytes
from fogran.storage.folder import RUNNING, RunFolder


class Succession:
    def __init__(self, folder: RunFolder, controls: Controls, testbed: str) -> None:
        self._folder, self._controls, self._testbed = folder, controls, testbed
        self._written = b""

    def take_over(self) -> bool:
        """Whether the emulator before was killed. Its pause and pace hold within its testbed.

        Another testbed may have no console, and so nothing to end a pause with.
        """
        killed = (self._folder.path / RUNNING).exists()
        with suppress(OSError, ValueError, KeyError, TypeError):
            left = json.loads((self._folder.path / RUNNING).read_bytes())
            if left["testbed"] == self._testbed:
                self._controls.paused, self._controls.pace_hz = left["paused"], left["pace_hz"]
        self.update()
        return killed

    def update(self) -> None:
        controls = self._controls
        now = json_bytes(
            {"testbed": self._testbed, "paused": controls.paused, "pace_hz": controls.pace_hz}
        )
        if now != self._written and self._folder.present:
            self._folder.write(RUNNING, now)
            self._written = now

    def withdraw(self) -> None:
        if self._written and self._folder.present:
            (self._folder.path / RUNNING).unlink(missing_ok=True)
