"""Erasing people from a running service. Those who wait together are erased as one, in about the time of one."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from nextstop_serve.online.lineup import Lineup
from nextstop_serve.online.list_keeper import ListKeeper
from nextstop_serve.refusal import Refusal
from nextstop_serve.state.erasing import erase_from_store
from nextstop_serve.state.store import Store

_PURGE_PATIENCE_S = 5.0
_Known = set[str]  # those of the erased users whom a graph had
_Exclusively = Callable[[Callable[[], Awaitable[_Known]]], Awaitable[_Known | Refusal]]


class ErasureQueue:
    def __init__(self, store: Store, lineup: Lineup, lists: ListKeeper, exclusively: _Exclusively) -> None:
        """`exclusively` carries out a write under the lock of writes."""
        self._store, self._lineup, self._lists, self._exclusively = store, lineup, lists, exclusively
        self._waiting: set[str] = set()
        self._next: asyncio.Task[_Known | Refusal] | None = None

    async def erase(self, user_id: str) -> bool | Refusal:
        """Return whether the user was known. An unknown one is noted all the same: another run may have them."""
        self._waiting.add(user_id)
        self._next = self._next or asyncio.create_task(self._erase_waiting())
        known = await asyncio.shield(self._next)
        return known if isinstance(known, Refusal) else user_id in known

    async def _erase_waiting(self) -> _Known | Refusal:
        async def write() -> _Known:
            user_ids, self._waiting, self._next = sorted(self._waiting), set(), None
            until_purged.enter_context(self._lists.refusing(user_ids))
            arms = self._lineup.arms
            known = {user_id for user_id in user_ids if any(user_id in arm.model.graph.users for arm in arms)}
            erasure, stones = await asyncio.to_thread(erase_from_store, self._store, arms[0].model.graph, user_ids)
            if self._lineup.experiment:
                self._lineup.experiment.erase(user_ids)
            for arm in arms:
                await arm.erase([erasure], stones)
            await asyncio.to_thread(self._store.scrub)
            return known

        with contextlib.ExitStack() as until_purged:
            async with self._lineup.erasing:
                result = await self._exclusively(write)
            await asyncio.gather(*(arm.events.purge(_PURGE_PATIENCE_S) for arm in self._lineup.arms))
        return result
