"""Getting the lists that replicas give onto the disk, without making answers wait for other writes."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from nextstop.feedback import GivenList
from nextstop_serve.state.lists import ListTable

_PATIENCE_S = 0.25  # of an answer. After that its list waits in memory, where feedback finds it too
_MOST_WAITING = 50_000
_log = logging.getLogger(__name__)


class ListKeeper:
    """Lists that come while a write is under way are stored together."""

    def __init__(self, table: ListTable, writing: asyncio.Lock) -> None:
        self._table, self._writing, self._erasing = table, writing, Counter[str]()
        self._waiting: dict[str, GivenList] = {}
        self._next: tuple[asyncio.Task[None], float] | None = None  # the next write, and until when to wait for it

    async def keep(self, lists: Iterable[GivenList]) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting |= {each.list_id: each for each in lists if each.user_id not in self._erasing}
        self._next = self._next or (asyncio.create_task(self.flush()), time.monotonic() + _PATIENCE_S)
        await asyncio.wait([self._next[0]], timeout=max(0, self._next[1] - time.monotonic()))

    def find(self, list_id: str) -> GivenList | None:
        """Call it under the lock of writes."""
        return self._table.find(list_id) or self._waiting.get(list_id)

    async def flush(self) -> None:
        async with self._writing:
            lists, self._next = list(self._waiting.values()), None
            try:
                if lists:
                    await asyncio.to_thread(self._table.add, lists)
            except sqlite3.Error as error:
                _log.error("Lists were not stored, so a restart would refuse feedback on them: %s", error)
            else:
                for each in lists:
                    self._waiting.pop(each.list_id, None)

    @contextlib.contextmanager
    def refusing(self, user_ids: Collection[str]) -> Iterator[None]:
        """Keep no list of users who are being erased. A replica may not have heard of it yet."""
        self._erasing += Counter(user_ids)
        self._waiting = {list_id: each for list_id, each in self._waiting.items() if each.user_id not in self._erasing}
        try:
            yield
        finally:
            self._erasing -= Counter(user_ids)
