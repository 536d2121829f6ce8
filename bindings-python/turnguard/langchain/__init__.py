"""turnguard for LangChain: `create_agent(model, tools, middleware=[TurnGuardMiddleware()])`."""

from ._middleware import TurnGuardMiddleware

__all__ = ["TurnGuardMiddleware"]
