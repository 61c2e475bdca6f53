"""The rounds in which training goes through a stream. They depend on positions alone, so all runners agree."""

from collections.abc import Iterator
from typing import NamedTuple

from nextstop.checkins.stream import Checkins
from nextstop.config import Config

_GROWTH, _LONGEST = 32, 8192  # longer rounds cost accuracy, as runners act on what is two rounds old


class Round(NamedTuple):
    """Some check-ins that are predicted, and then learned."""

    start: int  # its position in the stream
    checkins: Checkins
    is_ahead: bool  # whether it is predicted without what was learned from the round before
    lag: int  # how many check-ins after its end what is learned from it takes effect: none, or the next round's
    remaining: int  # in the stream, after it


def rounds(config: Config, stream: Checkins, start: int = 0) -> Iterator[Round]:
    """Yield the rounds from a position on, which must be where one ended."""
    while start < len(stream):
        checkins = next(stream.blocks(_length_at(config, start), start))
        stop = start + len(checkins)
        lag = _length_at(config, stop) * _has_grown(config, stop)
        yield Round(start, checkins, _has_grown(config, start), lag, len(stream) - stop)
        start = stop


def _has_grown(config: Config, position: int) -> bool:
    return position >= (config.schedule.grow_after or position + 1)


def _length_at(config: Config, position: int) -> int:
    blocks = min(position // _GROWTH, _LONGEST) // config.block if _has_grown(config, position) else 1
    return max(1, blocks) * config.block
