"""The report's figures."""

import html
import math

import pandas as pd
import plotly.graph_objects as go

from nextstop.evaluation.calibration import Tenth
from nextstop.evaluation.learning_curve import CurvePoint
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.report.density_map import DensityMap
from nextstop.graph.geometry import EARTH_RADIUS_KM

ACCENT = "#0b6e75"
_SERIES = (ACCENT, "#d9822b", "#7a5aa6", "#8a949b")
GREYS = ("#c9ced2", "#949ea5", "#59646b")


def comparison(metrics: Metrics) -> go.Figure:
    names = ["acc@1", "acc@5", "acc@10", "mrr@20"]
    figure = blank(y_title="higher is better").update_yaxes(rangemode="nonnegative")
    for (method, values), colour in zip(metrics["methods"].items(), (ACCENT, *GREYS), strict=False):
        figure.add_bar(x=names, y=[values[name] for name in names], name=html.escape(method), marker_color=colour)
    return figure


def by_method(metrics: Metrics, metric: str) -> go.Figure:
    """Draw a bar for each method, with its standard deviation over seeds. Presets, or else the best, are in colour."""
    names, values = list(metrics["methods"]), metrics["methods"].values()
    marked = [each.get("candidate_recall") is not None for each in values]
    if not any(marked):
        best = (min if metric in ("avg_dist_km", "seconds") else max)(each[metric] or 0 for each in values)
        marked = [each[metric] == best for each in values]
    figure = blank().add_bar(
        y=[html.escape(name) for name in names],
        x=[each[metric] for each in values],
        error_x={"array": [each[f"{metric}_std"] for each in values], "thickness": 1, "width": 0},
        marker_color=[ACCENT if is_marked else GREYS[1] for is_marked in marked],
        orientation="h",
    )
    figure.update_yaxes(autorange="reversed", automargin=True, type="category", ticksuffix=" ")
    return figure.update_layout(height=70 + 26 * len(names), hovermode="closest")


def calibration(tenths: list[Tenth]) -> go.Figure:
    """Draw each tenth's hit rate against its mean score, beside the line on which the two are equal."""
    (scores, hit_rates), figure = zip(*tenths, strict=True), blank("score of the first place", "share that was right")
    top = min(1.0, 1.1 * max(*scores, *hit_rates))
    figure.add_scatter(x=[0, top], y=[0, top], name="exact", mode="lines", line={"color": GREYS[1], "dash": "dot"})
    figure.add_scatter(
        x=scores, y=hit_rates, name="a tenth of the predictions", mode="lines+markers", line_color=ACCENT
    )
    return figure.update_layout(hovermode="closest", xaxis_range=[0, top], yaxis_range=[0, top])


def learning_curve(points: list[CurvePoint], held_out_from: int) -> go.Figure:
    figure = _lines(points, {"acc_at_1": "acc@1", "acc_at_10": "acc@10", "candidate_recall": "candidate recall"})
    if held_out_from < points[-1].position:
        figure.add_vrect(held_out_from, points[-1].position, fillcolor="#000", opacity=0.06, line_width=0)
    return figure.update_yaxes(range=[0, 1], title="share of check-ins")


def graph_size(points: list[CurvePoint]) -> go.Figure:
    labels = {"visits": "visits in windows", "visit_edges": "user-place pairs", "places": "places", "users": "users"}
    axis = {"type": "log", "dtick": "D2", "tickformat": "~s", "minallowed": 0, "title": "count (log scale)"}
    return _lines(points, labels).update_yaxes(axis)


def crowd_map(density_map: DensityMap) -> go.Figure:
    """Draw each cell as a bar from its southern edge to its northern one. Tiles would need the network."""
    cells, height = density_map.cells, math.degrees(density_map.cell_km / EARTH_RADIUS_KM)
    stretch = [1 / max(math.cos(math.radians(north)), 0.01) for north in cells["latitude"]]
    ticks = [count for count in (5, 20, 100, 500, 2000, 10_000, 100_000) if count <= cells["people"].max()]
    scale = {"title": "people", "thickness": 10, "tickvals": [math.log(tick) for tick in ticks], "ticktext": ticks}
    east, turned = cells["longitude"], cells["longitude"] % 360
    is_astride_the_date_line = turned.max() - turned.min() < (east.max() - east.min()) / 2
    figure = blank("degrees east" if is_astride_the_date_line else "longitude", "latitude").add_bar(
        x=turned if is_astride_the_date_line else east,
        width=[height * factor for factor in stretch],
        base=cells["latitude"] - height / 2,
        y=[height] * len(cells),
        customdata=cells["people"],
        hovertemplate="%{customdata} people<extra></extra>",
        marker={"color": cells["people"].map(math.log), "colorscale": "Teal", "colorbar": scale, "line_width": 0},
    )
    figure.update_yaxes(scaleanchor="x", scaleratio=sum(stretch) / len(stretch))
    return figure.update_layout(height=520, barmode="overlay", hovermode="closest")


def _lines(points: list[CurvePoint], labels: dict[str, str]) -> go.Figure:
    table, figure = pd.DataFrame(points), blank("check-ins seen")
    mode = "lines" if len(points) > 10 else "lines+markers"
    for (column, label), colour in zip(labels.items(), _SERIES, strict=False):
        figure.add_scatter(x=table["position"], y=table[column], name=label, mode=mode, line_color=colour)
    return figure.update_xaxes(rangemode="tozero")


def blank(x_title: str | None = None, y_title: str | None = None) -> go.Figure:
    return go.Figure().update_layout(
        template="plotly_white",
        height=340,
        margin={"l": 55, "r": 10, "t": 10, "b": 45},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02},
        font_family="system-ui, sans-serif",
        hovermode="x unified",
        xaxis_title=x_title,
        yaxis_title=y_title,
    )
