"""Times one step of each framework late in a long turn, with the guard and without.

The model takes no time.
"""

import json
import os
import statistics
import time
from itertools import pairwise

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic_ai import messages as pydantic
from pydantic_ai.models.function import FunctionModel
from turnguard.langchain import TurnGuardMiddleware
from turnguard.openai_agents import with_turn_guard
from turnguard.pydantic_ai import TurnGuardCapability

TIMED_STEPS = 11
os.environ.update(
    LANGSMITH_TRACING="false", PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1"
)
agents.set_tracing_disabled(True)


def read(n: int) -> str:
    """Reads a part."""
    return "".join(f"part {n}, row {row}: all is well\n" for row in range(30))


def langchain(steps, next_call, is_guarded):
    def calling(n):
        return AIMessage("", tool_calls=[{"id": f"call_{n}", "name": "read", "args": {"n": n}}])

    class Model(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **settings):
            return self

        def _generate(self, messages, **settings):
            reply = calling(n) if (n := next_call()) else AIMessage("Done.")
            return ChatResult(generations=[ChatGeneration(message=reply)])

    history = ["Go."]
    for n in range(steps):
        history += [calling(n), ToolMessage(read(n), tool_call_id=f"call_{n}")]
    agent = create_agent(Model(), [read], middleware=[TurnGuardMiddleware()] * is_guarded)
    agent.invoke({"messages": history})


def pydantic_agent(steps, next_call, is_guarded):
    def calling(n):
        return pydantic.ModelResponse([pydantic.ToolCallPart("read", {"n": n}, f"call_{n}")])

    def reply(messages, info):
        usage = pydantic_ai.RequestUsage(input_tokens=1)
        parts = calling(n).parts if (n := next_call()) else [pydantic.TextPart("Done.")]
        return pydantic.ModelResponse(parts, usage=usage)

    history = [pydantic.ModelRequest.user_text_prompt("Go.")]
    for n in range(steps):
        result = pydantic.ToolReturnPart("read", read(n), f"call_{n}")
        history += [calling(n), pydantic.ModelRequest([result])]
    capabilities = [TurnGuardCapability()] * is_guarded
    agent = pydantic_ai.Agent(FunctionModel(reply), tools=[read], capabilities=capabilities)
    agent.run_sync(message_history=history)


def openai_agents(steps, next_call, is_guarded):
    def calling(n):
        return function_call("read", json.dumps({"n": n}), call_id=f"call_{n}")

    def reply(request):
        return [calling(n) if (n := next_call()) else assistant_message("Done.")]

    history = [{"role": "user", "content": "Go."}]
    for n in range(steps):
        result = {"type": "function_call_output", "call_id": f"call_{n}", "output": read(n)}
        history += [calling(n).model_dump(exclude_none=True), result]
    model = ScriptedModel([ModelStep(responder=reply)] * (TIMED_STEPS + 1))
    agent = agents.Agent(name="reader", model=model, tools=[agents.function_tool(read)])
    agents.Runner.run_sync(with_turn_guard(agent) if is_guarded else agent, history, max_turns=99)


def milliseconds(run, steps, is_guarded):
    times = []

    def next_call():
        times.append(time.perf_counter())
        return steps + len(times) if len(times) <= TIMED_STEPS else None

    run(steps, next_call, is_guarded)
    return statistics.median(later - earlier for earlier, later in pairwise(times)) * 1e3


print(f"\n{'':32} {'no guard':>11} {'guarded':>11}")
for run in (langchain, pydantic_agent, openai_agents):
    for steps in (200, 2_000):
        bare, guarded = (milliseconds(run, steps, it) for it in (False, True))
        print(f"{f'{run.__name__}, {steps} steps':32} {bare:8.1f} ms {guarded:8.1f} ms")
