"""What is stored of a model: the run folder, checkpoints, reading older formats, and forgetting people."""

from nextstop.storage.checkpoints import Checkpoint, open_checkpoints, read_checkpoint, write_checkpoint
from nextstop.storage.forgetting import forget
from nextstop.storage.migrations import settings_text
from nextstop.storage.model_files import engagement_of, identity_of, read_model, staged_run, write_model
