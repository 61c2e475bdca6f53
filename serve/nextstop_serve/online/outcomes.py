"""Taking what became of lists, and of a split's predictions. Call all of it under the lock of writes."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from nextstop.feedback import GivenList, UnknownListError, reported
from nextstop_serve.online.lineup import Lineup
from nextstop_serve.online.list_keeper import ListKeeper
from nextstop_serve.refusal import checked
from nextstop_serve.state.splits import Totals
from nextstop_serve.state.store import Store

Change = tuple[GivenList, GivenList]  # a list as it was, and as it is now


class Outcomes:
    def __init__(self, store: Store, lineup: Lineup, lists: ListKeeper) -> None:
        self._store, self._lineup, self._lists = store, lineup, lists

    async def report(self, rows: Sequence[Mapping[str, Any]]) -> int:
        """Take an app's feedback, all or none, and return how many of the rows had anything new."""
        changes, accepted = await asyncio.to_thread(self._checked, rows)
        await self.add(changes)
        return accepted

    async def add(self, changes: Sequence[Change], totals: Totals | None = None) -> None:
        """Store and publish changes of lists, or else what adds to a split's figures."""
        lists, experiment = [new for _, new in changes], self._lineup.experiment
        totals = totals or (experiment.of_lists(changes) if experiment else {})
        if lists or totals:
            await asyncio.to_thread(self._store.add_outcomes, lists, totals)
            for arm in self._lineup.arms:
                arm.publish(*lists)
            if experiment:
                experiment.add(totals)

    def _checked(self, rows: Sequence[Mapping[str, Any]]) -> tuple[list[Change], int]:
        model, changes = self._lineup.arms[0].model, dict[str, Change]()

        def has_news(row: Mapping[str, Any]) -> bool:
            first, known = changes.get(row["list_id"]) or (found := self._find(row["list_id"]), found)
            places = (row.get(name) for name in ("shown", "tapped", "dismissed"))
            given = reported(known, model.graph, model.config.feedback, *places)
            if given.outcomes != known.outcomes:
                changes[given.list_id] = first, given
            return given.outcomes != known.outcomes

        accepted = sum(checked(rows, has_news, "feedback"))
        return list(changes.values()), accepted

    def _find(self, list_id: str) -> GivenList:
        given = self._lists.find(list_id)
        if not given or given.is_erased(self._lineup.arms[0].model.tombstones):
            raise UnknownListError(list_id)
        return given
