"""What the framework adapters share.

An adapter has one `Setup`, and a `Run` for each run of an agent. It gives the run a
`MessageFormat`, which reads the framework's messages and writes core's edits into copies of them.
"""

from . import outline
from .model_settings import CapChange, ModelInfo
from .outline import Change, Part
from .ruling import Ruling
from .run import Attempt, ReplyPart, Run
from .setup import METADATA_KEY, AdapterOptions, Setup

__all__ = [
    "METADATA_KEY",
    "AdapterOptions",
    "Attempt",
    "CapChange",
    "Change",
    "ModelInfo",
    "Part",
    "ReplyPart",
    "Ruling",
    "Run",
    "Setup",
    "outline",
]
