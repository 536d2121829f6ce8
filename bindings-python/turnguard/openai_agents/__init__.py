"""turnguard for the OpenAI Agents SDK: `agent = with_turn_guard(agent)`."""

from ._agent import with_turn_guard

__all__ = ["with_turn_guard"]
