"""Tables on standard output, and progress on standard error. Users' text is never read as markup."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from nextstop.evaluation import Metrics
    from nextstop.evaluation.intervals import Interval
    from nextstop.tuning.report import StudyOutcome

_SEARCH_ROWS = 5  # of a search, the rest are in its report


def console(stderr: bool = False) -> Console:
    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def printable(text: str) -> str:
    """Return a user's text with its control characters spelled out, so that a terminal does not obey them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


@contextlib.contextmanager
def progress_bar(label: str, total: int, unit: str = "check-ins") -> Iterator[Callable[[int], None]]:
    """Gives the function to tell how many are done. A log file gets a line for each tenth."""
    out = console(stderr=True)
    columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), unit, progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=out, disable=not out.is_terminal, refresh_per_second=2) as bar:
        task, tenths = bar.add_task(label, total=total), 0

        def advance(done: int) -> None:
            nonlocal tenths
            bar.update(task, completed=done)
            if not out.is_terminal and 10 * done // total > tenths:
                tenths = 10 * done // total
                out.print(f"{label}: {done:,} of {total:,} {unit}")

        yield advance


def show_metrics(metrics: "Metrics", queries: str = "check-ins") -> None:
    methods = metrics["methods"]
    if not methods:
        print("Nothing was held out, so nothing was scored.")
        return
    columns = (Column(printable(method), justify="right") for method in methods)
    table = _table(f"{metrics['queries']:,} {queries}", *columns)
    for metric in next(iter(methods.values())):
        values = [method[metric] for method in methods.values()]
        if any(value is not None for value in values):
            table.add_row(metric, *("" if value is None else f"{value:.3f}" for value in values))
    console().print(table)


def show_difference(difference: Mapping[str, "Interval"], run: object, other: object) -> None:
    print(printable(f"{run} less {other}, with 95% intervals that resample users:"))
    table = _table("", *(Column(name, justify="right") for name in ("mean", "low", "high")), "Better")
    for metric, gap in difference.items():
        low, high = gap["low"] or 0, gap["high"] or 0
        better = run if (low > 0) != (metric == "avg_dist_km") else other
        cells = ("" if value is None else f"{value:+.4f}" for value in (gap["mean"], gap["low"], gap["high"]))
        table.add_row(metric, *cells, printable(str(better)) if low * high > 0 else "cannot tell")
    console().print(table)


def show_comparison(metrics: "Metrics", names: Sequence[str]) -> None:
    columns = (Column(name, justify="right", no_wrap=True) for name in (*names, "secs"))
    table = _tight(Column(f"{metrics['queries']:,} queries", overflow="fold"), *columns)
    for method, values in metrics["methods"].items():
        cells = (_with_spread(values[name], values[f"{name}_std"]) for name in names)
        table.add_row(printable(method), *cells, f"{values['seconds']:.0f}")
    console().print(table)


def show_study(outcome: "StudyOutcome") -> None:
    from nextstop.tuning.trials import described

    is_search = bool(outcome.study.file.search)
    columns = (Column(name, justify="right", no_wrap=True) for name in outcome.headline)
    table = _tight(Column("Validation", overflow="fold"), *columns)
    for row in outcome.rows[: _SEARCH_ROWS if is_search else None]:
        label = f"trial {row.trials[0].number}" if is_search else printable(row.label)
        cells = [_with_spread(row.mean(name), row.spread(name)) for name in outcome.headline]
        table.add_row(label, *(cells if row.status == "finished" else [row.status]))
    console().print(table)
    print(f"The winner: {printable(described(outcome.winner.variant))}\nOn the held-out part:")
    show_metrics(outcome.held_out, {"unvisited": "users", "feedback": "lists"}.get(outcome.task.protocol, "check-ins"))


def show_places(places: Sequence[Mapping[str, Any]]) -> None:
    """Print recommended or similar places as a table."""
    cells = {
        "Place": [f"{place['name']} ({place['poi_id']})" if place["name"] else place["poi_id"] for place in places],
        "Category": [place["category"] or "" for place in places],
        "km": ["" if place["distance_km"] is None else f"{place['distance_km']:.1f}" for place in places],
        "Score": [f"{place['score']:.3f}" if "score" in place else "" for place in places],
        "Tap": [f"{place['tap_chance']:.3f}" if "tap_chance" in place else "" for place in places],
        "Alike": [f"{place['similarity']:.2f}" if "similarity" in place else "" for place in places],
        "Why": ["; ".join(place.get("reasons", ())) for place in places],
    }
    shown, numbers = [name for name in cells if any(cells[name])], ("km", "Score", "Tap", "Alike")
    table = _table(
        *(
            Column(name, justify="right", no_wrap=True) if name in numbers else Column(name, overflow="fold")
            for name in shown
        )
    )
    for row in zip(*(cells[name] for name in shown), strict=True):
        table.add_row(*map(printable, row))
    console().print(table)


def _with_spread(mean: float | None, spread: float | None) -> str:
    return ("" if mean is None else f"{mean:.3f}") + ("" if spread is None else f" ±{spread:.3f}".replace("±0", "±"))


def _table(*columns: Column | str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _tight(*columns: Column) -> Table:
    """So that four spreads and a preset's name fit in 80 columns."""
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
