"""What kind of place a category names, however an app spells it."""

import functools
import re
import unicodedata
from importlib.resources import files
from typing import Literal, get_args

import yaml

from nextstop.settings import Settings

Words = tuple[str, ...]
Kind = Literal[
    "home", "medical", "religious", "work", "school", "transit", "road", "parking", "bank", "government", "lodging",
    "venue", "area",
]  # fmt: skip
_NUMBERS = {kind: number for number, kind in enumerate(get_args(Kind), 1)}  # they are stored, so new ones go last
SENSITIVE = _NUMBERS["home"], _NUMBERS["medical"], _NUMBERS["religious"]

_BETWEEN_LEVELS = re.compile(r"[>\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}»→/\\|;,:=.()\[\]{}\n]| [-\N{EN DASH}] ")
_QUALIFIERS = {"private", "personal", "other", "general"}  # say nothing at the end of a name, as in `home_private`
_DOMESTIC = {"home", "private", "residential", "apartment"}  # a home gym is no gym
_AT_ANY_LEVEL = "home", "medical", "religious"
_AFTER_A_NAME = re.compile(r"[(,|@]| [-\N{EN DASH}] ")  # such as a branch or an address
_IN_NAMES = {  # what gives a place's name a kind, beside the table's endings
    "transit": re.compile(r"\b(airport|air train|airtrain|station|terminal \w)\b|\binternational$"),
    "road": re.compile(r"\b(toll|turnpike|expressway|parkway)$"),
    "lodging": re.compile(r"\bhotel\b"),
    "work": re.compile(r"\b(hq|headquarter|inc|llc)\b"),
    "school": re.compile(r"\b(university|high school|institute of)\b"),
    "medical": re.compile(r"\b(hospital|medical)\b"),
    "religious": re.compile(r"\b(church|cathedral) of\b"),
}


class CategoryKinds(Settings):
    """Categories to give a kind, in place of the one that they have in the built-in table."""

    home: tuple[str, ...] = ()
    """Where people live."""

    medical: tuple[str, ...] = ()
    """Clinics, hospitals and pharmacies."""

    religious: tuple[str, ...] = ()
    """Places of worship."""

    work: tuple[str, ...] = ()
    """Offices and factories."""

    school: tuple[str, ...] = ()
    """Schools and universities."""

    transit: tuple[str, ...] = ()
    """Stations, stops and airports."""

    road: tuple[str, ...] = ()
    """Roads, bridges and filling stations."""

    parking: tuple[str, ...] = ()
    """Car parks."""

    bank: tuple[str, ...] = ()
    """Banks and cash machines."""

    government: tuple[str, ...] = ()
    """Government offices."""

    lodging: tuple[str, ...] = ()
    """Hotels."""

    venue: tuple[str, ...] = ()
    """Restaurants, shops, parks and other places that anyone may walk into."""

    area: tuple[str, ...] = ()
    """Neighbourhoods, towns and unnamed buildings, which are not somewhere to go."""

    def of(self, category: str | None) -> str | None:
        """Return the kind of a category, or None if it has none.

        In a path or a list, a home or a sensitive place counts at any level. Otherwise the last known level decides.

        >>> [CategoryKinds().of(name) for name in ("Food > Thai Restaurants", "RESIDENCE/other", "Pottery")]
        ['venue', 'home', None]
        """
        return _kind_of(category, self) if category else None

    def of_place(self, category: str | None, name: str | None) -> str | None:
        """Return the kind of a place's category, or without one the kind that its name points to.

        A name that points to a home or a sensitive place also wins over a category that says little.

        >>> [CategoryKinds().of_place(None, name) for name in ("Penn Station", "Joe's Pizza - Carmine Street")]
        ['transit', 'venue']
        >>> CategoryKinds().of_place("Building", "Mt. Sinai Hospital")
        'medical'

        """
        kind = self.of(category)
        if not name or kind not in (None, "area"):
            return kind
        words = words_of(_AFTER_A_NAME.split(name)[0])
        signs = (kind for kind, sign in _IN_NAMES.items() if sign.search(" ".join(words)))
        named = next(signs, None) or _from_table(words)
        return named if not category or named in _AT_ANY_LEVEL else kind


def kind_number(kind: str | None) -> int:
    """Return the number that stands for a kind in the graph, or 0 for none."""
    return _NUMBERS.get(kind, 0)


def spellings(category: str) -> list[Words]:
    """Return the words of a whole category, and then those of each level if it is a path or a list.

    >>> spellings("Cafés > TeaRoom")
    [('cafe', 'tea', 'room'), ('cafe',), ('tea', 'room')]
    """
    return [words_of(category), *filter(None, map(words_of, _BETWEEN_LEVELS.split(category)))]


def words_of(name: str) -> Words:
    """Return a name's words without case, accents, punctuation or plural endings."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("&", " and ")
    text = "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=\w)['\N{RIGHT SINGLE QUOTATION MARK}]s\b", "", text))
    return tuple(re.sub(r"(?<=ch|sh)es$|(?<=[^s])s$", "", re.sub(r"ies?$", "y", word)) for word in words)


@functools.lru_cache(maxsize=1 << 14)
def _kind_of(category: str, settings: CategoryKinds) -> str | None:
    chosen = {words_of(name): kind for kind, names in reversed(list(settings)) for name in names}
    whole, *levels = spellings(category)
    if whole in chosen:
        return chosen[whole]
    kinds = [kind for level in levels if (kind := chosen.get(level) or _from_table(level))]
    return next((kind for kind in _AT_ANY_LEVEL if kind in kinds), kinds[-1] if kinds else None)


def _from_table(words: Words) -> str | None:
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words = words[:-1]
    if kind := _table().get(("=", *words)):
        return kind
    for start in range(len(words)):
        if kind := _table().get(words[start:]):
            return None if kind == "venue" and _DOMESTIC.intersection(words[:start]) else kind
    return None


@functools.cache
def _table() -> dict[Words, str]:
    listed = yaml.safe_load(files(__package__).joinpath("category_kinds.yaml").read_bytes())
    return {("=",) * name.startswith("=") + words_of(name): kind for kind in listed for name in listed[kind]}
