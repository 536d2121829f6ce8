"""Core's conversation, as the framework adapters use it.

An adapter has one `Setup`, and a `Conversation` for each run. Its `Dialect` reads the framework's
messages and writes edits back.
"""

from . import outline
from .conversation import Conversation, Facts, Prepared, ReplyPart
from .outline import Change
from .setup import METADATA_KEY, AdapterOptions, Setup
from .step import Step

__all__ = [
    "METADATA_KEY",
    "AdapterOptions",
    "Change",
    "Conversation",
    "Facts",
    "Prepared",
    "ReplyPart",
    "Setup",
    "Step",
    "outline",
]
