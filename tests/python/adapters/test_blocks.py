"""The providers' special kinds of block, as each framework carries them."""

import json

import agents
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from provider import ANSWER, LOG, levels, text_at
from pydantic_ai import messages as pydantic

from .drivers import LangChainClaude, OpenAIAgentsResponses, PydanticAIClaude

ARGS = {"path": "a"}
SUMMARY = "The server's summary."
CITATION = {
    "type": "web_search_result_location",
    "url": "https://example.com",
    "title": "A source",
    "encrypted_index": "cited-by-index",
    "cited_text": "It says so.",
}


class LangChain(LangChainClaude):
    COMPACTION = {"type": "compaction", "content": SUMMARY}  # noqa: RUF012
    UNKNOWN = {"type": "tool_search_tool_result", "tool_use_id": "new-kind", "content": {}}  # noqa: RUF012
    CITED = {"type": "text", "text": "So it is.", "citations": [CITATION]}  # noqa: RUF012

    def step(self, id, said, output, block=None, hosted=False):
        caller = {"caller": {"type": "code_execution_20260120", "tool_id": "run"}} if hosted else {}
        use = {"type": "tool_use", "id": id, "name": "look", "input": ARGS, **caller}
        content = [*filter(None, [block]), {"type": "text", "text": said}, use]
        metadata = {"model_provider": "anthropic"}
        calls = [{"id": id, "name": "look", "args": ARGS}]
        reply = AIMessage(content, tool_calls=calls, response_metadata=metadata)
        return [reply, ToolMessage(output, tool_call_id=id)]

    def send(self, history):
        request, thread = self._request("go")
        self.agent.invoke({"messages": [*request["messages"], *history]}, thread)


class PydanticAI(PydanticAIClaude):
    COMPACTION = pydantic.CompactionPart(SUMMARY, provider_name="anthropic")
    # Its result has not come.
    UNKNOWN = pydantic.NativeToolCallPart("web_search", {}, "new-kind", provider_name="anthropic")

    def step(self, id, said, output, block=None):
        parts = [*filter(None, [block]), pydantic.TextPart(said)]
        parts.append(pydantic.ToolCallPart("look", ARGS, id))
        result = pydantic.ToolReturnPart("look", output, id)
        reply = pydantic.ModelResponse(parts, provider_name="anthropic")
        return [reply, pydantic.ModelRequest([result])]

    def send(self, history):
        opening = pydantic.ModelRequest.user_text_prompt("go")
        self.agent.run_sync(message_history=[opening, *history])


class OpenAIAgents(OpenAIAgentsResponses):
    COMPACTION = {"type": "compaction", "encrypted_content": SUMMARY}  # noqa: RUF012
    UNKNOWN = {"type": "new-kind", "id": "new"}  # noqa: RUF012

    def step(self, id, said, output, block=None, hosted=False):
        caller = {"caller": {"type": "program", "caller_id": "run"}} if hosted else {}
        call = {"type": "function_call", "name": "look", "arguments": json.dumps(ARGS)}
        result = {"type": "function_call_output", "output": output}
        pair = [{**it, "call_id": id, **caller} for it in (call, result)]
        return [{"role": "assistant", "content": said}, *filter(None, [block]), *pair]

    def send(self, history):
        agents.Runner.run_sync(self.agent, [{"role": "user", "content": "go"}, *history])


every_framework = pytest.mark.parametrize("driver", [LangChain, PydanticAI, OpenAIAgents])


@pytest.fixture
def agent_of(server, look):
    server.model = lambda request: ANSWER
    return lambda driver, **options: driver(server.url, [look], **options)


def long_steps(agent, first, last):
    """Clearing their results is not enough, so they are folded."""
    steps = (agent.step(f"call_{n}", text_at(f"step {n}"), f"page {n}") for n in range(first, last))
    return [it for step in steps for it in step]


def repeats(agent, ids, **settings):
    return [it for id in ids for it in agent.step(id, "Again.", "nothing new", **settings)]


@every_framework
@pytest.mark.parametrize("kind", ["COMPACTION", "UNKNOWN"])
def test_a_step_with_a_summary_or_an_unknown_block_is_not_folded(agent_of, server, driver, kind):
    agent = agent_of(driver, max_context_tokens=24_000)
    special = agent.step("special", "Well.", "found", getattr(driver, kind))
    agent.send([*special, *long_steps(agent, 0, 12)])
    sent = json.dumps(server.last.body)
    assert ('"special"' in sent, '"call_1"' in sent) == (True, False)
    assert (SUMMARY in sent) == (kind == "COMPACTION")


@every_framework
def test_what_the_server_has_compacted_away_may_be_read_again(agent_of, server, driver):
    agent = agent_of(driver)
    summary = agent.step("c", "Again.", "nothing new", driver.COMPACTION)
    agent.send([*repeats(agent, "ab"), *summary, *repeats(agent, "de")])
    assert levels(server.last)[-3:] == [0, 0, 1]


@pytest.mark.parametrize("driver", [LangChain, OpenAIAgents])
def test_results_for_hosted_code_are_left_as_they_are(agent_of, server, driver):
    agent = agent_of(driver)
    agent.send([it for id in "abcd" for it in agent.step(id, "Again.", LOG, hosted=True)])
    assert server.last.results == [LOG] * 4


def test_a_citation_goes_when_its_source_may_have(agent_of, server):
    def cites(**options):
        agent = agent_of(LangChain, **options)
        cited = agent.step("c", "Well.", "found", agent.CITED)
        # This keeps the step itself from being folded.
        cited[0].content.append(agent.UNKNOWN)
        agent.send([*cited, *long_steps(agent, 0, 12)])
        sent = json.dumps(server.last.body)
        return "So it is." in sent, "cited-by-index" in sent

    assert (cites(), cites(max_context_tokens=24_000)) == ((True, True), (True, False))


def test_a_result_in_the_providers_own_form_is_not_made_up_again(agent_of, server):
    agent = agent_of(LangChain)
    reply, _ = agent.step("a", "Well.", "")
    agent.send(
        [reply, HumanMessage([{"type": "tool_result", "tool_use_id": "a", "content": "ok"}])]
    )
    assert server.last.results == ["ok"]


def test_a_step_whose_result_is_still_running_is_not_folded(agent_of, server):
    agent = agent_of(LangChain, max_context_tokens=24_000)
    running = {"type": "tool_result", "tool_use_id": "slow", "content": "", "status": "running"}
    agent.send([*agent.step("slow", "Well.", [running]), *long_steps(agent, 0, 12)])
    sent = json.dumps(server.last.body)
    assert ('"running"' in sent, '"call_1"' in sent) == (True, False)
