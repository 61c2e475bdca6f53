"""Making a run ready to be served."""

from pathlib import Path

import numpy as np

from nextstop.answers import warm_up
from nextstop.errors import NextstopError
from nextstop.learning import Model
from nextstop.storage import read_model
from nextstop_serve.online.live_model import LiveModel
from nextstop_serve.state.records import copy_of


def read_run(run: Path, state: Path) -> Model:
    """Return a run's model, if that is fit to be served."""
    if state.resolve().is_relative_to(run.resolve()):
        raise NextstopError(f"The live state outlives any one run, so it cannot be inside {run}. Name another folder.")
    model = read_model(run)
    if not all(np.isfinite(weight).all() for weight in model.weights.values()):
        raise NextstopError(f"The model in {run} has weights that are no numbers. Train it again.")
    return model


def made_ready(model: Model, run: Path, state: Path) -> tuple[LiveModel, int, int]:
    """Return a run that has answered a request, with the live state on top up to a row's and a report's number."""
    try:
        live = LiveModel(model)
        warm_up(live, model.policy())
    except NextstopError:
        raise
    except Exception as error:  # its files are whole, but do not go together; or the path is not one
        raise NextstopError(f"The model in {run} does not work ({type(error).__name__}). Name another run.") from None
    with copy_of(state) as records:
        live.replay(records, after=0)
        live.take_feedback(records.lists.reported())
        return live, records.last, records.lists.last_report
