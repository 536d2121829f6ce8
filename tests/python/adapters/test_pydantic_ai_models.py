"""The cap of Pydantic AI models that wrap other models."""

import asyncio

import pytest
from provider import ANSWER, Refused
from pydantic_ai import Agent
from pydantic_ai.capabilities import ModelFallback
from pydantic_ai.exceptions import FallbackExceptionGroup, ModelContextWindowExceededError
from pydantic_ai.models import Model
from pydantic_ai.models.concurrency import ConcurrencyLimitedModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from turnguard.pydantic_ai import TurnGuardCapability

from .drivers import pydantic_model
from .test_cap import caps, strict

CHAINS = {
    "FallbackModel": lambda *models: (FallbackModel(*models), []),
    "wrapped": lambda *models: (ConcurrencyLimitedModel(FallbackModel(*models), 2), []),
    "ModelFallback": lambda first, *spares: (first, [ModelFallback(*spares)]),
}


@pytest.fixture
def capped(server):
    return lambda name, n: pydantic_model(server.url, name, settings=n and {"max_tokens": n})


def ask(model, others=(), most=None, streams=False):
    guard = TurnGuardCapability(cap={"provider": "openai", "max_completion_tokens": most})
    agent = Agent(model, capabilities=[guard, *others])

    async def stream():
        async with agent.run_stream("go") as result:
            return await result.get_output()

    return asyncio.run(stream()) if streams else agent.run_sync("go").output


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("streams", [False, True])
def test_each_fallback_keeps_its_own_cap(server, capped, chain, streams):
    def model(request):
        if request.body["model"] != "last":
            raise Refused("No such model.")
        return ANSWER

    server.model = model
    models = capped("m", 700), capped("spare", 300), capped("last", None)
    assert ask(*CHAINS[chain](*models), most=900, streams=streams) == ANSWER
    assert caps(server) == [700, 300, 900]


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("streams", [False, True])
def test_a_refused_cap_is_lowered_before_the_next_model_is_tried(server, capped, chain, streams):
    server.model = strict(6000)
    models = capped("m", 8000), capped("spare", 8000)
    assert ask(*CHAINS[chain](*models), streams=streams) == ANSWER
    assert [(it.body["model"], it.cap) for it in server.requests] == [("m", 8000), ("m", 4000)]


def test_a_context_that_is_full_for_every_fallback_is_a_group_of_overflows(server, capped):
    server.model = strict(10_500)
    with pytest.raises(FallbackExceptionGroup) as caught:
        ask(FallbackModel(capped("m", 500), capped("spare", 500)))
    errors = caught.value.exceptions
    assert [isinstance(it, ModelContextWindowExceededError) for it in errors] == [True, True]


def test_a_wrapper_keeps_its_cap_and_its_state(server, capped):
    class Brief(WrapperModel):
        requests = 0

        async def request(self, messages, settings, parameters):
            self.requests += 1
            settings = {"max_tokens": 300, **(settings or {})}
            return await super().request(messages, settings, parameters)

    model = Brief(capped("m", None))
    for most in (200, 900):
        ask(model, most=most)
    assert (caps(server), model.requests) == ([200, 300], 2)


def test_a_model_that_hides_others_is_left_alone(server, capped):
    class Router(Model):
        model_name = system = "router"

        def __init__(self, *routes):
            super().__init__()
            self.routes = routes

        async def request(self, *request):
            return await self.routes[0].request(*request)

    ask(Router(capped("m", 300)), most=900)
    assert caps(server) == [300]
