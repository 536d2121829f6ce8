"""LangChain's classes of model: their tool choice, and the cap of those that wrap others."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import tool
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_groq import ChatGroq
from langchain_openai import ChatOpenAI
from provider import ANSWER, Refused, until_refused
from turnguard.langchain import TurnGuardMiddleware

from .drivers import CLIENT, chat_openai
from .test_cap import caps, strict


def configurable(url, **settings):
    fields = ["model", "max_tokens"]
    return init_chat_model(
        "openai:m", configurable_fields=fields, base_url=url, **CLIENT, **settings
    )


WRAPPERS = {
    "configurable": lambda url, n: configurable(url, max_tokens=n),
    "configured": lambda url, n: configurable(url).with_config(configurable={"max_tokens": n}),
    "with_config": lambda url, n: chat_openai(url, max_tokens=n).with_config(tags=["mine"]),
    "bind": lambda url, n: chat_openai(url).bind(max_tokens=n),
    "bind_body": lambda url, n: chat_openai(url).bind(extra_body={"max_tokens": n}),
    "bind_other_body": lambda url, n: chat_openai(url, max_tokens=n).bind(extra_body={"top_k": 5}),
    "model_kwargs": lambda url, n: chat_openai(url).model_copy(
        update={"model_kwargs": {"max_completion_tokens": n}}
    ),
    "with_fallbacks": lambda url, n: chat_openai(url, max_tokens=n).with_fallbacks(
        [chat_openai(url, "spare", max_tokens=n)]
    ),
    "nested": lambda url, n: (
        configurable(url).with_fallbacks([chat_openai(url, "spare")]).bind(max_tokens=n)
    ),
}


@pytest.fixture(params=["tools", "no tools"])
def ask(request, look):
    def ask(model, most=None, config=None):
        tools = [tool(look, description="Looks.")] if request.param == "tools" else []
        guard = TurnGuardMiddleware(cap={"provider": "openai", "max_completion_tokens": most})
        agent = create_agent(model, tools, middleware=[guard])
        return asyncio.run(agent.ainvoke({"messages": "go"}, config))["messages"][-1].text

    return ask


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("most", [200, 900])
def test_the_lowest_cap_is_sent(ask, server, wrapper, most):
    server.model = strict(100)
    ask(WRAPPERS[wrapper](server.url, 300), most)
    assert list(server.last.cap_fields.values()) == [min(most, 300)]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_refused_cap_is_lowered(ask, server, wrapper):
    server.model = strict(6000)
    assert ask(WRAPPERS[wrapper](server.url, 8000)) == ANSWER
    assert (caps(server)[0], server.last.cap, server.last.body["model"]) == (8000, 4000, "m")


def test_the_runs_config_chooses_the_model_and_its_cap(ask, server):
    server.model = strict(100)
    chosen = {"configurable": {"model": "openai:other", "max_tokens": 300}}
    ask(configurable(server.url, max_tokens=800), 900, chosen)
    assert (server.last.body["model"], server.last.cap) == ("other", 300)


def test_each_fallback_keeps_its_own_cap(ask, server):
    def model(request):
        if request.body["model"] != "last":
            raise Refused("No such model.")
        return ANSWER

    server.model = model
    spares = [chat_openai(server.url, "spare", max_tokens=300), chat_openai(server.url, "last")]
    ask(chat_openai(server.url, max_tokens=700).with_fallbacks(spares), 900)
    assert caps(server) == [700, 300, 900]


class Relay(BaseChatModel):
    inner: BaseChatModel | None = None
    _llm_type = "relay"

    def bind_tools(self, tools, tool_choice=None, **settings):
        return self.bind(**settings)

    def _generate(self, messages, stop=None, run_manager=None, **settings):
        reply = self.inner.invoke(messages, **settings) if self.inner else AIMessage(str(settings))
        return ChatResult(generations=[ChatGeneration(message=reply)])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: Relay(inner=model),
        lambda model: model.configurable_fields(temperature=ConfigurableField("heat")),
    ],
    ids=["own class", "configurable_fields"],
)
def test_a_wrapper_that_hides_its_cap_is_left_alone(ask, server, wrap):
    server.model = strict(100)
    ask(wrap(chat_openai(server.url, max_tokens=300)), 900)
    assert caps(server) == [300]


def test_a_model_with_no_field_for_the_cap_gets_it_as_a_setting(ask):
    assert ask(Relay(), 900) == "{'max_tokens': 900}"
    assert ask(Relay().bind(max_output_tokens=300), 900) == "{'max_output_tokens': 300}"
    assert "max_tokens" not in ask(Relay().bind(num_predict=-1))


@pytest.mark.parametrize(
    "model",
    [
        lambda url: ChatGroq(model="m", base_url=url, api_key="unused"),
        lambda url: ChatGoogleGenerativeAI(model="gemini-3-pro", base_url=url, api_key="unused"),
    ],
    ids=["Groq", "Gemini"],
)
def test_any_class_that_takes_the_choice_has_its_calls_forbidden(server, look, model):
    guard = TurnGuardMiddleware(max_steps=1)
    agent = create_agent(model(server.url), [tool(look, description="Looks.")], middleware=[guard])
    assert agent.invoke({"messages": "go"})["messages"][-1].text == ANSWER
    assert [it.may_call for it in server.requests] == [True, False]


def test_a_class_that_drops_the_choice_has_its_calls_refused_once(server, look):
    class Dropping(ChatOpenAI):
        def bind_tools(self, tools, tool_choice=None):
            return super().bind_tools(tools)

    server.model, guard = until_refused(), TurnGuardMiddleware(max_steps=1)
    model = Dropping(model="m", base_url=server.url, **CLIENT)
    agent = create_agent(model, [tool(look, description="Looks.")], middleware=[guard])
    assert agent.invoke({"messages": "go"})["messages"][-1].text == ANSWER
    assert (len(server.requests), look.runs) == (3, ["a"])
