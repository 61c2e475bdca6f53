"""The figures of a study's report."""

import html
from collections.abc import Sequence

import plotly.graph_objects as go

from nextstop.evaluation.report.charts import ACCENT, GREYS, blank
from nextstop.tuning.leaderboard import Standing
from nextstop.tuning.study import Study
from nextstop.tuning.study_file import Range
from nextstop.tuning.trials import spelled

_SHADES = [[0, "#d5ebe8"], [1, "#06454a"]]


def bars(variants: Sequence[Standing], winner: Standing, metric: str) -> go.Figure:
    """Draw each variant's mean, with a dot for each of its seeds or subsets."""
    rows = range(len(variants))
    figure = blank().add_bar(
        x=[each.mean(metric) for each in variants],
        y=list(rows),
        marker_color=["#5fb0b5" if each is winner else GREYS[0] for each in variants],
        orientation="h",
        hovertemplate="mean %{x:.4f}<extra></extra>",
    )
    if len(winner.trials) > 1:
        dots = [(value, row) for row in rows for value in variants[row].values(metric)]
        x, y = zip(*dots, strict=True)
        figure.add_scatter(x=x, y=y, mode="markers", marker_color="#1f2a30", hovertemplate="%{x:.4f}<extra></extra>")
    labels = [html.escape(each.label) + " " for each in variants]
    figure.update_yaxes(tickvals=list(rows), ticktext=labels, range=[len(rows) - 0.5, -0.5], automargin=True)
    figure.update_yaxes(showgrid=False, zeroline=False)
    return figure.update_layout(height=70 + 32 * len(rows), hovermode="closest", showlegend=False)


def curve(variants: Sequence[Standing], winner: Standing, metric: str) -> go.Figure:
    """Draw the mean against the one setting that varies, with a dot for each seed or subset (Geo-ALM figure 4)."""
    (key,) = winner.variant
    variants, figure = sorted(variants, key=lambda each: each.variant[key]), blank(html.escape(key))
    if len(winner.trials) > 1:
        x, y = zip(*((each.variant[key], value) for each in variants for value in each.values(metric)), strict=True)
        figure.add_scatter(x=x, y=y, mode="markers", marker_color=GREYS[1], hovertemplate="%{y:.4f}<extra></extra>")
    figure.add_scatter(
        x=[each.variant[key] for each in variants],
        y=[each.mean(metric) for each in variants],
        mode="lines+markers",
        line_color=GREYS[2],
        marker={"color": ACCENT, "opacity": 1, "size": [13 if each is winner else 0 for each in variants]},
        hovertemplate="mean %{y:.4f}<extra></extra>",
    )
    return figure.update_layout(height=280, hovermode="closest", showlegend=False)


def ternary(variants: Sequence[Standing], winner: Standing, metric: str) -> go.Figure:
    """Darker is better, as in DRPR figures 10 and 11."""
    keys = list(winner.variant)
    names = [html.escape(key.rpartition(".")[2].removesuffix("_weight")) for key in keys]
    shares = "<br>".join(f"{name} %{{{axis}:.2f}}" for name, axis in zip(names, "abc", strict=True))
    figure = blank().add_scatterternary(
        **{axis: [each.variant[key] for each in variants] for axis, key in zip("abc", keys, strict=True)},
        mode="markers",
        cliponaxis=False,
        hovertemplate=f"%{{marker.color:.4f}}<br>{shares}<extra></extra>",
        marker={
            "color": [each.mean(metric) for each in variants],
            "colorscale": _SHADES,
            "reversescale": metric == "avg_dist_km",
            "colorbar": {"orientation": "h", "thickness": 10, "len": 0.8, "y": -0.2, "yanchor": "top"},
            "size": 20 if len(variants) < 30 else 13,
            "line": {"color": "#d9822b", "width": [3 * (each is winner) for each in variants]},
        },
    )
    ticks = {"tickvals": [0.25, 0.5, 0.75], "ticks": "outside", "ticklen": 10, "tickcolor": "white", "tickangle": 0}
    axes = {
        f"{axis}axis": {"title": name, "layer": "below traces", **ticks}
        for axis, name in zip("abc", names, strict=True)
    }
    margin = {"l": 60, "r": 60, "t": 45, "b": 90}
    return figure.update_layout(ternary=axes, height=400, margin=margin, hovermode="closest")


def progress(study: Study, variants: Sequence[Standing]) -> go.Figure:
    """Draw the finished trials of a search in their order, and the best until each."""
    numbers = [each.trials[0].number for each in variants]
    values = [each.values(study.file.metric)[0] for each in variants]
    best = [max(values[: i + 1], key=study.merit) for i in range(len(values))]
    figure = blank("trial", study.file.metric)
    figure.add_scatter(x=numbers, y=best, name="best so far", mode="lines", line={"color": ACCENT, "shape": "hv"})
    figure.add_scatter(x=numbers, y=values, name="finished trial", mode="markers", marker_color=GREYS[2])
    return figure.update_xaxes(dtick=1 if numbers[-1] < 10 else None)


def against(study: Study, variants: Sequence[Standing], winner: Standing, key: str) -> go.Figure:
    """Draw the study's metric against one of the settings that were searched."""
    domain, values = study.file.search[key], [each.variant[key] for each in variants]
    figure = blank(html.escape(key), study.file.metric).add_scatter(
        x=values if isinstance(domain, Range) else [html.escape(spelled(value)) for value in values],
        y=[each.mean(study.file.metric) for each in variants],
        mode="markers",
        marker={
            "color": [ACCENT if each is winner else GREYS[1] for each in variants],
            "size": [11 if each is winner else 7 for each in variants],
        },
    )
    if not isinstance(domain, Range):
        order = [html.escape(spelled(value)) for value in domain]
        figure.update_xaxes(type="category", categoryorder="array", categoryarray=order)
    elif domain.log:
        figure.update_xaxes(type="log", dtick="D2", minorloglabels="complete")
    return figure.update_layout(height=240, hovermode="closest")
