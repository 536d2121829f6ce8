"""What the framework adapters share.

A framework runs the tools itself, and may pause between any two. So no guard stays open: a `Step`
is planned from the turn's snapshot, and once it is over its results are replayed through a guard.
"""

from .adapter import METADATA_KEY, Adapter, AdapterOptions
from .caps import Caps, Prompt, should_retry
from .last_step import is_answer
from .replay import Outcome, Replayed, pair, tool_result
from .step import Note, Step

__all__ = [
    "METADATA_KEY",
    "Adapter",
    "AdapterOptions",
    "Caps",
    "Note",
    "Outcome",
    "Prompt",
    "Replayed",
    "Step",
    "is_answer",
    "pair",
    "should_retry",
    "tool_result",
]
