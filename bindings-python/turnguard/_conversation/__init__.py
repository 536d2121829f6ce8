"""Core's conversation, as the framework adapters use it.

An adapter has one `Setup`, and a `Conversation` for each run. Its `Dialect` reads the framework's
messages and writes edits back.
"""

from . import outline
from .conversation import Change, Conversation, Dialect, Facts, Prepared
from .setup import AdapterOptions, Setup
from .step import Step

__all__ = [
    "AdapterOptions",
    "Change",
    "Conversation",
    "Dialect",
    "Facts",
    "Prepared",
    "Setup",
    "Step",
    "outline",
]
