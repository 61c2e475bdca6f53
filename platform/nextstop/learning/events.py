"""All that can change a graph, its embeddings, discovery or feedback. Replicas that apply the same stay equal."""

from nextstop.checkins.records import Checkin, Place
from nextstop.discovery.atlas import Atlas
from nextstop.feedback import FeedbackWeights, GivenList
from nextstop.graph.events import Erasure, NewPlace, Removal
from nextstop.representation.embeddings import EmbeddingUpdate

Event = Checkin | Place | NewPlace | Erasure | Removal | EmbeddingUpdate | Atlas | GivenList | FeedbackWeights
