"""Reading a query string strictly. A filter that was silently dropped would show places that it was meant to hide."""

import difflib
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

from nextstop_serve.refusal import Refusal

_SYNONYMS = dict.fromkeys(("lat", "lon", "lng", "latitude", "longitude", "position", "location"), "near")


def read_query(query: bytes, known: Collection[str], lists: Collection[str] = ()) -> dict[str, Any]:
    """Return the parameters that have a value, by name. Refuse one that is not `known`, or repeats and is no list."""
    parameters: dict[str, list[str]] = {}
    for name, value in parse_qsl(query.decode("latin-1"), keep_blank_values=True):
        if name not in known:
            raise Refusal(422, f"{name[:64]}: There is no such parameter. {_advice(name[:64].lower(), known)}")
        if name in parameters and name not in lists:
            raise Refusal(422, f"{name}: It is given twice. Give it once.")
        parameters.setdefault(name, []).extend(filter(None, [value]))
    return {
        name: values if name in lists else values[0] for name, values in parameters.items() if values or name in lists
    }


def _advice(name: str, known: Collection[str]) -> str:
    match difflib.get_close_matches(_SYNONYMS.get(name, name), known, n=1):
        case ["near"]:
            return "Did you mean `near`, as in near=40.72,-74.00?"
        case [nearest]:
            return f"Did you mean `{nearest}`?"
    return f"This route takes {', '.join(known) or 'none'}."
