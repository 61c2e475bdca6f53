"""The sequence baselines, which differ only in their encoder."""

from collections.abc import Iterable

from torch import nn

from nextstop.baselines.next_place import encoders
from nextstop.baselines.next_place.learned import LearnedBaseline
from nextstop.baselines.next_place.model import NextPlaceModel
from nextstop.baselines.next_place.sequence_model import SequenceModel


class Sequential(LearnedBaseline):
    encoder: type[nn.Module]

    def models(self) -> Iterable[NextPlaceModel]:
        return (
            SequenceModel(self.seed, self.encoder, rate, dropout) for rate in (0.01, 0.004) for dropout in (0.2, 0.4)
        )


class PoolNet(Sequential):
    encoder = encoders.MeanPool


class WaveNet(Sequential):
    encoder = encoders.Convolutions


class LSTMNet(Sequential):
    encoder = encoders.Recurrence


class SASRec(Sequential):
    encoder = encoders.SelfAttention
