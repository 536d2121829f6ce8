from langchain.agents import create_agent
from turnguard.langchain import TurnGuardMiddleware


def read_log() -> str:
    """Reads the build's log."""
    return "No space left."


agent = create_agent("openai:gpt-5.5", [read_log], middleware=[TurnGuardMiddleware()])
print(agent.invoke({"messages": "Why did the build fail?"})["messages"][-1].text)
