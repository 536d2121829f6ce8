"""A scripted model reads one log again and again.

This prints what it is sent at each step, and then the completion cap for each provider.
"""

import argparse
import io
import itertools
import sys
from pathlib import Path

from turnguard import ToolCall, TurnGuard, compute_completion_cap

MODELS = {
    "openai": "gpt-5",
    "openai-responses": "gpt-5",
    "anthropic": "claude-sonnet-4-5",
    "google-genai": "gemini-2.5-pro",
    "kimi": "kimi-k2",
    "kimi-responses": "kimi-k2",
}

WHY = {
    "unset": "the API needs none, so none is guessed",
    "ceiling": "the API needs one: the model's own limit",
    "room": "what is left of the window",
}


def sample_log() -> str:
    lines = (
        f"INFO  worker-{index % 8} job {index + 1:05} copied {100 + index % 900} rows"
        " from orders to warehouse.orders_daily ok\n"
        for index in range(5499)
    )
    return "".join(lines) + "ERROR worker-3 job 05500 failed: no space left on device\n"


def read_log(file: str) -> str:
    try:
        return Path(file).read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"Cannot read {file} as UTF-8 text: {error}")


def characters(text: str) -> int:
    """Counted as turnguard counts them, in UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2


def quote(text: str) -> None:
    print("".join(f"  | {line}\n" for line in text.split("\n")))


def show_turn(path: str, log: str) -> None:
    print(f"The model keeps calling Read on {path} ({characters(log)} characters).\n")
    guard = TurnGuard()
    shown_level = 0
    for step in itertools.count(1):
        call: ToolCall = {"id": f"call_{step}", "name": "Read", "args": {"path": path}}
        [done] = guard.run_step([call], lambda _: log).results
        output, reminder = done.result["output"], done.reminder

        sent = "a preview" if done.saved else "the whole file"
        if reminder:
            sent = f"reminder {reminder.level} and {sent}"
        ending = "; the turn stops" if guard.stopped else ""
        print(f"Step {step}: {sent}, {characters(output)} characters{ending}")

        # Only what is new is quoted: the first result, then the top of each with a firmer reminder.
        if step == 1:
            quote(output.replace("\r\n", "\n"))
        elif reminder and reminder.level != shown_level:
            quote(output[: len(reminder.text)] + "\n...")
            shown_level = reminder.level
        if guard.stopped:
            return


def show_caps(title: str, limit: int | None) -> None:
    print(f"\n{title}")
    for provider, model in MODELS.items():
        cap = compute_completion_cap(
            provider=provider,
            model=model,
            max_context_tokens=200_000,
            used_context_tokens=120_000,
            max_completion_tokens=limit,
            env={},
        )
        sent = f"{cap.field}={cap.tokens}" if cap.field else "no cap"
        print(f"  {provider:18}{sent:29}{cap.reason}: {WHY[cap.reason]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a file to read instead of the sample log")
    file = parser.parse_args().file
    # A pipe on Windows would otherwise take only the local code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    show_turn(file or "app.log", sample_log() if file is None else read_log(file))
    show_caps("The cap, with 120000 of 200000 tokens used and no limit configured:", None)
    show_caps("With a limit of 100000 configured:", 100_000)
