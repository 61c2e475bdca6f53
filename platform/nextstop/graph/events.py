"""The changes that a graph takes, beside a check-in and the edit of a place."""

from typing import NamedTuple

from nextstop.checkins.records import Checkin, Place


class Erasure(NamedTuple):
    user_ids: tuple[str, ...]
    private_places: tuple[str, ...] = ()  # theirs, whatever the graph says of them


class Removal(NamedTuple):
    """Check-ins that are taken back."""

    checkins: tuple[Checkin, ...]
    were_counted: bool = False  # for certain, so that one from before its user's window is among their former visits


class NewPlace(NamedTuple):
    """A place that the operator added singly. Unlike a catalogue's or a visitor's, it outlasts its visitors."""

    place: Place
