"""The base of every component's settings."""

import pkgutil
from typing import Any

from pydantic import BaseModel, ConfigDict

from nextstop.errors import NextstopError


class Settings(BaseModel):
    """Immutable, and strict about unknown keys. A field's docstring is its description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def imported(setting: str, name: str) -> Any:
    """Return the class or function that a setting names as `my.module:name`."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise NextstopError(f"Cannot load {setting}={name}: {error}. Put its module on PYTHONPATH.") from None
