"""Logs as one JSON object a line, each with its node and tick."""

import json
import logging
import sys
from collections.abc import Callable
from datetime import UTC, datetime


class JsonLines(logging.Formatter):
    def __init__(self, node: str, tick: Callable[[], int | None] = lambda: None) -> None:
        super().__init__()
        self._node, self._tick = node, tick

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "node": self._node,
            "tick": getattr(record, "tick", self._tick()),
            "message": super().format(record),
        }
        return json.dumps(entry)


def log_to_stderr(node: str, tick: Callable[[], int | None] = lambda: None) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines(node, tick))
    logging.basicConfig(handlers=[handler], force=True)
