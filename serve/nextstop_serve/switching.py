"""Making a run ready to be served."""

from pathlib import Path

import numpy as np

from nextstop.errors import NextstopError
from nextstop.model import Model
from nextstop.recommendation import Request, answer, ask
from nextstop_serve.records import copy_of
from nextstop_serve.served import ServedModel


def read_run(run: Path, state: Path) -> Model:
    """Its model, if that is fit to be served."""
    if state.resolve().is_relative_to(run.resolve()):
        raise NextstopError(f"The live state outlives any one run, so it cannot be inside {run}. Name another folder.")
    model = Model.read(run)
    if not all(np.isfinite(weight).all() for weight in model.weights.values()):
        raise NextstopError(f"The model in {run} has weights that are no numbers. Train it again.")
    return model


def made_ready(model: Model, run: Path, state: Path) -> tuple[ServedModel, int]:
    """A run that has answered a request, with the live state on top up to the row of that number."""
    try:
        served = ServedModel(model)
        answer(served, model.policy(), model.name, model.revision, [ask(served, Request("anyone"))])
    except NextstopError:
        raise
    except Exception as error:  # its files are whole, but do not go together; or the path is not one
        raise NextstopError(f"The model in {run} does not work ({type(error).__name__}). Name another run.") from None
    with copy_of(state) as records:
        served.replay(records, after=0)
        return served, records.last
