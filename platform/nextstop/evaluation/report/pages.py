"""`metrics.json` and `report.html`."""

import json
from pathlib import Path

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from nextstop.evaluation.metrics import Metrics
from nextstop.evaluation.protocols.stream import StreamProtocol
from nextstop.evaluation.protocols.tasks import Task
from nextstop.evaluation.report import charts
from nextstop.evaluation.report.density_map import MIN_PEOPLE, density_map
from nextstop.files.atomic import write_private
from nextstop.graph.graph import Graph

_MEANINGS = {
    "acc@1": "The true place was first",
    "acc@5": "The true place was in the top five",
    "acc@10": "The true place was in the top ten",
    "mrr@20": "Mean of 1 / the true place's rank, 0 past the twentieth",
    "candidate_recall": "It was among the candidates",
    "first_visit_acc@10": "acc@10 where the user had never been there",
    "new_only_acc@10": "The same, when asked for new places only",
    "prec_cat": "Precision of the first place's category",
    "rec_cat": "Recall of the first place's category",
    "avg_sim": "Similarity of the first place's category to the true one",
    "avg_dist_km": "From the first place to the true one; lower is better",
    "top_score": "The mean score of the first place, which should be close to acc@1",
    "calibration_gap": "The widest gap between score and hit rate in any tenth of the predictions",
    "precision@5": "The share of a user's top five that they went on to visit",
    "precision@10": "The share of a user's top ten that they went on to visit",
    "recall@5": "The share of a user's new places that were in their top five",
    "recall@10": "The share of a user's new places that were in their top ten",
    "taps_per_list": "How many of a list's five places were tapped. The taps are simulated",
    "share_of_places_shown": "Of all places, those that were in any list",
    "seconds": "The time that one seed took",
}


def write_results(folder: Path, name: str, scores: StreamProtocol, graph: Graph) -> Metrics:
    """Write a run's `metrics.json` and `report.html`, and return the metrics."""
    metrics, points, crowded = scores.metrics(), scores.curve.points, density_map(graph)
    figures = {
        "comparison": charts.comparison(metrics) if metrics["queries"] else None,
        "calibration": charts.calibration(tenths) if (tenths := scores.calibration.tenths()) else None,
        "learning_curve": charts.learning_curve(points, scores.scored_from),
        "graph_size": charts.graph_size(points),
        "crowd_map": charts.crowd_map(crowded) if len(crowded.cells) else None,
    }
    drawn = {key: embedded(figure, key) for key, figure in figures.items() if figure}
    facts = {"last": points[-1], "cell_km": crowded.cell_km, "min_people": MIN_PEOPLE}
    write_report(folder, metrics, "evaluation/report/run", title=f"Nextstop run {name}", **facts, **drawn)
    return metrics


def write_comparison(folder: Path, task: Task, metrics: Metrics) -> None:
    shown = [name for name in task.headline if any(each[name] is not None for each in metrics["methods"].values())]
    figures = {
        name: embedded(charts.by_method(metrics, name), f"chart-{i}") for i, name in enumerate([*shown, "seconds"])
    }
    write_report(
        folder,
        metrics,
        "evaluation/report/comparison",
        title=f"Comparison: {task.protocol}",
        task=task,
        shown=shown,
        figures=figures,
    )


def write_report(folder: Path, metrics: Metrics, template: str, **values: object) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("nextstop", "."), autoescape=True)
    page = templates.get_template(f"{template}.html.jinja")
    write_private(folder / "metrics.json", json.dumps(metrics, indent=2).encode())
    html = page.render(metrics=metrics, meanings=_MEANINGS, plotly=Markup(get_plotlyjs()), **values)
    write_private(folder / "report.html", html.encode())


def embedded(figure: go.Figure, element_id: str) -> Markup:
    options = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, div_id=element_id, config=options))
