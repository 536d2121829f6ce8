"""Four ways to lose a turn, and what the model is sent instead. No model is called."""

import argparse
import io
import itertools
import json
import re
import sys
from pathlib import Path
from typing import Any

from turnguard import CapGuard, finalize_tool_result, prepare_request

WINDOW = 32_000


def sample_log(name: str, lines: int) -> str:
    return "".join(
        f"INFO  {name} job {n + 1} copied {100 + n * 37 % 900} rows to the warehouse\n"
        for n in range(lines)
    )


def request_after(reads: list[tuple[str, str]]) -> dict[str, Any]:
    """A Chat Completions request, after one `read` for each pair of a path and its text."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Why did it fail?"}]
    for n, (path, content) in enumerate(reads):
        function = {"name": "read", "arguments": f'{{"path":"{path}"}}'}
        call = {"id": f"call_{n}", "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    tools = [{"type": "function", "function": {"name": "read"}}]
    return {"model": "gpt-5", "tools": tools, "messages": messages}


def preview(output: str) -> str:
    done = finalize_tool_result(tool_name="read", tool_call_id="call_0", result={"output": output})
    return str(done.result["output"])


def show_loop() -> None:
    print("A loop: the model reads the same file again and again.")
    level = 0
    for step in itertools.count(1):
        prepared = prepare_request(request_after([("a.txt", "empty")] * step))
        if prepared.stop_turn:
            print(f'  step {step}: stopped, with tool_choice "{prepared.body["tool_choice"]}"')
            return
        reached = max((event.level or 0 for event in prepared.events), default=0)
        if reached > level:
            reminder = prepared.body["messages"][-1]["content"].split("\n")[1]
            print(f"  step {step}: {reminder[:84]}...")
        level = reached


def show_failure() -> None:
    log = f"{sample_log('orders', 4000)}ERROR no space left on device\n{sample_log('users', 4000)}"
    sent = preview(log)
    sizes = f"of {len(log)} characters the model is sent {len(sent)}"
    print(f"\nA long log: {sizes}, with these lines.")
    for line in re.findall(r"(?m)^.*(?:output_path:|ERROR).*", sent):
        print(f"  {line}")


def show_long_turn() -> None:
    print(f"\nA long turn: 60 reads of 10 KB, in a window of {WINDOW} tokens.")
    request = request_after([(f"{n}.log", sample_log(f"table_{n}", 180)) for n in range(60)])
    prepared = prepare_request(request, max_context_tokens=WINDOW)
    before, after = (len(json.dumps(it, separators=(",", ":"))) for it in (request, prepared.body))
    batches = sum(event.type == "cleared" for event in prepared.events)
    print(f"  the last request has {after / 1000:.0f} KB instead of {before / 1000:.0f} KB")
    print(f"  old results were saved in {batches} batches, and every other request only appended")


def show_cap() -> None:
    def server(params: dict[str, Any]) -> None:
        is_refused = params["max_tokens"] > 16_384
        print(f"  max_tokens {params['max_tokens']}: {'refused' if is_refused else 'answered'}")
        if is_refused:
            raise RuntimeError(
                "max_tokens is too large. This model supports at most 16384 completion tokens."
            )

    print("\nA cap that the server refuses.")
    CapGuard(provider="openai", model="gpt-4o", max_output_size=65_536, env={}).send({}, server)


def read_text(file: str) -> str:
    try:
        return Path(file).read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"Cannot read {file} as UTF-8 text: {error}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="print the preview of this file instead")
    file = parser.parse_args().file
    # A pipe on Windows would otherwise take only the local code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    if file is not None:
        print(preview(read_text(file)))
    else:
        for show in (show_loop, show_failure, show_long_turn, show_cap):
            show()
