"""A second callback, which prints what the proxy bills. It also makes the guard fail on request."""

import os

from litellm.integrations.custom_logger import CustomLogger
from turnguard._gateway import GatewayCall

FAULT = "This makes the guard fail."


class Witness(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        logged = kwargs["standard_logging_object"]
        is_edited = "<system-reminder>" in str(logged["messages"])
        print(f"billed {logged['model_group']} edited={is_edited} pid={os.getpid()}", flush=True)


def _fail_on(data):
    if FAULT in str(data):
        raise RuntimeError("a fault that the test asked for")
    return data


async def _failing_stream(call, chunks, stream=GatewayCall.stream):
    async for output in stream(call, (_fail_on(it) async for it in chunks)):
        yield output


GatewayCall.reply = lambda call, reply, real=GatewayCall.reply: real(call, _fail_on(reply))
GatewayCall.stream = _failing_stream
callback = Witness()
