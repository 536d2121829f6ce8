"""Each framework behind one interface, with its own clients for OpenAI and Anthropic.

`ask` and `aask` return a `Reply`. Passing one as `after` continues its conversation, and `resume`
answers the approvals that it is waiting for. `go_on` runs from a history of `(role, ...)` tuples.
"""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import agents
import boto3
import pydantic_ai
from anthropic import AsyncAnthropic
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_core import exceptions
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openai import AsyncOpenAI
from provider import REMINDERS
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.openai import OpenAIProvider
from turnguard import ContextOverflowError, langchain, openai_agents
from turnguard import pydantic_ai as pydantic_adapter
from turnguard.langchain import TurnGuardMiddleware
from turnguard.openai_agents import with_turn_guard
from turnguard.pydantic_ai import TurnGuardCapability

REJECTION = "The user said no."
CLIENT = {"api_key": "unused", "max_retries": 0}
CLAUDE = "claude-opus-5-5"
BEDROCK_CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@dataclass
class Reply:
    output: Any
    native: Any
    streamed: str = ""
    stop: Any = None


class Driver:
    def __init__(
        self, url, functions, *, gated=(), own_cap=None, body=None, output_type=None, **options
    ):
        settings = {key: it for key, it in [("max_tokens", own_cap), ("extra_body", body)] if it}
        self.agent = self.build(
            url, functions, gated, settings, output_type, {"reminders": REMINDERS, **options}
        )

    def run(self, mode, prompt="go"):
        if mode == "sync":
            return self.ask(prompt)
        return asyncio.run(self.aask(prompt) if mode == "async" else self.stream(prompt))


def chat_openai(url, name="m", **settings):
    return ChatOpenAI(model=name, base_url=url, **CLIENT, **settings)


def chat_anthropic(url, name=CLAUDE, **settings):
    settings = {"max_tokens": 4096, **settings.pop("extra_body", {}), **settings}
    # Newer models take no thinking budget.
    name = "claude-sonnet-4-5" if "thinking" in settings else name
    return ChatAnthropic(model=name, base_url=url.removesuffix("/v1"), **CLIENT, **settings)


class LangChain(Driver):
    overflow = exceptions.ContextOverflowError
    model = staticmethod(chat_openai)

    def build(self, url, tools, gated, settings, output_type, options):
        approvals = [HumanInTheLoopMiddleware(dict.fromkeys(gated, True))] if gated else []
        return create_agent(
            self.model(url, **settings),
            [StructuredTool.from_function(it, description=it.__name__) for it in tools],
            middleware=[TurnGuardMiddleware(**options), *approvals],
            response_format=output_type,
            checkpointer=InMemorySaver(),
        )

    @staticmethod
    def _request(prompt, after=None):
        thread = after.native if after else {"configurable": {"thread_id": uuid4().hex}}
        return {"messages": [("user", prompt)]}, thread

    @staticmethod
    def _reply(state, thread, streamed=""):
        output = state.get("structured_response") or state["messages"][-1].text
        stop = langchain.stop_of(state)
        return Reply(None if "__interrupt__" in state else output, thread, streamed, stop)

    def ask(self, prompt="go", after=None):
        request, thread = self._request(prompt, after)
        return self._reply(self.agent.invoke(request, thread), thread)

    async def aask(self, prompt):
        request, thread = self._request(prompt)
        return self._reply(await self.agent.ainvoke(request, thread), thread)

    async def stream(self, prompt):
        request, thread = self._request(prompt)
        events = self.agent.astream(request, thread, stream_mode="messages")
        texts = [it.text async for it, source in events if source["langgraph_node"] == "model"]
        return self._reply(self.agent.get_state(thread).values, thread, "".join(texts))

    def outputs(self, reply):
        messages = self.agent.get_state(reply.native).values["messages"]
        return [it.content for it in messages if it.type == "tool"]

    def go_on(self, *history):
        def message(role, *given):
            if role == "result":
                return ToolMessage(given[1], tool_call_id=given[0])
            if role != "call":
                return role, given[0]
            call = {"id": given[0], "function": {"name": "look", "arguments": given[1]}}
            return AIMessage("", additional_kwargs={"tool_calls": [call]})

        _, thread = self._request("")
        request = {"messages": [message(*it) for it in history]}
        return self._reply(self.agent.invoke(request, thread), thread)

    def resume(self, paused, *approvals):
        no = {"type": "reject", "message": REJECTION}
        decisions = [{"type": "approve"} if it else no for it in approvals]
        state = self.agent.invoke(Command(resume={"decisions": decisions}), paused.native)
        return self._reply(state, paused.native)


class LangChainClaude(LangChain):
    model = staticmethod(chat_anthropic)


class LangChainResponses(LangChain):
    model = staticmethod(partial(chat_openai, use_responses_api=True))


def bedrock(url, service="bedrock-runtime"):
    keys = {"aws_access_key_id": "unused", "aws_secret_access_key": "unused"}
    return boto3.client(service, "us-east-1", endpoint_url=url, **keys)


class LangChainConverse(LangChain):
    @staticmethod
    def model(url, extra_body=None, **settings):
        clients = {"client": bedrock(url), "bedrock_client": bedrock(url, "bedrock")}
        fields = {"additional_model_request_fields": extra_body}
        return ChatBedrockConverse(model=BEDROCK_CLAUDE, **clients, **fields, **settings)


def pydantic_model(url, name="m", **settings):
    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=url, **CLIENT))
    return OpenAIChatModel(name, provider=provider, **settings)


def pydantic_claude(url, name=CLAUDE, settings=None):
    client = AsyncAnthropic(base_url=url.removesuffix("/v1"), **CLIENT)
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(name, provider=provider, settings=settings)


