"""An Agents SDK agent whose model would read the same log forever. It needs no key or network."""

from uuid import uuid4

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from turnguard.openai_agents import with_turn_guard


@function_tool
def read_log(name: str) -> str:
    """Reads a log."""
    return "all is well\n" * 10_000


def stuck_model(request):
    call = function_call("read_log", {"name": "build"}, call_id=uuid4().hex)
    may_call = request.model_settings.tool_choice != "none"
    return [call if may_call else assistant_message("The log shows no error.")]


def report(event):
    if event.type == "repeat":
        print(f"{event.tool_name} repeated: {event.count}")


model = ScriptedModel([ModelStep(responder=stuck_model)] * 20)
agent = with_turn_guard(Agent(name="builder", model=model, tools=[read_log]), on_event=report)

# The SDK's default of 10 turns would raise before the guard's stop, at the 12th repeat.
config = RunConfig(tracing_disabled=True)
result = Runner.run_sync(agent, "Why did the build fail?", max_turns=20, run_config=config)
print(result.final_output)
