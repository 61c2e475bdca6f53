"""Trains any sequence encoder to predict the next place, with a softmax over all places."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nextstop.baselines.next_place.encoders import CONTEXT, DIMENSIONS
from nextstop.baselines.next_place.growing_tables import grow
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.visits import Visits
from nextstop.numerics.determinism import seeded

WINDOWS_AT_ONCE = 16
REPLAYED = 4  # of a user's earlier check-ins, beside their new ones in an update
UPDATE_RATE = 0.2  # of the first epoch's learning rate
DECAY = 0.85  # of the learning rate, each epoch
WEIGHT_DECAY = 0.1
SPREAD = 0.05  # of new vectors
INPUT_SCALE = 4


class Window(NamedTuple):
    """A stretch of one user's history."""

    user: int
    stop: int  # the index after its last target
    targets: int  # how many of its last places are predicted


class Network(nn.Module):
    """One table of places serves as input and output. The user's vector is added to what the encoder gives."""

    def __init__(self, encoder: nn.Module, dropout: float) -> None:
        super().__init__()
        self.users, self.places = nn.Parameter(torch.zeros(0, DIMENSIONS)), nn.Parameter(torch.zeros(0, DIMENSIONS))
        self.biases = nn.Parameter(torch.zeros(0))
        self.encoder, self.dropout, self.norm = encoder, nn.Dropout(dropout), nn.LayerNorm(DIMENSIONS)

    def forward(self, users: Tensor, places: Tensor, wanted: Tensor) -> Tensor:
        """States, (wanted steps, dimensions). `places` and the mask `wanted` are (batch, steps)."""
        encoded = self.encoder(self.dropout(INPUT_SCALE * _vectors(self.places, places)))  # (batch, steps, dimensions)
        states = (encoded + INPUT_SCALE * _vectors(self.users, users)[:, None])[wanted]
        return self.dropout(self.norm(states))

    def scores(self, states: Tensor) -> NDArray[np.float32]:
        """Return the scores of the place that follows each state, (states, places)."""
        scores = states.detach().numpy() @ self.places.detach().numpy().T
        scores += self.biases.detach().numpy()
        return scores

    def backward(self, states: Tensor, true: list[int]) -> None:
        """Add the gradients of the mean cross-entropy.

        These products are most of the cost of training. In place and in NumPy they take as little as half the time.
        """
        scores = torch.from_numpy(self.scores(states))
        errors = torch.softmax(scores, 1, out=scores).numpy()  # (states, places)
        errors[np.arange(len(true)), true] -= 1
        gradients = errors @ self.places.detach().numpy(), errors.T @ states.detach().numpy(), errors.sum(0)
        means = [torch.from_numpy(gradient) / len(true) for gradient in gradients]
        torch.autograd.backward([states, self.places, self.biases], means)


def _vectors(table: Tensor, rows: Tensor) -> Tensor:
    """Zeros for rows that the table does not have yet."""
    return functional.embedding(rows.clamp(max=len(table) - 1), table) * (rows < len(table))[..., None]


class SequenceModel(NextPlaceModel):
    def __init__(self, seed: int, encoder: Callable[[], nn.Module], learning_rate: float, dropout: float) -> None:
        self.random, self.learning_rate, self.epochs = np.random.default_rng(seed), learning_rate, 0
        with seeded(self.random):
            self.network = Network(encoder(), dropout)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    def epoch(self, visits: Visits) -> None:
        windows = []
        for user, history in enumerate(visits.histories):
            # Long histories are cut at other points each epoch, so that no check-in always lacks context.
            cut = int(self.random.integers(1, len(history))) if len(history) > CONTEXT + 1 else 1
            windows += _windows(user, 1, cut) + _windows(user, cut, len(history))
        self._train(visits, windows, self.learning_rate * DECAY**self.epochs)
        self.epochs += 1

    def update(self, visits: Visits, start: int) -> None:
        windows = []
        for user, new in Counter(visits.users[start:]).items():
            length = len(visits.histories[user])
            windows += _windows(user, max(length - new - REPLAYED, 1), length)
        self._train(visits, windows, self.learning_rate * UPDATE_RATE)

    def can_score(self, user: int) -> bool:
        return True

    @torch.inference_mode()
    def scores(self, visits: Visits, users: Sequence[int], steps: Sequence[int]) -> NDArray[np.float32]:
        windows = [Window(user, step + 1, 1) for user, step in zip(users, steps, strict=True)]
        return self.network.scores(self.network(*_inputs(visits, windows)))

    def _train(self, visits: Visits, windows: list[Window], learning_rate: float) -> None:
        network, (users, places) = self.network.train(), visits.shape
        self.optimizer.param_groups[0]["lr"] = learning_rate
        order = self.random.permutation(len(windows))
        with seeded(self.random):
            for table, rows in (network.users, users), (network.places, places), (network.biases, places):
                grow(table, rows, SPREAD, self.optimizer)
            for first in range(0, len(order), WINDOWS_AT_ONCE):
                batch = [windows[at] for at in order[first : first + WINDOWS_AT_ONCE]]
                true = [place for user, stop, count in batch for place in visits.histories[user][stop - count : stop]]
                self.optimizer.zero_grad()
                network.backward(network(*_inputs(visits, batch)), true)
                self.optimizer.step()
        network.eval()


def _windows(user: int, start: int, stop: int) -> list[Window]:
    """Windows whose targets are this range of the user's history."""
    return [Window(user, end, min(CONTEXT, end - start)) for end in range(stop, start, -CONTEXT)]


def _inputs(visits: Visits, windows: list[Window]) -> tuple[Tensor, Tensor, Tensor]:
    """The network's arguments. Padding is on the right, where a causal encoder cannot be moved by it."""
    contexts = [visits.histories[user][max(stop - 1 - CONTEXT, 0) : stop - 1] for user, stop, _ in windows]
    places = np.zeros((len(windows), max(map(len, contexts))), np.int64)
    wanted = np.zeros(places.shape, bool)
    for row, (window, context) in enumerate(zip(windows, contexts, strict=True)):
        places[row, : len(context)] = context
        wanted[row, len(context) - window.targets : len(context)] = True
    return torch.tensor([window.user for window in windows]), torch.from_numpy(places), torch.from_numpy(wanted)
