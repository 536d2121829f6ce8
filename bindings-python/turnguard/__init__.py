"""Keeps an LLM agent's turn from running away."""

from ._cap import CapOptions, CompletionCap, ContextUsage, compute_completion_cap
from ._cap_guard import CapAttempt, CapGuard, ContextOverflowError
from ._errors import TurnGuardError
from ._estimate import estimate_tokens
from ._native import __version__
from ._provider_errors import ProviderErrorVerdict, classify_provider_error

__all__ = [
    "CapAttempt",
    "CapGuard",
    "CapOptions",
    "CompletionCap",
    "ContextOverflowError",
    "ContextUsage",
    "ProviderErrorVerdict",
    "TurnGuardError",
    "__version__",
    "classify_provider_error",
    "compute_completion_cap",
    "estimate_tokens",
]
