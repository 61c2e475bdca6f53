"""Changing for a while what Ray reads from the process."""

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def swap(stack: contextlib.ExitStack, owner: object, **attributes: object) -> None:
    for name, value in attributes.items():
        stack.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)
