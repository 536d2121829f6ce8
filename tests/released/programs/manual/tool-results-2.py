from turnguard import finalize_tool_result

done = finalize_tool_result(
    tool_name="Bash", tool_call_id="call_5", result={"output": "x" * 60_000}, repeat_count=5
)
print(done.reminder.level, done.saved.chars)  # 2 60000
