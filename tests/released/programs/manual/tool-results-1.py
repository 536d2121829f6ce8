from turnguard import TurnGuard

calls = [{"id": "call_1", "name": "Read", "args": {"path": "app.log"}}]  # from your model

guard, levels = TurnGuard(), []
while not guard.stopped:
    step = guard.run_step(calls, lambda call: f"a line of {call['args']['path']}\n" * 25_000)
    [done] = step.results  # send each done.result["output"] to the model
    levels.append(done.reminder.level if done.reminder else 0)
print(*levels)  # 0 0 1 1 2 2 2 3 3 3 3 3
