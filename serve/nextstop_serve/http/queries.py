"""Reading a query string strictly. A filter that was silently dropped would show places that it was meant to hide."""

import difflib
from collections.abc import Collection
from urllib.parse import parse_qsl

from nextstop_serve.refusal import Refusal

_SYNONYMS = dict.fromkeys(("lat", "lon", "lng", "latitude", "longitude", "position", "location"), "near")


def read_query(query: bytes, known: Collection[str]) -> dict[str, str]:
    """Return the parameters that have a value, by name. Refuse one that is not `known`, or is given twice."""
    parameters: dict[str, str] = {}
    for name, value in parse_qsl(query.decode("latin-1"), keep_blank_values=True):
        if name not in known:
            raise Refusal(422, f"{name[:64]}: There is no such parameter. {_advice(name[:64].lower(), known)}")
        if name in parameters:
            raise Refusal(422, f"{name}: It is given twice. Give it once.")
        parameters[name] = value
    return {name: value for name, value in parameters.items() if value}


def _advice(name: str, known: Collection[str]) -> str:
    match difflib.get_close_matches(_SYNONYMS.get(name, name), known, n=1):
        case ["near"]:
            return "Did you mean `near`, as in near=40.72,-74.00?"
        case [nearest]:
            return f"Did you mean `{nearest}`?"
    return f"This route takes {', '.join(known) or 'none'}."
