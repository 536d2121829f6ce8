from agents import Agent, Runner, function_tool
from turnguard.openai_agents import stop_of, with_turn_guard


@function_tool
def read_log() -> str:
    """Reads the build's log."""
    return "No space left."


agent = with_turn_guard(Agent(name="builder", tools=[read_log]), max_context_tokens=1_000_000)

result = Runner.run_sync(agent, "Why did the build fail?", max_turns=30)
if stop := stop_of(result):
    print(stop.pattern)  # same_call
