"""Keeps an LLM agent's turn from running away."""

from ._errors import TurnGuardError
from ._native import __version__

__all__ = [
    "TurnGuardError",
    "__version__",
]
