"""turnguard for LangChain: `create_agent(model, tools, middleware=[TurnGuardMiddleware()])`."""

from ._messages import stop_of
from ._middleware import TurnGuardMiddleware

__all__ = ["TurnGuardMiddleware", "stop_of"]
