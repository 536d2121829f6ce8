"""turnguard for the OpenAI Agents SDK: `agent = with_turn_guard(agent)`."""

from ._agent import stop_of, with_turn_guard

__all__ = ["stop_of", "with_turn_guard"]