class PydanticAI(Driver):
    model = staticmethod(pydantic_model)
    overflow = pydantic_ai.exceptions.ModelContextWindowExceededError

    def build(self, url, tools, gated, settings, output_type, options):
        return pydantic_ai.Agent(
            self.model(url, settings=settings),
            tools=[pydantic_ai.Tool(it, requires_approval=it.__name__ in gated) for it in tools],
            output_type=[output_type or str, pydantic_ai.DeferredToolRequests],
            capabilities=[TurnGuardCapability(**options)],
            retries=20,
        )

    @staticmethod
    def _history(reply):
        return reply and ModelMessagesTypeAdapter.validate_json(reply.native.all_messages_json())

    @staticmethod
    def _reply(result):
        is_paused = isinstance(result.output, pydantic_ai.DeferredToolRequests)
        stop = pydantic_adapter.stop_of(result)
        return Reply(None if is_paused else result.output, result, stop=stop)

    def ask(self, prompt="go", after=None):
        return self._reply(self.agent.run_sync(prompt, message_history=self._history(after)))

    async def aask(self, prompt):
        return self._reply(await self.agent.run(prompt))

    async def stream(self, prompt):
        async with self.agent.run_stream(prompt) as result:
            output = await result.get_output()
            return Reply(output, result, output, pydantic_adapter.stop_of(result))

    def outputs(self, reply):
        parts = (part for it in reply.native.all_messages() for part in it.parts)
        return [it.content for it in parts if isinstance(it, ToolReturnPart)]

    def go_on(self, *history):
        def message(role, *given):
            if role == "call":
                return ModelResponse([ToolCallPart("look", given[1], given[0])])
            if role == "assistant":
                return ModelResponse([TextPart(*given)])
            is_result = role == "result"
            return ModelRequest(
                [ToolReturnPart("look", *given[::-1]) if is_result else UserPromptPart(*given)]
            )

        return self._reply(self.agent.run_sync(message_history=[message(*it) for it in history]))

    def resume(self, paused, *approvals):
        ids = [call.tool_call_id for call in paused.native.output.approvals]
        decisions = [it or pydantic_ai.ToolDenied(REJECTION) for it in approvals]
        results = pydantic_ai.DeferredToolResults(approvals=dict(zip(ids, decisions, strict=True)))
        history = self._history(paused)
        return self._reply(
            self.agent.run_sync(message_history=history, deferred_tool_results=results)
        )


class PydanticAIClaude(PydanticAI):
    model = staticmethod(pydantic_claude)


class PydanticAIResponses(PydanticAI):
    @staticmethod
    def model(url, settings):
        provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=url, **CLIENT))
        return OpenAIResponsesModel("gpt-5.5", provider=provider, settings=settings)


class PydanticAIConverse(PydanticAI):
    @staticmethod
    def model(url, settings):
        settings["bedrock_additional_model_requests_fields"] = settings.pop("extra_body", None)
        provider = BedrockProvider(bedrock_client=bedrock(url))
        return BedrockConverseModel(BEDROCK_CLAUDE, provider=provider, settings=settings)


def agents_model(url):
    return agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, **CLIENT))


class OpenAIAgents(Driver):
    model = staticmethod(agents_model)
    overflow = ContextOverflowError

    def build(self, url, tools, gated, settings, output_type, options):
        agent = agents.Agent(
            name="tester",
            model=self.model(url),
            model_settings=agents.ModelSettings(**settings),
            tools=[agents.function_tool(it, needs_approval=it.__name__ in gated) for it in tools],
            output_type=output_type,
        )
        return with_turn_guard(agent, **options)

    @staticmethod
    def _reply(result, streamed=""):
        return Reply(result.final_output, result, streamed, openai_agents.stop_of(result))

    def ask(self, prompt="go", after=None):
        history = after.native.to_input_list() if after else []
        request = [*history, {"role": "user", "content": prompt}]
        result = agents.Runner.run_sync(self.agent, request, max_turns=30)
        return self._reply(result)

    async def aask(self, prompt):
        result = await agents.Runner.run(self.agent, prompt, max_turns=30)
        return self._reply(result)

    async def stream(self, prompt):
        result = agents.Runner.run_streamed(self.agent, prompt, max_turns=30)
        raw = [it.data async for it in result.stream_events() if it.type == "raw_response_event"]
        texts = [it.delta for it in raw if it.type == "response.output_text.delta"]
        return self._reply(result, "".join(texts))

    def outputs(self, reply):
        return [it["output"] for it in reply.native.to_input_list() if "output" in it]

    def go_on(self, *history):
        def item(role, *given):
            if role == "call":
                call = {"call_id": given[0], "name": "look", "arguments": given[1]}
                return {"type": "function_call", **call}
            if role == "result":
                return {"type": "function_call_output", "call_id": given[0], "output": given[1]}
            return {"role": role, "content": given[0]}

        return self._reply(agents.Runner.run_sync(self.agent, [item(*it) for it in history]))

    def resume(self, paused, *approvals):
        stored = paused.native.to_state().to_string()
        state = asyncio.run(agents.RunState.from_string(self.agent, stored))
        for item, is_approved in zip(state.get_interruptions(), approvals, strict=True):
            if is_approved:
                state.approve(item)
            else:
                state.reject(item, rejection_message=REJECTION)
        result = agents.Runner.run_sync(self.agent, state)
        return self._reply(result)


class OpenAIAgentsResponses(OpenAIAgents):
    @staticmethod
    def model(url):
        return agents.OpenAIResponsesModel("m", AsyncOpenAI(base_url=url, **CLIENT))
