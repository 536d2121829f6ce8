import dataclasses
import logging

from turnguard import TurnGuard, TurnGuardEvent


def log(event: TurnGuardEvent) -> None:
    fields = {name: it for name, it in dataclasses.asdict(event).items() if it is not None}
    logging.getLogger("agent").info("turnguard.%s", event.type, extra={"turnguard": fields})


guard = TurnGuard(observe=True, on_event=log)
for call_id in "ab":
    guard.run_step([{"id": call_id, "name": "ls", "args": {}}], lambda call: "README.md")
