"""The methods of a comparison, by name."""

import difflib
from collections.abc import Callable, Sequence

from nextstop.baselines.registry import BASELINES, DISCOVERERS, LOCATORS, RERANKERS, find_baseline, load_method
from nextstop.baselines.unvisited.discoverer import Discoverer
from nextstop.config import Config, preset_names
from nextstop.errors import NextstopError
from nextstop.evaluation.comparison import Method
from nextstop.evaluation.protocols.tasks import check_protocol


def methods_named(
    names: Sequence[str] | None, protocol: str, config_for: Callable[[str], Config], preset: str | None = None
) -> list[Method]:
    """Presets, baselines and `my.module:Class`; `all` stands for every preset and baseline that fits the protocol.

    `config_for` gives a preset's settings, with whatever the user set on top. `preset` is scored too, in place of the
    default one, and baselines take their settings from it.
    """
    check_protocol(protocol)
    base, is_unvisited = config_for(preset or Config().preset), protocol == "unvisited"
    presets, baselines = ([], BASELINES | DISCOVERERS) if is_unvisited else (preset_names(), BASELINES)
    if protocol == "feedback":
        baselines, names = RERANKERS, names or [preset or Config().preset, *RERANKERS]
    if protocol == "position":
        baselines, names = baselines | LOCATORS, names or [preset or Config().preset, *LOCATORS, "markov"]
    names = names or (list(DISCOVERERS) if is_unvisited else [preset or Config().preset, *BASELINES])
    names = [each for name in names for each in ([*presets, *baselines] if name == "all" else [name])]
    methods = []
    for name in dict.fromkeys([preset, *names] if preset else names):
        if name in presets:
            methods.append(Method(name, config_for(name)))
        elif protocol == "feedback":
            if name not in RERANKERS:
                raise NextstopError(f"The feedback protocol takes presets and {', '.join(RERANKERS)}, not {name!r}.")
            methods.append(Method(name, base, reranker=load_method(name, RERANKERS)))
        elif name in RERANKERS:
            raise NextstopError(f"The method {name!r} orders suggestions, so it needs --protocol feedback.")
        elif name in baselines or ":" in name:
            baseline = find_baseline(name, baselines)
            if issubclass(baseline, Discoverer) and not is_unvisited:
                raise _misfit(name, protocol)
            methods.append(Method(name, base, baseline))
        elif name in DISCOVERERS or name in preset_names():
            raise _misfit(name, protocol)
        else:
            (nearest,) = difflib.get_close_matches(name, [*presets, *baselines, "all"], n=1, cutoff=0)
            raise NextstopError(f"There is no method {name!r}. Did you mean {nearest!r}? Your own is my.module:Class.")
    return methods


def _misfit(name: str, protocol: str) -> NextstopError:
    if protocol == "unvisited":
        return NextstopError(
            f"The method {name!r} predicts the next check-in, so it does not fit the unvisited protocol. "
            f"Use --protocol stream, or choose from: {', '.join(DISCOVERERS)}."
        )
    return NextstopError(
        f"The method {name!r} ranks only unvisited places, so it does not fit the {protocol} protocol. "
        "Use --protocol unvisited, or leave it out."
    )
