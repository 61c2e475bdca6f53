"""All that can change a graph, its embeddings or its discovery. Replicas that apply the same events stay equal."""

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.graph.events import Erasure, NewPlace
from nextstop.representation.embeddings import EmbeddingUpdate

Event = Checkin | Place | NewPlace | Erasure | EmbeddingUpdate | Atlas
