"""The methods of a comparison, by name."""

import difflib
from collections.abc import Callable, Sequence

from nextstop.baselines.registry import BASELINES, find_baseline
from nextstop.config import Config, preset_names
from nextstop.errors import NextstopError
from nextstop.evaluation.comparison import Method


def methods_named(names: Sequence[str] | None, config_for: Callable[[str], Config]) -> list[Method]:
    """Presets, baselines and `my.module:Class`; by default the default preset and all baselines.

    `config_for` gives a preset's settings, with whatever the user set on top.
    """
    presets, default = preset_names(), Config().preset
    methods = []
    for name in dict.fromkeys(names or [default, *BASELINES]):
        if name in presets:
            methods.append(Method(name, config_for(name)))
        elif name in BASELINES or ":" in name:
            methods.append(Method(name, config_for(default), find_baseline(name)))
        else:
            (nearest,) = difflib.get_close_matches(name, [*presets, *BASELINES], n=1, cutoff=0)
            raise NextstopError(f"There is no method {name!r}. Did you mean {nearest!r}? Your own is my.module:Class.")
    return methods
