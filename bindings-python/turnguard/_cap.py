from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Unpack

CapField = Literal["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"]
CapReason = Literal[
    "explicit", "room", "ceiling", "fallback", "minimum", "unset", "disabled", "oversized"
]


class ContextUsage(TypedDict, total=False):
    """How much of the window the prompt takes: the sum of the figures that are given."""

    used_context_tokens: int | None
    """The usage that the provider last reported."""
    estimated_tail_tokens: int | None
    """The messages added since. See `estimate_tokens`."""
    static_prompt_tokens: int | None
    """The system prompt and tool schemas, when the measurement lacks them."""


class _Provider(TypedDict):
    provider: str
    """openai, openai-responses, anthropic, google-genai, kimi or kimi-responses."""


class CapOptions(_Provider, ContextUsage, total=False):
    """The keywords of `compute_completion_cap` and `CapGuard`."""

    model: str | None
    """Decides OpenAI's field name and Anthropic's ceiling."""
    max_context_tokens: int | None
    """The context window. 0 is unknown."""
    max_completion_tokens: int | None
    """The user's cap, stronger than the environment. 0 or below opts out."""
    max_output_size: int | None
    """The model's configured cap, weaker than the environment. 0 is unset."""
    existing_cap_tokens: int | None
    """A cap that the request already carries, which no other setting raises. 0 is unset."""
    safety_margin_tokens: int | None
    """Taken off the room, for what the usage figures may have missed."""
    thinking_budget_tokens: int | None
    """The thinking budget that the request would carry, which must stay below the cap."""
    env: Mapping[str, str] | None
    """Where to look for the `KIMI_MODEL_MAX_*` variables, instead of `os.environ`."""


class CompletionCap(NamedTuple):
    """The cap to send with one request."""

    params: dict[str, Any]
    """Empty, or one field with the cap. Unpack it into the request (Google: into its `config`)."""
    reason: CapReason
    context_full: bool
    """The room is below the least cap that the API accepts."""
    warnings: list[str]
    """Settings that were ignored or overridden."""
    tokens: int | None = None
    """None when no cap is to be sent."""
    field: CapField | None = None
    thinking_budget_tokens: int | None = None
    """The budget that was given, lowered if it must be to stay below the cap. 0 is thinking off."""


def with_env(options: CapOptions) -> Mapping[str, object]:
    """`options`, with only the variables that core reads in `env`."""
    env = options.get("env")
    if env is None:
        env = os.environ
    if not isinstance(env, Mapping):
        return options
    return {**options, "env": {name: env.get(name) for name in _native.CAP_ENV_VARS}}


def compute_completion_cap(**options: Unpack[CapOptions]) -> CompletionCap:
    """The cap for one request: sent when the user set one or the API needs one, never guessed."""
    return CompletionCap(**_native.compute_completion_cap(with_env(options)))
