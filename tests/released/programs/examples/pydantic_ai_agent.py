"""A Pydantic AI agent whose model would read the same log forever. It needs no key or network."""

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from turnguard.pydantic_ai import TurnGuardCapability


def read_log(name: str) -> str:
    """Reads a log."""
    return "all is well\n" * 10_000


def stuck_model(messages, info):
    call = ToolCallPart("read_log", {"name": "build"})
    may_call = (info.model_settings or {}).get("tool_choice") != "none"
    return ModelResponse([call if may_call else TextPart("The log shows no error.")])


def report(event):
    if event.type == "repeat":
        print(f"{event.tool_name} repeated: {event.count}")


guard = TurnGuardCapability(on_event=report)
agent = Agent(FunctionModel(stuck_model), tools=[read_log], capabilities=[guard])
print(agent.run_sync("Why did the build fail?").output)
