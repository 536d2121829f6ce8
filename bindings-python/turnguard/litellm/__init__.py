"""The wire guard as a callback of LiteLLM's proxy: `callbacks: [turnguard.litellm.callback]`."""

from ._callback import TurnGuardCallback

__all__ = ["TurnGuardCallback", "callback"]

callback = TurnGuardCallback()
"""Has the options under `callback_settings.turnguard` in the proxy's config."""
