"""Groups of options that a command takes as one argument, which Typer cannot do by itself."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def ungrouped(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as Typer must see it: with each dataclass parameter replaced by that class's fields."""
    given = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in given if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [each for each in given if each.name not in groups]
    parameters += [each for fields in members.values() for each in fields.values()]

    @functools.wraps(command)
    def call(**values: Any) -> None:
        built = {name: groups[name](*map(values.pop, fields)) for name, fields in members.items()}
        command(**values, **built)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    call.__dict__["__signature__"] = signature
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call
