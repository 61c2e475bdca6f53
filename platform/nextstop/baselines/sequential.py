"""The sequence baselines, which differ only in their encoder."""

from collections.abc import Iterable

from torch import nn

from nextstop.baselines import encoders
from nextstop.baselines.learned import Learned
from nextstop.baselines.learner import Learner
from nextstop.baselines.next_place import NextPlace


class Sequential(Learned):
    encoder: type[nn.Module]

    def learners(self) -> Iterable[Learner]:
        return (NextPlace(self.seed, self.encoder, rate, dropout) for rate in (0.01, 0.004) for dropout in (0.2, 0.4))


class PoolNet(Sequential):
    encoder = encoders.Pool


class WaveNet(Sequential):
    encoder = encoders.Convolutions


class LSTMNet(Sequential):
    encoder = encoders.Recurrence


class SASRec(Sequential):
    encoder = encoders.SelfAttention
