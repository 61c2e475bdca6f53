"""Writes configuration.md from the config classes. Usage: python docs/make_configuration.py"""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from nextstop import Config, load_config
from nextstop.config import differences, preset_names
from nextstop.settings import Settings

INTRODUCTION = """\
<!-- Written by make_configuration.py. Edit that, or the config classes, and run it. -->
# Configuration

The defaults are meant for any city. `train`, `compare` and `tune` take other settings in three ways, of which the later
win: `--preset NAME`, `--config FILE` and `--set KEY=VALUE`. A run's `config.yaml` lists all that it used.

```yaml
block: 256
graph:
  window: 100
```

That file, and `--set block=256 --set graph.window=100`, say the same. Values are YAML: `null`, `true`, `[64, 32]`. An
unknown key is an error that suggests the nearest. [`nextstop tune`](tuning.md) searches for better values.
"""
PRESETS = """\
## Presets

`nextstop` is the defaults, `large` is [for long streams](performance.md#the-preset-large), and the others are
[the papers'](papers.md).

| Preset | Starts from | Changes |
| --- | --- | --- |"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def page() -> str:
    lines = [INTRODUCTION, *_section("The run", "", Config()), PRESETS]
    for name in sorted(set(preset_names()) - {"nextstop"}):
        base = yaml.safe_load((files("nextstop") / "presets" / f"{name}.yaml").read_bytes()).get("extends", "nextstop")
        changes = [each for each in differences(load_config(name), load_config(base)) if each[0] != "preset"]
        lines.append(f"| `{name}` | `{base}` | {', '.join(f'`{key}={_shown(value)}`' for key, value in changes)} |")
    return "\n".join(lines) + "\n"


def _section(title: str, prefix: str, settings: Settings) -> Iterator[str]:
    schema = settings.model_json_schema()
    yield from (f"## {title}", "")
    if "description" in schema:
        yield from (schema["description"], "")
    yield from ("| Key | Default | Allowed | Meaning |", "| --- | --- | --- | --- |")
    for name, value in settings:
        if not isinstance(value, Settings):
            field = schema["properties"][name]
            meaning = field["description"].replace("|", r"\|")
            yield f"| `{prefix}{name}` | `{_shown(value)}` | {_allowed(field)} | {meaning} |"
    yield ""
    for name, value in settings:
        if isinstance(value, Settings):
            yield from _section(f"`{prefix}{name}`", f"{prefix}{name}.", value)


def _allowed(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return ", or ".join(map(_allowed, field["anyOf"]))
    if "enum" in field:
        return ", ".join(f"`{each}`" for each in field["enum"])
    if "items" in field:
        return f"list, each {_allowed(field['items'])}"
    bounds = " and ".join(f"{sign} {field[key]:,}" for key, sign in BOUNDS.items() if key in field)
    return f"{field['type']} {bounds}".strip()


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


if __name__ == "__main__":
    Path(__file__).with_name("configuration.md").write_text(page(), encoding="utf-8")
