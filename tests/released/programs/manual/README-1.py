from anthropic import Anthropic
from turnguard.http import guard_client

client = Anthropic(http_client=guard_client(max_context_tokens=1_000_000))  # the one line

tools = [{"name": "read_log", "input_schema": {"type": "object"}}]
messages = [{"role": "user", "content": "Why did the build fail?"}]
while True:
    reply = client.messages.create(
        model="claude-sonnet-5-5", max_tokens=4096, tools=tools, messages=messages
    )
    if reply.stop_reason != "tool_use":
        break
    ids = [block.id for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": it, "content": "No space."} for it in ids]
    messages.append({"role": "assistant", "content": reply.content})
    messages.append({"role": "user", "content": results})
print(reply.content[-1].text)
