"""turnguard for Pydantic AI: `Agent(model, capabilities=[TurnGuardCapability()])`."""

from ._capability import TurnGuardCapability

__all__ = ["TurnGuardCapability"]
