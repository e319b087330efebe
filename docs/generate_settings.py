"""Write docs/settings.md from the settings themselves: `python docs/generate_settings.py`."""

import json
from functools import reduce
from itertools import groupby
from pathlib import Path

from fogran.scenario.load import load, scenario_classes, setting_fields

PAGE = Path(__file__).with_name("settings.md")
PRESETS = {"association": "default", "subchannels": "qtran-5x5"}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def page():
    lines = [
        "# Settings",
        "",
        "<!-- Written by docs/generate_settings.py. -->",
        "Set these in a [scenario file](runs.md#scenarios) or with `--set KEY=VALUE`. Units are in",
        "the names. `fogran scenarios NAME` prints the values of any preset.",
    ]
    for problem, preset in PRESETS.items():
        values = load(preset).model_dump(mode="json") | {"about": ""}
        lines += ["", f"## The {problem} problem", "", f"The values are those of `{preset}`."]
        fields = sorted(
            setting_fields(scenario_classes()[problem]), key=lambda each: _section(each[0])
        )
        for section, members in groupby(fields, lambda each: _section(each[0])):
            lines += ["", f"### {section or 'Top level'}", ""]
            lines += ["| Key | Value | Range | Meaning |", "|---|---|---|---|"]
            for key, field in members:
                value = _shown(reduce(dict.get, key.split("."), values))
                lines.append(f"| `{key}` | {value} | {_range(field)} | {field.description} |")
    return "\n".join(lines) + "\n"


def _section(key):
    return key.rpartition(".")[0]


def _shown(value):
    if value is None:
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{json.dumps(value)}`"


def _range(field):
    return ", ".join(
        f"{sign} {getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(rule, name)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
