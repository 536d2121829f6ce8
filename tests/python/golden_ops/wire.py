import json

import turnguard

from . import only
from .tool_results import as_golden, options_of


def prepare_request(case, _folder):
    body = only(case, "body", "format", "options")["body"]
    given, options = json.dumps(body), options_of(case.get("options", {}))
    prepared = turnguard.prepare_request(body, format=case.get("format"), **options)
    assert json.dumps(body) == given, "its input was changed"
    events = [as_golden(it) for it in prepared.events]
    return {"body": prepared.body, "stopTurn": prepared.stop_turn, "events": events}


OPS = {"prepareRequest": prepare_request}
