import turnguard

from . import camel_fields, only, snake_keys


class Refusal(Exception):
    def __init__(self, body):
        self.body = body


def compute(options, _folder):
    cap = turnguard.compute_completion_cap(**{"env": {}, **snake_keys(options)})
    names = "tokens field params reason contextFull thinkingBudgetTokens warnings"
    return camel_fields(cap, *names.split())


def classify(case, _folder):
    only(case, "error", "cap")
    verdict = turnguard.classify_provider_error(case["error"], cap=case.get("cap"))
    names = "kind action window promptTokens promptIsLowerBound outputLimit"
    return camel_fields(verdict, *names.split())


def cap_guard(case, _folder):
    only(case, "options", "sends")
    guard = turnguard.CapGuard(**{"env": {}, **snake_keys(case["options"])})
    return [send(guard, **script) for script in case["sends"]]


def begin_unverified(case, _folder):
    only(case, "options", "usage")
    guard = turnguard.CapGuard(**{"env": {}, **snake_keys(case["options"])})
    attempt = guard.begin_unverified(snake_keys(case["usage"]))
    return {"params": attempt.params, "overflows": attempt.overflow is not None}


def send(guard, usage, errors):
    """The server gives the script's errors in turn, and then answers."""
    sent = []

    def server(params):
        sent.append(params)
        if len(sent) > len(errors):
            return "answered"
        raise Refusal(errors[len(sent) - 1])

    try:
        outcome = guard.send(snake_keys(usage), server)
    except Refusal:
        outcome = "rethrown"
    except turnguard.ContextOverflowError as overflow:
        outcome = camel_fields(overflow, "window", "promptTokens")
    return {"sent": sent, "outcome": outcome}


def repetition_watch(text, _folder):
    def verdict(size):
        watch = turnguard.RepetitionWatch()
        return [watch.push(text[at : at + size]) for at in range(0, len(text), size)][-1]

    (agreed,) = {verdict(size) for size in (len(text), 1, 7)}
    return agreed


OPS = {
    "beginUnverified": begin_unverified,
    "capGuard": cap_guard,
    "classifyProviderError": classify,
    "computeCompletionCap": compute,
    "estimateTokens": lambda given, _folder: turnguard.estimate_tokens(**given),
    "repetitionWatch": repetition_watch,
}
