"""Importing this registers every problem that has a package here."""

from importlib import import_module
from pathlib import Path

for found in sorted(Path(__file__).parent.glob("*/problem.py")):
    import_module(f"fogran.problems.{found.parent.name}.problem")
