import asyncio
import gc
import sys
from pathlib import Path

import pytest
from agents import (
    Agent,
    AgentHooks,
    MaxTurnsExceeded,
    ModelBehaviorError,
    ModelSettings,
    OpenAIProvider,
    RunConfig,
    RunContextWrapper,
    Runner,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    function_tool,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from provider import ANSWER, LADDER, LOG, REMINDERS, level, levels, looping, once, until_refused
from turnguard import STOPPED_TEXT, TurnGuardError
from turnguard.openai_agents import with_turn_guard
from turnguard.openai_agents._run import AgentRun

from .drivers import agents_model
from .test_output import saved_text

A = ("look", {"path": "a"})


@pytest.fixture
def build(server, tmp_path):
    def build(*tools, name="tester", **settings):
        tools = [it if hasattr(it, "on_invoke_tool") else function_tool(it) for it in tools]
        agent = Agent(name=name, tools=tools, **{"model": agents_model(server.url), **settings})
        return with_turn_guard(agent, output_dir=tmp_path, reminders=REMINDERS)

    return build


def run(agent, **settings):
    return asyncio.run(Runner.run(agent, "go", max_turns=30, **settings))


def test_the_given_agent_is_left_unguarded(server, look):
    agent = Agent(name="plain", model=agents_model(server.url), tools=[function_tool(look)])
    with_turn_guard(agent)
    with pytest.raises(MaxTurnsExceeded):
        run(agent)
    assert (server.last.tools, server.last.results) == (["look"], ["nothing new"] * 29)


def test_the_default_turn_limit_fires_before_the_stop(build, look):
    with pytest.raises(MaxTurnsExceeded):
        Runner.run_sync(build(look), "go")
    assert Runner.run_sync(build(look), "go", max_turns=13).final_output == ANSWER


@pytest.mark.parametrize("options", [{"max_steps": 9}, {"thresholds": {"stop": 9}}])
def test_an_earlier_stop_fits_the_default_turn_limit(server, look, options):
    agent = Agent(name="brief", model=agents_model(server.url), tools=[function_tool(look)])
    assert Runner.run_sync(with_turn_guard(agent, **options), "go").final_output == ANSWER


def test_an_agent_that_cannot_page_gets_whole_outputs_after_a_handoff(build, server, look):
    moves = iter([[A], [("transfer_to_second", {})], ANSWER])
    server.model, look.answer = (lambda request: next(moves)), LOG
    run(build(look, handoffs=[build(name="second")]))
    assert [it.results[0] == LOG for it in server.requests[1:]] == [False, True]


def test_a_repeated_id_stops_a_model_from_the_runs_config_on_time(build, server, look):
    server.model, server.call_id = until_refused(), lambda index: "call"
    config = RunConfig(model=agents_model(server.url))
    assert run(build(look, model=ScriptedModel()), run_config=config).final_output == ANSWER
    assert len(server.requests) == 14


def test_one_id_twice_in_a_step_is_one_call(build, server, look):
    server.model, server.call_id = looping(A, A), lambda index: f"call_{len(server.requests)}"
    assert run(build(look)).final_output == ANSWER
    assert (levels(server.last), len(server.requests)) == (LADDER, 13)


def test_an_id_from_an_earlier_turn_is_a_new_call(build, look, tmp_path):
    model = ScriptedModel([[function_call(*A, call_id="call")], [assistant_message(ANSWER)]] * 2)
    agent, session = build(look, model=model), SQLiteSession("1")
    run(agent, session=session)
    look.answer = LOG
    run(agent, session=session)
    *_, preview = (it["output"] for it in model.calls[-1].input if "output" in it)
    assert len(preview) < 5000
    assert saved_text(preview, tmp_path) == LOG


def test_an_empty_id_is_the_sdks_error(build, look):
    model = ScriptedModel([[function_call(*A, call_id="")]])
    with pytest.raises(ModelBehaviorError, match="non-empty"):
        run(build(look, model=model))


def test_a_cap_in_the_extra_arguments_is_never_raised(server):
    settings = ModelSettings(extra_args={"max_completion_tokens": 300})
    agent = Agent(name="brief", model=agents_model(server.url), model_settings=settings)
    for most in (200, 900):
        run(with_turn_guard(agent, cap={"provider": "openai", "max_completion_tokens": most}))
        assert server.last.cap_fields == {"max_completion_tokens": min(most, 300)}


def test_a_clone_keeps_the_guard_and_the_users_hooks_are_called(build, server, look):
    seen = []

    class Hooks(AgentHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

        async def on_llm_end(self, context, agent, response):
            seen.append("response")

    clone = build(look).clone(hooks=Hooks(), model=agents_model(server.url))
    assert run(clone).final_output == ANSWER
    assert levels(server.last) == LADDER
    assert seen == ["response", "nothing new"] * 12 + ["response"]


def test_a_model_name_is_resolved_by_the_runs_provider(build, server, look):
    server.model = lambda request: [A]
    provider = OpenAIProvider(base_url=server.url, api_key="unused", use_responses=False)
    agent = build(look, model="named")
    assert run(agent, run_config=RunConfig(model_provider=provider)).final_output == STOPPED_TEXT
    assert (levels(server.last), server.last.may_call) == (LADDER, False)
    assert agent.model == server.last.body["model"] == "named"


def test_a_model_from_the_runs_config_is_stopped_too(build, server, look):
    server.model, config = until_refused(), RunConfig(model=agents_model(server.url))
    assert run(build(look, model=ScriptedModel()), run_config=config).final_output == ANSWER
    assert (levels(server.last)[:12], len(look.runs)) == (LADDER, 12)


def test_wrong_use_is_refused(build):
    with pytest.raises(TurnGuardError, match=r"agent\.model must be a Model when cap"):
        with_turn_guard(Agent(name="named", model="m"), cap={"provider": "openai"})
    with pytest.raises(TurnGuardError, match="already"):
        with_turn_guard(build())
    with pytest.raises(TurnGuardError, match="an Agent"):
        with_turn_guard("agent")


def test_mcp_tools_are_guarded(build, server, tmp_path):
    async def ask():
        command = {
            "command": sys.executable,
            "args": [str(Path(__file__).with_name("mcp_server.py"))],
        }
        async with MCPServerStdio(command, client_session_timeout_seconds=120) as logs:
            await Runner.run(build(mcp_servers=[logs]), "go")

    server.model = once(A, A)
    asyncio.run(ask())
    assert [saved_text(it, tmp_path)[:6] for it in server.last.results] == ["run 1\n"] * 2


def test_previews_carry_over_a_handoff_to_a_guarded_agent(build, server, look):
    def model(request):
        if len(request.results) == 1:
            return [("transfer_to_second", {})]
        return [A] if request.may_call else ANSWER

    server.model, look.answer = model, LOG
    second = build(look, name="second")
    assert run(build(look, handoffs=[second])).last_agent is second
    assert (levels(server.last)[-1], server.last.may_call) == (3, False)
    assert max(map(len, server.last.results)) < 5000


def test_handoffs_stay_in_the_last_step_and_are_forbidden(build, server, look):
    run(build(look, handoffs=[build(name="second")]))
    assert (server.last.tools[-1], server.last.may_call) == ("transfer_to_second", False)


def test_a_tool_that_ends_the_run_gives_its_whole_output(build, look):
    look.answer = LOG
    assert run(build(look, tool_use_behavior="stop_on_first_tool")).final_output == LOG


def test_what_a_guardrail_withholds_is_never_saved(build, server, look, tmp_path):
    @tool_output_guardrail
    def withhold(data):
        assert data.output == LOG
        return ToolGuardrailFunctionOutput.reject_content("Withheld.")

    server.model, look.answer = once(A), LOG
    run(build(function_tool(look, tool_output_guardrails=[withhold])))
    assert (server.last.results, list(tmp_path.iterdir())) == (["Withheld."], [])


def test_the_users_custom_data_is_kept(build, server, look):
    server.model = once(A)
    tool = function_tool(look, custom_data_extractor=lambda done: {"said": done.output})
    assert run(build(tool)).new_items[1].custom_data == {"said": "nothing new"}


def test_a_session_and_a_context_can_serve_the_next_turn(build, server, look):
    agent, settings = (
        build(look),
        {"session": SQLiteSession("1"), "context": RunContextWrapper(None)},
    )
    look.answer = LOG
    for _ in range(2):
        assert run(agent, **settings).final_output == ANSWER
        assert levels(server.last) == LADDER
    assert max(len(str(it)) for it in server.last.messages) < 6000


def test_a_history_from_before_the_guard_is_shortened(build, server, look):
    server.model, look.answer = (lambda it: [A] if len(it.results) < 14 else ANSWER), LOG
    history = run(Agent(name="plain", model=agents_model(server.url), tools=[function_tool(look)]))
    server.model = lambda request: ANSWER
    Runner.run_sync(build(look), [*history.to_input_list(), {"role": "user", "content": "again"}])
    assert max(len(str(it)) for it in server.last.messages) < 6000
    assert "look" in server.last.tools


def test_a_typed_output_that_never_comes_is_the_sdks_error(build, server, look):
    server.model = lambda request: [A]
    with pytest.raises(ModelBehaviorError):
        run(build(look, output_type=int))
    assert len(server.requests) == 13


def test_a_conversation_that_the_server_keeps_is_guarded(build, look):
    calls = [[function_call(*A, call_id=f"call_{n}")] for n in range(12)]
    model = ScriptedModel([*calls, [assistant_message(ANSWER)]])
    assert run(build(look, model=model), auto_previous_response_id=True).final_output == ANSWER
    sent = [[level(it["output"]) for it in call.input] for call in model.calls[1:]]
    assert sent == [[it] for it in LADDER]
    assert model.calls[-1].model_settings.tool_choice == "none"


def test_a_result_whose_call_the_server_holds_is_not_mended(build, look):
    model = ScriptedModel([[assistant_message(ANSWER)]])
    result = {"type": "function_call_output", "call_id": "held", "output": "found"}
    config = RunConfig(model=model)
    Runner.run_sync(build(look), [result], previous_response_id="resp_1", run_config=config)
    assert model.calls[0].input == [result]


def test_an_agent_that_is_a_tool_has_turns_of_its_own(build, server, look):
    def model(request):
        if request.prompt == "inner":
            return [A] if request.may_call else f"inner: {levels(request)}"
        return ANSWER if request.results else [("helper", {"input": "inner"})]

    server.model = model
    assert run(build(build(look).as_tool("helper", "Helps.", max_turns=30))).final_output == ANSWER
    assert server.last.results == [f"inner: {LADDER}"]
    assert "helper" in server.last.tools


def test_both_duplicates_get_the_preview_when_the_second_is_the_one_that_ran(
    build, server, tmp_path
):
    arrivals, ran = [], asyncio.Event()

    @tool_input_guardrail
    async def hold_the_first(data):
        arrivals.append(data)
        if len(arrivals) == 1:
            await asyncio.wait_for(ran.wait(), 30)
        return ToolGuardrailFunctionOutput.allow()

    @function_tool(tool_input_guardrails=[hold_the_first])
    async def look(path: str):
        ran.set()
        return LOG

    server.model = once(A, A)
    run(build(look))
    assert [saved_text(it, tmp_path) for it in server.last.results] == [LOG, LOG]


def test_an_agent_keeps_no_finished_run(build, server):
    def live_runs():
        gc.collect()
        return sum(type(it) is AgentRun for it in gc.get_objects())

    def count(path: str):
        return str(live_runs())

    server.model = once(("count", {"path": "a"}))
    agent, before = build(count), live_runs()
    results = [run(agent) for _ in range(3)]
    assert [it.final_output for it in results] == [ANSWER] * 3
    assert (server.last.results, live_runs()) == ([str(before + 1)], before)
