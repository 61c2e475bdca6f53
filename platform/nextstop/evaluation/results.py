"""`metrics.json` and `report.html`."""

import json
from pathlib import Path

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from nextstop.evaluation import charts
from nextstop.evaluation.crowds import MIN_PEOPLE, crowds
from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.stream import StreamProtocol
from nextstop.folders import write_private

_MEANINGS = {
    "acc@1": "The true place was first",
    "acc@5": "… in the top five",
    "acc@10": "… in the top ten",
    "mrr@20": "Mean of 1 / its rank, 0 past the twentieth",
    "candidate_recall": "It was among the candidates",
    "first_visit_acc@10": "acc@10 where the user had never been there",
    "prec_cat": "Precision of the first place's category",
    "rec_cat": "Recall of the first place's category",
    "avg_sim": "Similarity of its category to the true one",
    "avg_dist_km": "Its distance from the true place; lower is better",
}


def write_results(folder: Path, name: str, scores: StreamProtocol) -> Metrics:
    metrics = scores.metrics()
    write_private(folder / "metrics.json", json.dumps(metrics, indent=2).encode())
    write_private(folder / "report.html", _report(name, metrics, scores).encode())
    return metrics


def _report(name: str, metrics: Metrics, scores: StreamProtocol) -> str:
    points, crowded = scores.history.points, crowds(scores.graph)
    figures = {
        "comparison": charts.comparison(metrics) if metrics["queries"] else None,
        "learning_curve": charts.learning_curve(points, scores.scored_from),
        "graph_size": charts.graph_size(points),
        "crowd_map": charts.crowd_map(crowded) if len(crowded.cells) else None,
    }
    templates = jinja2.Environment(loader=jinja2.PackageLoader("nextstop", "evaluation"), autoescape=True)
    return templates.get_template("report.html.jinja").render(
        name=name,
        metrics=metrics,
        meanings=_MEANINGS,
        last=points[-1],
        cell_km=crowded.cell_km,
        min_people=MIN_PEOPLE,
        plotly=Markup(get_plotlyjs()),
        **{key: _embedded(figure, key) for key, figure in figures.items() if figure},
    )


def _embedded(figure: go.Figure, element_id: str) -> Markup:
    options = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, div_id=element_id, config=options))
