"""A LangChain agent whose model would read the same log forever. It needs no key or network."""

from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from turnguard.langchain import TurnGuardMiddleware


def read_log(name: str) -> str:
    """Reads a log."""
    return "all is well\n" * 10_000


class StuckModel(BaseChatModel):
    _llm_type = "stuck"

    def bind_tools(self, tools, **settings):
        return self

    def _generate(self, messages, **settings):
        call = {"id": uuid4().hex, "name": "read_log", "args": {"name": "build"}}
        is_refused = getattr(messages[-1], "status", None) == "error"
        reply = (
            AIMessage("The log shows no error.") if is_refused else AIMessage("", tool_calls=[call])
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def report(event):
    if event.type == "repeat":
        print(f"{event.tool_name} repeated: {event.count}")


agent = create_agent(StuckModel(), [read_log], middleware=[TurnGuardMiddleware(on_event=report)])
print(agent.invoke({"messages": "Why did the build fail?"})["messages"][-1].text)
