"""turnguard for Pydantic AI: `Agent(model, capabilities=[TurnGuardCapability()])`."""

from ._capability import TurnGuardCapability
from ._messages import stop_of

__all__ = ["TurnGuardCapability", "stop_of"]
