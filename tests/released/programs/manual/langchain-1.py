from langchain.agents import create_agent
from turnguard.langchain import TurnGuardMiddleware, stop_of


def read_log() -> str:
    """Reads the build's log."""
    return "No space left."


guard = TurnGuardMiddleware(max_context_tokens=1_000_000)
agent = create_agent("openai:gpt-5.5", [read_log], middleware=[guard])

result = agent.invoke({"messages": "Why did the build fail?"})
if stop := stop_of(result):
    print(stop.pattern)  # same_call
