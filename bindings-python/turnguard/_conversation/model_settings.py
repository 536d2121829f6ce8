"""Reads a model's settings, and replaces their cap and thinking budget, wherever those stand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._data import json_text

Settings = Mapping[str, Any]

# What model classes and APIs call the cap.
CAP_NAMES = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "num_predict",
)
# Settings whose entries go into the request as they are.
PASS_THROUGH_NAMES = ("extra_body", "extra_args", "model_kwargs")
# Settings that hold a thinking budget, or a setting that does.
THINKING_NAMES = (
    "thinking",
    "thinking_budget",
    "anthropic_thinking",
    "google_thinking_config",
    "reasoning_config",
    "additional_model_request_fields",
    "bedrock_additional_model_requests_fields",
    *PASS_THROUGH_NAMES,
)
# How the names of settings end that have a server keep the history, or clear it by itself.
HISTORY_NAMES = ("previous_response_id", "conversation_id", "conversation")
CLEARING_NAMES = ("truncation", "context_management")
_BUDGET_NAMES = ("budget_tokens", "thinking_budget")


class CapChange(NamedTuple):
    cap_tokens: int | None = None
    """`None` takes the cap off."""
    thinking_budget_tokens: int | None = None
    """`None` leaves it as it is. 0 turns thinking off."""


class ModelInfo(NamedTuple):
    """Where a request goes, and what its settings say."""

    client: str = ""
    endpoint: str = ""
    name: str = ""
    cap_tokens: int | None = None
    thinking_budget_tokens: int | None = None
    server_keeps_history: bool = False
    server_clears_results: bool = False
    cap_is_fixed: bool = False
    """We cannot see or set its cap."""

    @classmethod
    def of(cls, client: str, endpoint: str, name: str, *layers: Settings) -> ModelInfo:
        """`layers` of settings come strongest first."""
        given = [it for settings in layers for it in _entries(settings) if it[1]]
        keeps = any(key.endswith(HISTORY_NAMES) for key, _ in given)
        clears = any(map(_clears_results, given))
        budget = _thinking_budget(*layers)
        return cls(client, endpoint, name, lowest_cap(*layers), budget, keeps, clears)

    def to_json(self) -> str:
        """Core's `CallInfo`."""
        where = {"client": self.client, "endpoint": self.endpoint, "model": self.name}
        cap = {"capTokens": self.cap_tokens, "thinkingBudgetTokens": self.thinking_budget_tokens}
        return json_text({**where, **cap, "capIsFixed": self.cap_is_fixed})


def lowest_cap(*layers: Settings) -> int | None:
    """A cap of 0 or below is some servers' word for none."""
    return min((cap for it in layers for _, cap in _caps(it) if cap > 0), default=None)


def without_caps(settings: Settings) -> dict[str, Any]:
    return {
        name: without_caps(value) if _is_pass_through(name, value) else value
        for name, value in settings.items()
        if not _is_cap(name, value)
    }


def with_cap(settings: Settings, tokens: int | None, name: str = CAP_NAMES[0]) -> dict[str, Any]:
    """`settings` with `tokens` as their only cap: where the user had one, or else under `name`."""
    if tokens is None and lowest_cap(settings) is None:
        return dict(settings)
    changed = without_caps(settings)
    if tokens is not None:
        # A name that was passed through may be the only one that the server knows.
        *outer, name = max((path for path, _ in _caps(settings)), key=len, default=(name,))
        place = changed
        for key in outer:
            place = place[key]
        place[name] = tokens
    return changed


def with_budget(settings: Settings, tokens: int | None) -> dict[str, Any]:
    """`settings` with `tokens` for any thinking budget. 0 turns thinking off; `None` leaves it."""
    if tokens == 0 and "budget_tokens" in settings:
        return {"type": "disabled"}
    changed = dict(settings)
    for name, value in settings.items() if tokens is not None else ():
        if name in _BUDGET_NAMES and isinstance(value, int):
            changed[name] = tokens
        elif _holds_thinking(name, value):
            changed[name] = with_budget(value, tokens)
    return changed


def held_by(model: object) -> Iterator[object]:
    """Its attributes and their items, where a wrapper has the models whose caps it hides."""
    for value in vars(model).values():
        if isinstance(value, dict):
            yield from value.values()
        else:
            yield from value if isinstance(value, (list, tuple)) else [value]


def _thinking_budget(*layers: Settings) -> int | None:
    for name, value in (it for settings in layers for it in settings.items()):
        if name in _BUDGET_NAMES and isinstance(value, int):
            return value
        if _holds_thinking(name, value) and (budget := _thinking_budget(value)) is not None:
            return budget
    return None


def _clears_results(setting: tuple[str, object]) -> bool:
    name, value = setting
    return name.endswith(CLEARING_NAMES) and (value == "auto" or "clear_tool" in json_text(value))


def _entries(settings: Settings) -> Iterator[tuple[str, object]]:
    for name, value in settings.items():
        yield from _entries(value) if _is_pass_through(name, value) else [(name, value)]


def _caps(settings: Settings) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each cap, after the keys that lead to it."""
    for name, value in settings.items():
        if _is_cap(name, value):
            yield (name,), value
        elif _is_pass_through(name, value):
            yield from (((name, *path), cap) for path, cap in _caps(value))


def _is_cap(name: str, value: object) -> bool:
    return name in CAP_NAMES and isinstance(value, int)


def _is_pass_through(name: str, value: object) -> bool:
    return name in PASS_THROUGH_NAMES and isinstance(value, Mapping)


def _holds_thinking(name: str, value: object) -> bool:
    return name in THINKING_NAMES and isinstance(value, Mapping)
