from pydantic_ai import Agent
from turnguard.pydantic_ai import TurnGuardCapability, stop_of


def read_log() -> str:
    """Reads the build's log."""
    return "No space left."


guard = TurnGuardCapability(max_context_tokens=1_000_000)
agent = Agent("openai:gpt-5.5", tools=[read_log], capabilities=[guard])

result = agent.run_sync("Why did the build fail?")
if stop := stop_of(result):
    print(stop.pattern)  # same_call
